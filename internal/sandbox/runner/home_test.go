package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

func folderOf(t *testing.T, files fstest.MapFS) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	return dir
}

func isLink(name string) bool {
	_, err := os.Readlink(name)
	return err == nil
}

func TestTheHomeMirrorsTheImagesOwn(t *testing.T) {
	files := fstest.MapFS{
		".toolrc":         {Data: []byte("settings")},
		".cache/tool/old": {Data: []byte("cached")},
		"bin/program":     {Data: []byte("#!/bin/sh"), Mode: 0o755},
		"model":           {Data: make([]byte, maxCopiedBytes+1)},
	}
	for i := range maxMirrored {
		files[fmt.Sprint("toolchain/", i)] = &fstest.MapFile{}
	}
	images, home := folderOf(t, files), filepath.Join(t.TempDir(), "home")
	variables, err := prepareHome([]string{wire.HomeVariable + "=" + home, "HOME=" + images + "/", "XDG_CACHE_HOME=" + images + "/.cache", "OTHER=" + images})
	if want := []string{"XDG_CACHE_HOME=" + home + "/.cache", "HOME=" + home}; err != nil || !slices.Equal(variables, want) {
		t.Fatalf("got %q, %v; want %q", variables, err, want)
	}
	for name, file := range files {
		if got, err := os.ReadFile(filepath.Join(home, name)); err != nil || string(got) != string(file.Data) {
			t.Fatalf("%s has %.20q, %v", name, got, err)
		}
	}
	for name, want := range map[string]bool{".toolrc": false, ".cache": false, ".cache/tool": false, "bin/program": true, "model": true, "toolchain": true} {
		if isLink(filepath.Join(home, name)) != want {
			t.Errorf("want %s to be a link: %v", name, want)
		}
	}
}

func TestAMirrorCopiesNoMoreThanItsRoom(t *testing.T) {
	home := t.TempDir()
	mirror(folderOf(t, fstest.MapFS{"near": {Data: []byte("a")}, "deep/far": {Data: []byte("b")}}), home, pageBytes)
	if isLink(filepath.Join(home, "near")) || !isLink(filepath.Join(home, "deep/far")) {
		t.Error("want a copy of the near file, and a link to the far one")
	}
}

func TestAHomeWithNothingToMirror(t *testing.T) {
	scratch := t.TempDir()
	home := filepath.Join(scratch, "home")
	for images, want := range map[string]string{"": home, "/": home, "relative": home, "/does/not/exist": home, scratch + "/own": scratch + "/own"} {
		variables, err := prepareHome([]string{wire.HomeVariable + "=" + home, "HOME=" + images})
		entries, readErr := os.ReadDir(want)
		if err != nil || readErr != nil || len(entries) > 0 || lookUp(variables, "HOME") != want {
			t.Errorf("HOME=%s: got %q, %v, and in it %v, %v", images, variables, err, entries, readErr)
		}
	}
}

func TestEachPythonOnThePathGetsAUserSite(t *testing.T) {
	image := folderOf(t, fstest.MapFS{"usr/lib/python3.11/os.py": {}, "opt/lib/python3.13/os.py": {}, "other/lib/python3.9/os.py": {}})
	home, err := os.MkdirTemp("/tmp", "home")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(home)
	prepareUserSite([]string{"HOME=" + home, "PATH=" + image + "/usr/bin:" + image + "/usr/sbin"}, []string{image + "/opt/bin/python"})
	made, _ := filepath.Glob(home + "/.local/lib/*/site-packages")
	if got := strings.ReplaceAll(strings.Join(made, " "), home+"/.local/lib/", ""); got != "python3.11/site-packages python3.13/site-packages" {
		t.Errorf("got %s", got)
	}
}
