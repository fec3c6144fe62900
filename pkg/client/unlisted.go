package client

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// unlisted reads the archive of the files that a status does not list. A sandbox wrote it, so nothing in it is trusted.
type unlisted struct {
	source  io.ReadCloser
	archive *tar.Reader
	// filesLeft and bytesLeft are what the status allows the remaining entries. A sparse entry can be larger than its archive.
	filesLeft, bytesLeft int64
	taken                map[string]bool
}

func (r *Result) openUnlisted(ctx context.Context, progress *meter) (*unlisted, error) {
	stated := r.Status.UnlistedFiles
	source, err := r.fetch(ctx, stored{stated.URL, stated.Size, stated.SHA256}, 0, progress)
	if err != nil {
		return nil, err
	}
	return newUnlisted(source, &r.Status), nil
}

func newUnlisted(source io.ReadCloser, s *v1alpha1.ToolExecutionStatus) *unlisted {
	u := &unlisted{source: source, archive: tar.NewReader(source), filesLeft: s.UnlistedFiles.Count, bytesLeft: s.UnlistedFiles.Size, taken: map[string]bool{}}
	for _, listed := range s.Files {
		u.taken[listed.Name] = true
	}
	return u
}

// next moves on to the next file, whose content is then in archive. It returns io.EOF once the whole archive has
// proved to be as the status describes it.
func (u *unlisted) next() (v1alpha1.OutputFile, error) {
	var none v1alpha1.OutputFile
	header, err := u.archive.Next()
	switch {
	case err == io.EOF: //nolint:errorlint // A broken connection wraps it.
		return none, u.end()
	case err != nil:
		return none, err
	case header.Typeflag != tar.TypeReg:
		return none, fmt.Errorf("the archive holds %.255q, which is no regular file", header.Name)
	case !fs.ValidPath(header.Name) || header.Name == ".":
		return none, fmt.Errorf("the archive holds %.255q, which is no path below the working directory", header.Name)
	case u.taken[header.Name]:
		return none, fmt.Errorf("the archive holds %.255q, which another file is named too", header.Name)
	case u.filesLeft <= 0 || header.Size > u.bytesLeft:
		return none, errors.New("the archive holds more than the execution states")
	}
	u.filesLeft, u.bytesLeft, u.taken[header.Name] = u.filesLeft-1, u.bytesLeft-header.Size, true
	return v1alpha1.OutputFile{Name: header.Name, Size: header.Size, Executable: new(header.Mode&0o100 != 0)}, nil
}

// end reads the source to its last byte, where its hash is checked.
func (u *unlisted) end() error {
	if _, err := io.Copy(io.Discard, u.source); err != nil {
		return err
	}
	if u.filesLeft != 0 {
		return errors.New("the archive holds fewer files than the execution states")
	}
	return io.EOF
}

// Read reads the current file. Only the whole archive has a hash, so the file's end waits for that.
func (u *unlisted) Read(into []byte) (int, error) {
	n, err := u.archive.Read(into)
	if err == io.EOF { //nolint:errorlint // A broken connection wraps it.
		for err = nil; err == nil; {
			_, err = u.next()
		}
	}
	return n, err
}

func (u *unlisted) Close() error { return u.source.Close() }
