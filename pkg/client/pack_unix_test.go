//go:build unix

package client_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// entries describes each entry of an archive by its type, mode and content.
func entries(t *testing.T, packed []byte) map[string]string {
	t.Helper()
	plain, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	found := map[string]string{}
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return found
		}
		must(t, err)
		content, err := io.ReadAll(archive)
		must(t, err)
		found[header.Name] = fmt.Sprintf("%c %o %s", header.Typeflag, header.Mode, content)
	}
}

func repository(t *testing.T) string {
	folder := t.TempDir()
	must(t, os.MkdirAll(folder+"/src/empty", 0o700))
	must(t, os.WriteFile(folder+"/run", []byte("program"), 0o700))
	must(t, os.WriteFile(folder+"/src/a", []byte("text"), 0o600))
	must(t, os.Link(folder+"/src/a", folder+"/hard"))
	must(t, os.Symlink("../run", folder+"/src/relative"))
	must(t, os.Symlink(folder+"/src/a", folder+"/absolute"))
	return folder
}

func send(t *testing.T, paths map[string]string) *client.Result {
	t.Helper()
	_, c := returning(t)
	result, err := c.Run(t.Context(), client.Call{Tool: "python", Paths: paths})
	must(t, err)
	return result
}

func TestAFolderIsOneArchive(t *testing.T) {
	for _, padding := range []int{0, 2 << 20} {
		folder, spool := repository(t), t.TempDir()
		t.Setenv("TMPDIR", spool)
		must(t, os.WriteFile(folder+"/padding", noise(padding), 0o600))
		result := send(t, map[string]string{"repo": folder})
		if file := result.Spec.Call.Files[0]; file.Archive != v1alpha1.ArchiveTarGzip || file.IsUpload() != (padding > 0) {
			t.Errorf("with %d bytes it is %q, and upload is %t", padding, file.Archive, file.IsUpload())
		}
		packed, err := result.File("repo")
		must(t, err)
		if diff := cmp.Diff(map[string]string{
			"run": "0 755 program", "src/": "5 755 ", "src/empty/": "5 755 ", "src/a": "0 644 text", "hard": "0 644 text",
			"src/relative": "0 755 program", "absolute": "0 644 text", "padding": "0 644 " + string(noise(padding)),
		}, entries(t, packed)); diff != "" {
			t.Errorf("%.2000s", diff)
		}
		if left, _ := os.ReadDir(spool); len(left) > 0 {
			t.Errorf("left %v", left)
		}
	}
}

func TestTheEntriesOfAFolderNamedDotGoToTheTop(t *testing.T) {
	result := send(t, map[string]string{".": repository(t)})
	var got []string
	for i, file := range result.Spec.Call.Files {
		got = append(got, fmt.Sprint(file.Name, " ", file.Archive, " ", *result.Status.Files[i].Executable))
	}
	if diff := cmp.Diff([]string{"absolute  false", "hard  false", "run  true", "src tar.gz true"}, got); diff != "" {
		t.Error(diff)
	}
	packed, err := result.File("src")
	if must(t, err); entries(t, packed)["relative"] != "0 755 program" {
		t.Errorf("src holds %v", entries(t, packed))
	}
}

func TestWhatCannotBeSentIsNamedAndNothingRuns(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	must(t, os.WriteFile(outside, nil, 0o600))
	for name, create := range map[string]func(path string) error{
		"a link to the outside": func(path string) error { return os.Symlink(outside, path) },
		"a link to a folder":    func(path string) error { return os.Symlink("src", path) },
		"a link to nothing":     func(path string) error { return os.Symlink("absent", path) },
		"a link to itself":      func(path string) error { return os.Symlink(path, path) },
		"a FIFO":                func(path string) error { return syscall.Mkfifo(path, 0o600) },
	} {
		for _, as := range []string{"repo", "."} {
			folder := repository(t)
			must(t, create(filepath.Join(folder, name)))
			_, err := scripted(t).Run(t.Context(), client.Call{Tool: "python", Paths: map[string]string{as: folder}})
			if failsWith(t, err, name); !errors.Is(err, client.ErrInvalidCall) {
				t.Errorf("%v is no ErrInvalidCall", err)
			}
		}
	}

	client.LimitPipes(t, 1<<20)
	many := map[string][]byte{}
	for i := range v1alpha1.MaxFiles + 1 {
		many[fmt.Sprint(i)] = nil
	}
	for says, call := range map[string]client.Call{
		"send them in a folder": {Files: many},
		"no such file":          {Paths: map[string]string{"a": outside + "-absent"}},
		"only a folder":         {Paths: map[string]string{".": outside}},
		`named "a"`:             {Paths: map[string]string{"a": outside}, Files: map[string][]byte{"a": nil}},
		`named "run"`:           {Paths: map[string]string{".": repository(t), "run": outside}},
		"more than 1 MiB":       {Paths: map[string]string{"a": "/dev/zero"}},
	} {
		call.Tool = "python"
		_, err := scripted(t).Run(t.Context(), call)
		failsWith(t, err, says)
	}
}

func TestAPipeIsSentLikeAFile(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	call := client.Call{Tool: "python", Paths: map[string]string{"data": pipe}}
	for _, content := range [][]byte{[]byte("small"), noise(2 << 20)} {
		written := make(chan error)
		go func() { written <- os.WriteFile(pipe, content, 0) }()
		hasFile(t, send(t, call.Paths), "data", content)
		must(t, <-written)
	}

	_, err := scripted(t).RunBatch(t.Context(), []client.Call{call}, client.BatchOptions{})
	failsWith(t, err, "can be read only once")

	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		// The open returns once the client reads, and then nothing comes.
		if silent, err := os.OpenFile(pipe, os.O_WRONLY, 0); err == nil {
			defer silent.Close()
		}
		cancel()
		<-t.Context().Done()
	}()
	if _, err := scripted(t).Run(ctx, call); !errors.Is(err, context.Canceled) {
		t.Errorf("a silent pipe ended with %v", err)
	}
}
