package archive_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/archive"
)

const room = 1 << 20

// failer is a test, or one run of a property.
type failer interface {
	Helper()
	Fatal(...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// file is what a test sees of a regular file.
type file struct {
	Content string
	Mode    fs.FileMode
}

// unpackIn unpacks into a new folder of parent. It fails the test if anything but files and folders comes to be there, or
// anything at all beside it.
func unpackIn(t failer, parent string, content io.Reader, format string) (files map[string]file, size int64, _ error) {
	t.Helper()
	dir := filepath.Join(parent, "into")
	must(t, os.Mkdir(dir, 0o755))
	defer os.RemoveAll(dir)
	root, err := os.OpenRoot(dir)
	must(t, err)
	defer root.Close()
	size, refusal := archive.Unpack(root, content, format, room)

	files = map[string]file{}
	written := 0
	must(t, filepath.Walk(parent, func(path string, info fs.FileInfo, err error) error {
		name, inside := strings.CutPrefix(path, dir+"/")
		switch {
		case err != nil || path == parent || path == dir || (inside && info.IsDir()):
			return err
		case !inside || !info.Mode().IsRegular():
			return fmt.Errorf("it has made %s, with the mode %v", path, info.Mode())
		}
		data, err := os.ReadFile(path)
		files[name], written = file{string(data), info.Mode()}, written+len(data)
		return err
	}))
	if written > room || (refusal == nil && (size < int64(written) || size > room)) {
		t.Fatal("it has written ", written, " bytes, and counted ", size)
	}
	return files, size, refusal
}

func regular(name string, size int64) tar.Header {
	return tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o644}
}

// tarOf fills each file with the letter x.
func tarOf(headers ...tar.Header) []byte {
	var packed bytes.Buffer
	entries := tar.NewWriter(&packed)
	for _, header := range headers {
		if err := entries.WriteHeader(&header); err != nil {
			panic(err)
		}
		_, _ = entries.Write(bytes.Repeat([]byte("x"), int(header.Size))) // Close tells.
	}
	if err := entries.Close(); err != nil {
		panic(err)
	}
	return packed.Bytes()
}

func gzipped(plain []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(plain) // A buffer takes all.
	w.Close()
	return packed.Bytes()
}

// outputOf runs a script in an empty folder.
func outputOf(t *testing.T, script string) []byte {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env, cmd.Stderr = t.TempDir(), []string{"PATH=" + os.Getenv("PATH")}, os.Stderr
	output, err := cmd.Output()
	must(t, err)
	return output
}

type badArchive struct {
	content      []byte
	format, says string
}

func badArchives() map[string]badArchive {
	special := func(kind byte) []byte { return tarOf(tar.Header{Typeflag: kind, Name: "a", Linkname: "../outside"}) }
	two := tarOf(regular("a", 1000), regular("b", 1000))
	wrongChecksum := gzipped(two)
	wrongChecksum[len(wrongChecksum)-8] ^= 1
	return map[string]badArchive{
		"a name above the folder":        {tarOf(regular("../a", 1)), wire.Tar, "without .."},
		"a name that leaves and returns": {tarOf(regular("a/../b", 1)), wire.Tar, "without .."},
		"a folder above the folder":      {tarOf(tar.Header{Typeflag: tar.TypeDir, Name: "../a/"}), wire.Tar, "without .."},
		"an absolute name":               {tarOf(regular("/into/a", 1)), wire.Tar, "relative path"},
		"a very long name":               {tarOf(regular(strings.Repeat("a/", 1100)+"b", 1)), wire.Tar, "more than 2048 bytes"},
		"a symbolic link":                {special(tar.TypeSymlink), wire.Tar, "is a link"},
		"a hard link":                    {special(tar.TypeLink), wire.Tar, "is a link"},
		"a device":                       {special(tar.TypeChar), wire.Tar, "neither a regular file nor a folder"},
		"a FIFO":                         {special(tar.TypeFifo), wire.Tar, "neither a regular file nor a folder"},
		"a file below a file":            {tarOf(regular("a", 1), regular("a/b", 1)), wire.Tar, "cannot be written"},
		"files too large together":       {gzipped(tarOf(regular("a", room-1), regular("b", 2))), wire.TarGzip, "room for only 1 more"},
		"one name written over and over": {gzipped(tarOf(slices.Repeat([]tar.Header{regular("a", room/2)}, 3)...)), wire.TarGzip, "room for only 0 more"},
		"nothing":                        {nil, wire.Tar, "not a whole tar archive"},
		"a cut in a header":              {two[:100], wire.Tar, "not a whole tar archive"},
		"a cut in a file":                {two[:600], wire.Tar, "unexpected EOF"},
		"a cut between two files":        {two[:512+1024], wire.Tar, "not a whole tar archive"},
		"a cut in gzip's trailer":        {wrongChecksum[:len(wrongChecksum)-8], wire.TarGzip, "unexpected EOF"},
		"a wrong gzip checksum":          {wrongChecksum, wire.TarGzip, "invalid checksum"},
		"tar given as tar.gz":            {two, wire.TarGzip, "not a tar.gz archive"},
		"tar.gz given as tar":            {gzipped(two), wire.Tar, "not a whole tar archive"},
	}
}

func TestBadArchivesAreRefused(t *testing.T) {
	cases := badArchives()
	for _, format := range []string{"gnu", "posix"} {
		cases["a sparse terabyte, in the format "+format] = badArchive{outputOf(t, "truncate -s 1T a; tar -cS --format="+format+" -f - a"), wire.Tar, "has 1099511627776 bytes"}
	}
	// Members of a gzip stream can be joined, which spares the test from compressing it all.
	const endMarker = 1024
	folder := tarOf(tar.Header{Typeflag: tar.TypeDir, Name: "a/", PAXRecords: map[string]string{"comment": strings.Repeat("x", 1<<19)}})
	headers := bytes.Repeat(gzipped(folder[:len(folder)-endMarker]), 500)
	cases["a bomb of headers"] = badArchive{slices.Concat(headers, gzipped(tarOf())), wire.TarGzip, "too many bytes"}
	cases["a bomb behind the end"] = badArchive{bytes.Repeat(gzipped(make([]byte, 1<<20)), 250), wire.TarGzip, "too many bytes"}

	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			if _, _, err := unpackIn(t, t.TempDir(), bytes.NewReader(c.content), c.format); err == nil || !strings.Contains(err.Error(), c.says) {
				t.Errorf("got %v, want %q", err, c.says)
			}
		})
	}
}

