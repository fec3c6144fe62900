package e2b

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/internal/front/refusal"
)

const formType = "multipart/form-data; boundary=B"

// formOf takes the files' names as they stand in their headers.
func formOf(names ...string) (form string) {
	for i, name := range names {
		form += fmt.Sprintf("--B\r\nContent-Disposition: form-data; name=\"file\"; filename=\"%s\"\r\n\r\ncontent %d\r\n", name, i)
	}
	return form + "--B--\r\n"
}

func TestAFormKeepsItsFilesPaths(t *testing.T) {
	// Python's httpx doubles a backslash, and Node does not.
	files := &spool{folder: t.TempDir(), layout: withHome}
	if err := files.read(strings.NewReader(formOf("/workspace/in/a.txt", "größe %22b%22", `c\\d`, `e\f`)), formType, ""); err != nil {
		t.Fatal(err)
	}
	if want := []string{"/workspace/in/a.txt", `/home/user/größe "b"`, `/home/user/c\d`, `/home/user/e\f`}; !slices.Equal(files.destinations, want) {
		t.Errorf("the files go to %q, want %q", files.destinations, want)
	}
	request, call := files.call()
	content, err := os.ReadFile(call.Paths[path.Base(request.Uploads[1].Temporary)])
	if string(content) != "content 1" || call.WorkingDir != "/workspace" {
		t.Errorf("the second file has %q, and is brought to %s (%v)", content, call.WorkingDir, err)
	}
}

func TestABadUploadIsRefused(t *testing.T) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(make([]byte, 100_000))
	packer.Close()
	for _, c := range []struct {
		name, body, contentType, encoding string
		status                            int
	}{
		{"too long", strings.Repeat("a", 1001), "", "", http.StatusRequestEntityTooLarge},
		{"too long once unpacked", packed.String(), "", "gzip", http.StatusRequestEntityTooLarge},
		{"not gzip", "plain text, for a change", "", "gzip", http.StatusBadRequest},
		{"in an unknown encoding", "a", "", "br", http.StatusBadRequest},
		{"a form that breaks off in a file", strings.TrimSuffix(formOf("a"), "\r\n--B--\r\n"), formType, "", http.StatusBadRequest},
		{"a form that breaks off after one", strings.TrimSuffix(formOf("a"), "--\r\n"), formType, "", http.StatusBadRequest},
		{"a form with no file", formOf(), formType, "", http.StatusBadRequest},
	} {
		r := httptest.NewRequest(http.MethodPost, "/files", strings.NewReader(c.body))
		r.Header.Set("Content-Encoding", c.encoding)
		body, err := apiWithKey(1).uploadedBytes(r)
		if err == nil {
			err = (&spool{folder: t.TempDir()}).read(body, c.contentType, "a")
		}
		if err == nil || refusal.Of(explainBadUpload(err)).Status != c.status {
			t.Errorf("%s: got %v, want %d", c.name, err, c.status)
		}
	}
}

func TestAFormHasAtMostAThousandFiles(t *testing.T) {
	err := (&spool{folder: t.TempDir()}).read(strings.NewReader(formOf(slices.Repeat([]string{"a"}, 1001)...)), formType, "")
	if err == nil || !strings.Contains(err.Error(), "may have 1000 files") {
		t.Errorf("got %v", err)
	}
}

func FuzzSpoolWritesOnlyItsOwnFiles(f *testing.F) {
	for _, seed := range []string{formOf("../../a"), formOf("/etc/passwd", ""), formOf(`a\`), "--B\r\n\r\n", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, form string) {
		outer := t.TempDir()
		files := &spool{folder: path.Join(outer, "spool")}
		if err := os.Mkdir(files.folder, 0o700); err != nil {
			t.Fatal(err)
		}
		err := files.read(strings.NewReader(form), formType, "")
		beside, _ := os.ReadDir(outer)
		inside, _ := os.ReadDir(files.folder)
		if len(beside) != 1 || len(inside) != len(files.destinations) || (err == nil && len(inside) == 0) {
			t.Errorf("the spool has %v, beside %v, for %q (%v)", inside, beside, files.destinations, err)
		}
	})
}
