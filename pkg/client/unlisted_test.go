package client

import (
	"archive/tar"
	"bytes"
	"flag"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// TestMain seeds the property tests. -rapid.seed overrides it, and 0 picks a seed at random.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// archiveOf gives each regular file its name for its content.
func archiveOf(t rapid.TB, headers ...tar.Header) []byte {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, header := range headers {
		content := ""
		if header.Typeflag == tar.TypeReg {
			content, header.Size = header.Name, int64(len(header.Name))
		}
		if err := archive.WriteHeader(&header); err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(archive, content)
	}
	_ = archive.Close()
	return packed.Bytes()
}

// unpackChecked unpacks into a folder with a link to its parent, and checks what must hold for any archive.
func unpackChecked(t rapid.TB, parent string, packed []byte, count int64) (files map[string]string, _ error) {
	to, err := openDestination(filepath.Join(parent, "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer to.Close()
	if err := os.Symlink(parent, filepath.Join(parent, "out", "up")); err != nil {
		t.Fatal(err)
	}
	status := &v1alpha1.ToolExecutionStatus{
		Files: []v1alpha1.OutputFile{{Name: "listed"}}, UnlistedFiles: &v1alpha1.OutputArchive{Count: count, Size: int64(len(packed))},
	}
	saved, failures, refusal := unpack(newUnlisted(io.NopCloser(bytes.NewReader(packed)), status), to, func(name string) (string, bool) { return name, true })

	files, size := map[string]string{}, 0
	if err := fs.WalkDir(os.DirFS(parent), ".", func(path string, entry fs.DirEntry, err error) error {
		name, inside := strings.CutPrefix(path, "out/")
		if err != nil || path == "." || path == "out" || path == "out/up" || (inside && entry.IsDir()) {
			return err
		}
		info, err := entry.Info()
		if err != nil || !inside || info.Mode()&^fs.ModePerm != 0 {
			t.Fatalf("%s is outside the folder, or no plain file: %v", path, err)
		}
		content, err := to.ReadFile(name)
		files[name], size = string(content), size+len(content)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	slices.Sort(saved)
	if !slices.Equal(saved, slices.Sorted(maps.Keys(files))) || size > len(packed) || (refusal == nil && int64(len(saved)+len(failures)) != count) {
		t.Fatalf("of %d files it reports %q and %v, and wrote %d bytes in %q", count, saved, failures, size, slices.Collect(maps.Keys(files)))
	}
	return files, refusal
}

func TestAnArchiveIsUnpackedWholeOrNotAtAll(t *testing.T) {
	sound := []string{"a", "b/c", "b/d", ".hidden", "e..f", strings.Repeat("long/", 40) + "name"}
	unsound := []tar.Header{
		{Typeflag: tar.TypeReg, Name: "../escaped"}, {Typeflag: tar.TypeReg, Name: "b/../../escaped"}, {Typeflag: tar.TypeReg, Name: "/absolute"},
		{Typeflag: tar.TypeReg, Name: "."}, {Typeflag: tar.TypeReg, Name: "listed"}, {Typeflag: tar.TypeDir, Name: "folder"}, {Typeflag: tar.TypeFifo, Name: "pipe"},
		{Typeflag: tar.TypeSymlink, Name: "link", Linkname: ".."}, {Typeflag: tar.TypeLink, Name: "link", Linkname: "a"},
	}
	rapid.Check(t, func(r *rapid.T) {
		var headers []tar.Header
		want := map[string]string{}
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(sound), 1, -1, rapid.ID).Draw(r, "names") {
			headers, want[name] = append(headers, tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: rapid.Int64Range(0, 0o7777).Draw(r, "mode")}), name
		}
		flaw := rapid.SampledFrom([]string{"", "through a link", "entry", "twice", "more", "fewer", "cut"}).Draw(r, "flaw")
		extra := map[string]tar.Header{
			"through a link": {Typeflag: tar.TypeReg, Name: "up/escaped"}, "entry": rapid.SampledFrom(unsound).Draw(r, "entry"), "twice": headers[0],
		}
		if header, found := extra[flaw]; found {
			headers = slices.Insert(headers, rapid.IntRange(0, len(headers)).Draw(r, "place"), header)
		}
		packed, count := archiveOf(r, headers...), int64(len(headers))+map[string]int64{"more": -1, "fewer": 1}[flaw]
		if flaw == "cut" {
			packed = packed[:rapid.IntRange(0, len(packed)-1536).Draw(r, "length")]
		}
		refused := flaw != "" && flaw != "through a link"
		if refused {
			clear(want)
		}
		if files, err := unpackChecked(r, t.TempDir(), packed, count); (err != nil) != refused || !maps.Equal(files, want) {
			r.Fatalf("got %q and %v", files, err)
		}
	})
}

// sparseArchive holds one file of a terabyte. The tar package writes no such records, so they are renamed afterwards.
func sparseArchive(t testing.TB) []byte {
	packed := archiveOf(t, tar.Header{Typeflag: tar.TypeReg, Name: "x", PAXRecords: map[string]string{
		"GNU.spares.size": "1099511627776", "GNU.spares.numblocks": "1", "GNU.spares.map": "0,1",
	}})
	return bytes.ReplaceAll(packed, []byte("spares"), []byte("sparse"))
}

func TestASparseFileCannotOutgrowItsArchive(t *testing.T) {
	if _, err := unpackChecked(t, t.TempDir(), sparseArchive(t), 1); err == nil || !strings.Contains(err.Error(), "holds more") {
		t.Errorf("got %v", err)
	}
}

func FuzzUnpack(f *testing.F) {
	file := func(name string) tar.Header { return tar.Header{Typeflag: tar.TypeReg, Name: name} }
	f.Add(archiveOf(f, file("a"), file("a/b"), file("up/c")), uint8(3))
	f.Add(archiveOf(f, tar.Header{Typeflag: tar.TypeSymlink, Name: "a", Linkname: ".."}, file("a/b")), uint8(2))
	f.Add(sparseArchive(f), uint8(1))
	f.Fuzz(func(t *testing.T, packed []byte, count uint8) {
		if files, err := unpackChecked(t, t.TempDir(), packed, int64(count)); err != nil && len(files) > 0 {
			t.Errorf("%v, and yet it wrote %q", err, files)
		}
	})
}
