package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

func withFiles(names ...string) status {
	s := completed("")
	for _, name := range names {
		s.Files = append(s.Files, v1alpha1.OutputFile{Name: name, Size: 3, Base64: []byte("new")})
	}
	return s
}

func withBigFile() status {
	s := completed("")
	s.Files, s.FilesOmitted = []v1alpha1.OutputFile{{Name: "big", Size: 3_000_000}}, 39
	return s
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func TestSavedFilesStayInTheFolder(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	folder, outside := filepath.Join(parent, "out"), filepath.Join(parent, "outside")
	must(t, os.Mkdir(folder, 0o700))
	must(t, os.WriteFile(outside, []byte("old"), 0o600))
	must(t, os.Symlink(outside, filepath.Join(folder, "link")))
	must(t, os.Symlink(parent, filepath.Join(folder, "up")))
	must(t, os.Link(outside, filepath.Join(folder, "hard")))
	refused := []string{"../outside", outside, "link", "up/outside", "up/sub/file"}
	result := withFiles(append(refused, "hard", "a/b.txt")...)
	result.Files = append(result.Files, v1alpha1.OutputFile{Name: "big", Size: 9})

	got := plugin(t.Context(), t, serve(t, result).url, Environment{}, "run", "python", "--save", folder)
	for _, name := range append(refused, "big") {
		if got.code != exitFailure || !strings.Contains(got.stderr, `"`+name+`" is not saved`) {
			t.Errorf("%s is not refused: %#v", name, got)
		}
	}
	holds(t, outside, "old")
	holds(t, filepath.Join(folder, "hard"), "new")
	holds(t, filepath.Join(folder, "a", "b.txt"), "new")
	if entries, _ := os.ReadDir(parent); len(entries) != 2 {
		t.Errorf("beside the folder are %v", entries)
	}
}

func TestFileNamesAreHarmlessOnATerminal(t *testing.T) {
	t.Parallel()
	s := serve(t, withFiles("a\x1b[2J\u009b\uffff")).alreadyCalled()
	for _, args := range [][]string{{"--save", t.TempDir()}, {"-o", "json"}, {"-o", "yaml"}} {
		got := plugin(t.Context(), t, s.url, terminal, append([]string{"describe", "call"}, args...)...)
		if all := got.stdout + got.stderr; got.code != 0 || !strings.Contains(all, "[2J") || strings.ContainsAny(all, "\x1b\u009b") {
			t.Errorf("%v: got %#v", args, got)
		}
	}
}

func TestSavingKeepsTheExecutableBit(t *testing.T) {
	t.Parallel()
	folder, result := t.TempDir(), withFiles("program", "data", "unrecorded")
	result.Files[0].Executable, result.Files[1].Executable = new(true), new(false)
	must(t, os.WriteFile(filepath.Join(folder, "data"), nil, 0o700))
	plugin(t.Context(), t, serve(t, result).url, Environment{}, "run", "python", "--save", folder)
	for name, want := range map[string]bool{"program": true, "data": false, "unrecorded": false} {
		info, err := os.Stat(filepath.Join(folder, name))
		if must(t, err); (info.Mode()&0o100 != 0) != want {
			t.Errorf("%s has the mode %v", name, info.Mode())
		}
	}
}

func TestAFileBeyondEveryLimitIsNotMetWithAHigherOne(t *testing.T) {
	t.Parallel()
	got := plugin(t.Context(), t, serve(t, withBigFile()).url, Environment{}, "run", "python", "--save", t.TempDir())
	if got.code != exitFailure || !strings.Contains(got.stderr, "make the file smaller") || strings.Contains(got.stderr, "raise") {
		t.Errorf("got %#v", got)
	}
}