func TestImpliedFoldersAndRepeatedNamesCountAsEntries(t *testing.T) {
	// With the three folders, the last file is one too many.
	content := tarOf(slices.Concat([]tar.Header{regular("a/b/c/d", 0)}, slices.Repeat([]tar.Header{regular("e", 0)}, wire.MaxArchiveEntries-4), []tar.Header{regular("last", 0)})...)
	if _, _, err := unpackIn(t, t.TempDir(), bytes.NewReader(content), wire.Tar); err == nil || !strings.Contains(err.Error(), `"last" is past the limit of 50000`) {
		t.Errorf("got %v", err)
	}
}

func TestArchivesAsPeopleMakeThem(t *testing.T) {
	const tree = "mkdir -p src/empty; printf run >src/run; chmod 4700 src/run; printf hidden >.env; chmod 600 .env; truncate -s 9000 hole; "
	want := map[string]file{"src/run": {"run", 0o755}, ".env": {"hidden", 0o644}, "hole": {string(make([]byte, 9000)), 0o644}}
	for script, format := range map[string]string{
		"tar czf - .":                         wire.TarGzip,
		"tar cSf - src .env hole":             wire.Tar,
		"tar cSf - --format=posix .":          wire.Tar,
		"tar cf - src/run .env hole":          wire.Tar,
		"tar cf - . | gzip; gzip </dev/null ": wire.TarGzip,
		"git init -q -b main; git add .; git -c user.name=a -c user.email=a@example.org commit -qm a; git archive HEAD": wire.Tar,
	} {
		t.Run(script, func(t *testing.T) {
			// The last read returns bytes together with its end, as that of a request does.
			got, size, err := unpackIn(t, t.TempDir(), iotest.DataErrReader(bytes.NewReader(outputOf(t, tree+script))), format)
			if diff := cmp.Diff(want, got); diff != "" || size != 9009 || err != nil {
				t.Errorf("got %d bytes, %v\n%s", size, err, diff)
			}
		})
	}
}

// A wrong hash shows only at the content's end, which lies behind the archive's.
func TestAFailureAtTheEndOfTheContentFailsTheArchive(t *testing.T) {
	wrongHash, plain := errors.New("wrong hash"), tarOf(regular("a", 1))
	for format, content := range map[string][]byte{wire.Tar: plain, wire.TarGzip: gzipped(plain)} {
		if _, _, err := unpackIn(t, t.TempDir(), io.MultiReader(bytes.NewReader(content), iotest.ErrReader(wrongHash)), format); !errors.Is(err, wrongHash) {
			t.Errorf("%s: got %v", format, err)
		}
	}
}

func FuzzNothingLandsOutsideTheFolderOrPastTheRoom(f *testing.F) {
	f.Add(tarOf(regular("a/b", 3), tar.Header{Typeflag: tar.TypeDir, Name: "c/"}), false)
	for _, c := range badArchives() {
		f.Add(c.content, c.format == wire.TarGzip)
	}
	f.Fuzz(func(t *testing.T, content []byte, compressed bool) {
		format := wire.Tar
		if compressed {
			format = wire.TarGzip
		}
		_, _, _ = unpackIn(t, t.TempDir(), bytes.NewReader(content), format) // It checks both, whether or not the archive is refused.
	})
}
