package reset

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// The rest of this package acts on its whole container, so test/isolation tests it on a real node.

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func describe(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		must(t, err)
		info, err := entry.Info()
		must(t, err)
		found[path], _ = os.Readlink(path)
		if found[path] += info.Mode().String(); info.Mode().IsRegular() {
			content, err := os.ReadFile(path)
			found[path] += string(content) + info.ModTime().String()
			return err
		}
		return nil
	}))
	return found
}

func TestAFolderIsRestoredAndNoLinkIsFollowed(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	must(t, os.Mkdir(in("home"), 0o755), os.WriteFile(in("home/rc"), []byte("first"), 0o600), os.Symlink(outside, in("link")),
		os.WriteFile(filepath.Join(outside, "precious"), nil, 0o600))
	want, wantOutside := describe(t, dir), describe(t, outside)
	f, err := recordFolder(dir, new(int64(maxRecordedBytes)))
	must(t, err)

	info, err := os.Stat(in("home/rc"))
	must(t, err, os.WriteFile(in("home/rc"), []byte("other"), 0), os.Chtimes(in("home/rc"), time.Time{}, info.ModTime()),
		os.Symlink(outside, in("home/way-out")), os.Chmod(in("home"), 0), os.Chmod(dir, 0o1777))
	for i := range 600 {
		must(t, os.WriteFile(in(strings.Repeat("x", 1+i%200)+string(rune('a'+i/200))), nil, 0))
	}
	must(t, f.restore())
	if diff := cmp.Diff(want, describe(t, dir)) + cmp.Diff(wantOutside, describe(t, outside)); diff != "" {
		t.Error(diff)
	}
	if _, err := recordFolder(dir, new(int64(entryBytes))); err == nil || !strings.Contains(err.Error(), "write less") {
		t.Errorf("a baseline beyond its room gives %v", err)
	}
}
