package e2b

import (
	"cmp"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"mime/multipart"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/refusal"
	"github.com/toolcell/toolcell/internal/protocol/fileop"
	"github.com/toolcell/toolcell/pkg/client"
)

// uploadTimeout bounds the way from the gateway to the store, which counts as a call's time in the queue.
const uploadTimeout = 10 * time.Minute

// spool holds the files of one upload on disk, since a call must state their sizes and hashes before it sends them.
type spool struct {
	folder string
	layout layout
	// destinations are in the order of the files, each of which has its index as its name.
	destinations []string
}

func (s *spool) pathOf(index int) string { return filepath.Join(s.folder, fmt.Sprint(index)) }

func (s *spool) add(given string, content io.Reader) error {
	destination, err := s.layout.resolve(given)
	if err != nil {
		return err
	}
	if len(s.destinations) == v1alpha1.MaxFiles {
		return badRequest("an upload may have %d files; send the rest in another", v1alpha1.MaxFiles)
	}
	file, err := os.Create(s.pathOf(len(s.destinations)))
	if err != nil {
		return err
	}
	s.destinations = append(s.destinations, destination)
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Close())
}

// formEscapes are all that the SDKs' HTTP libraries escape in a file's name.
var formEscapes = strings.NewReplacer("%22", `"`, "%0A", "\n", "%0D", "\r")

// read takes the files of a body. given is the path in the query, which a form with several files does not have.
func (s *spool) read(body io.Reader, contentType, given string) error {
	mediaType, parameters, _ := mime.ParseMediaType(contentType) // Any but a form's is the file itself.
	if mediaType != "multipart/form-data" {
		return s.add(given, body)
	}
	for parts := multipart.NewReader(body, parameters["boundary"]); ; {
		part, err := parts.NextRawPart()
		if err == io.EOF && len(s.destinations) > 0 { //nolint:errorlint // A form that breaks off wraps it.
			return nil
		} else if err != nil {
			return err
		}
		// Not by the part's FileName, which drops the folders.
		_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
		name := cmp.Or(given, formEscapes.Replace(disposition["filename"]))
		if name == "" {
			return badRequest("the name of file %d in the form cannot be read; write that file by itself", len(s.destinations)+1)
		}
		if err := s.add(name, part); err != nil {
			return err
		}
	}
}

// call brings the files under temporary names, to the file system of the first, so that placing them copies nothing.
func (s *spool) call() (fileop.Request, client.Call) {
	folders := s.layout.writable()
	call := client.Call{WorkingDir: s.layout.home(), Paths: map[string]string{}, QueueTimeout: uploadTimeout}
	if i := slices.IndexFunc(folders, func(folder string) bool { return strings.HasPrefix(s.destinations[0], folder+"/") }); i >= 0 {
		call.WorkingDir = folders[i]
	}
	request, stem := fileop.Request{Operation: fileop.Place}, ".toolcell-"+rand.Text()[:8]
	for i, destination := range s.destinations {
		name := fmt.Sprint(stem, "-", i)
		call.Paths[name] = s.pathOf(i)
		request.Uploads = append(request.Uploads, fileop.Upload{Temporary: path.Join(call.WorkingDir, name), Destination: destination})
	}
	return request, call
}

func (a *API) upload(w http.ResponseWriter, r *http.Request) error {
	body, err := a.uploadedBytes(r)
	if err != nil {
		return err
	}
	charged := a.spool.Charge(body)
	defer charged.Release()
	files := &spool{layout: sandboxOf(r.Context()).layout}
	if files.folder, err = os.MkdirTemp("", "toolcell-upload-"); err != nil {
		return err
	}
	defer os.RemoveAll(files.folder)
	if err := files.read(charged, r.Header.Get("Content-Type"), r.URL.Query().Get("path")); err != nil {
		return explainBadUpload(err)
	}
	request, call := files.call()
	answer, err := a.operate(r.Context(), request, call)
	if err != nil {
		return err
	}
	defer answer.Close()
	var written []map[string]string
	for _, destination := range files.destinations {
		written = append(written, map[string]string{"name": path.Base(destination), "path": destination, "type": "file"})
	}
	writeJSON(w, http.StatusOK, written)
	return nil
}

// uploadedBytes returns the body without its compression. The limit holds both before and after that.
func (a *API) uploadedBytes(r *http.Request) (io.Reader, error) {
	limit := a.options.MaxUploadBytes
	if r.ContentLength > limit {
		return nil, refusal.TooLarge(limit)
	}
	body := http.MaxBytesReader(nil, r.Body, limit)
	switch encoding := r.Header.Get("Content-Encoding"); encoding {
	case "", "identity":
		return body, nil
	case "gzip":
		unpacked, err := gzip.NewReader(body)
		if err != nil {
			return nil, explainBadUpload(err)
		}
		return http.MaxBytesReader(nil, unpacked, limit), nil
	default:
		return nil, badRequest("an upload can be compressed with gzip, and not with %.40q", encoding)
	}
}

// explainBadUpload blames the body for any error that is neither a limit nor the spool's own.
func explainBadUpload(err error) error {
	if errors.As(err, new(*refusal.Error)) || errors.As(err, new(*http.MaxBytesError)) || errors.As(err, new(*fs.PathError)) {
		return err
	}
	return badRequest("the upload's body is not valid: %.300v", err)
}
