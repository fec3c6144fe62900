package fakeapi

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/permit"
)

var filesPath = permit.ProxyPath("toolcell-system") + "/v1/"

// Files stands in for the store of large files, behind the API server's proxy. It refuses every URL that it did not give out.
type Files struct {
	mu        sync.Mutex
	objects   map[string]*storedFile
	intercept func(http.ResponseWriter, *http.Request) bool
}

type storedFile struct {
	content []byte
	// awaited and arrived are set for an upload.
	awaited *v1alpha1.InputFile
	arrived func(content []byte)
}

// Intercept has each later request go first to a function, which says whether it has answered it.
func (f *Files) Intercept(intercept func(http.ResponseWriter, *http.Request) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.intercept = intercept
}

func (f *Files) add(file *storedFile) (url string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	url = fmt.Sprintf("%sns/uid/object-%d?signature=signed", filesPath, len(f.objects))
	f.objects[url] = file
	return url
}

// Add returns a URL that serves content.
func (f *Files) Add(content []byte) (url string) { return f.add(&storedFile{content: content}) }

// Output returns an output file whose content is stored.
func (f *Files) Output(name string, content []byte) v1alpha1.OutputFile {
	return v1alpha1.OutputFile{Name: name, Size: int64(len(content)), SHA256: sum(content), URL: f.Add(content)}
}

// Unlisted stores an archive of files, given by name.
func (f *Files) Unlisted(files map[string]string) *v1alpha1.OutputArchive {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	// A buffer takes every write.
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name])), Mode: 0o644})
		_, _ = io.WriteString(archive, files[name])
	}
	_ = archive.Close()
	return &v1alpha1.OutputArchive{Count: int64(len(files)), Size: int64(packed.Len()), SHA256: sum(packed.Bytes()), URL: f.Add(packed.Bytes())}
}

// Await returns a URL that takes an upload, and calls arrived after each PUT that fits.
func (f *Files) Await(file v1alpha1.InputFile, arrived func(content []byte)) (url string) {
	return f.add(&storedFile{awaited: &file, arrived: arrived})
}

func sum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func (f *Files) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	file, intercept := f.objects[r.URL.RequestURI()], f.intercept
	f.mu.Unlock()
	switch {
	case intercept != nil && intercept(w, r):
	case file == nil || (r.Method == http.MethodPut) != (file.awaited != nil):
		RefuseTransfer(w, permit.Forbidden, permit.ErrUnsigned.Error())
	case r.Method == http.MethodGet:
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(file.content))
	default:
		content, err := io.ReadAll(r.Body)
		if err != nil || r.ContentLength != *file.awaited.Size || sum(content) != file.awaited.SHA256 {
			RefuseTransfer(w, permit.WrongContent, "the content has another size or hash")
			return
		}
		file.arrived(content)
		w.WriteHeader(http.StatusNoContent)
	}
}

// RefuseTransfer answers as the store does, or the API server in its place.
func RefuseTransfer(w http.ResponseWriter, code int, message string) {
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(permit.Refuse(code, message)) // A client may leave at any time.
}
