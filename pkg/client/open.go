package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// OpenFile reads an output file of any size, listed or not. A broken download is resumed. The reader ends with io.EOF
// only if the size and the hash were right.
func (r *Result) OpenFile(ctx context.Context, name string) (io.ReadCloser, error) {
	return r.OpenFileAt(ctx, name, 0)
}

// OpenFileAt is OpenFile from an offset on. Without the beginning, it cannot check the hash.
func (r *Result) OpenFileAt(ctx context.Context, name string, offset int64) (io.ReadCloser, error) {
	_, content, err := r.openFile(ctx, name, offset)
	return content, err
}

// OpenStream reads the whole stdout or stderr of a finished execution, even if its status holds only the ends.
func (r *Result) OpenStream(ctx context.Context, stream Stream) (io.ReadCloser, error) {
	return r.OpenStreamAt(ctx, stream, 0)
}

// OpenStreamAt is OpenStream from an offset on.
func (r *Result) OpenStreamAt(ctx context.Context, stream Stream, offset int64) (io.ReadCloser, error) {
	s := &r.Status
	kept, truncated, total, url := s.ExactStdout(), s.StdoutTruncated, s.StdoutBytes, s.StdoutURL
	if stream == Stderr {
		kept, truncated, total, url = s.ExactStderr(), s.StderrTruncated, s.StderrBytes, s.StderrURL
	}
	switch {
	case stream != Stdout && stream != Stderr:
		return nil, fmt.Errorf("a stream is stdout or stderr, not %q", stream)
	case !s.Finished():
		return nil, fmt.Errorf("execution %s has not finished, so its %s is not whole yet", r.Name, stream)
	case !ptr.Deref(truncated, false):
		return openInline(kept, offset)
	case url == "" || total == nil:
		return nil, fmt.Errorf("the %s of execution %s was cut; %s", stream, r.Name, r.AdviceForStreams())
	}
	return r.openStored(ctx, stored{url: url, size: *total}, offset, nil)
}

func (r *Result) openFile(ctx context.Context, name string, offset int64) (file v1alpha1.OutputFile, _ io.ReadCloser, _ error) {
	s := &r.Status
	if i := slices.IndexFunc(s.Files, func(f v1alpha1.OutputFile) bool { return f.Name == name }); i >= 0 {
		if file = s.Files[i]; !file.Available() {
			return file, nil, fmt.Errorf("%q has %d bytes, and was not kept; %s", name, file.Size, r.AdviceForFile(file))
		}
		content, err := r.openListed(ctx, file, offset, nil)
		return file, content, err
	}
	if s.UnlistedFiles != nil {
		if file, content, err := r.findUnlisted(ctx, name, offset); content != nil || err != nil {
			return file, content, err
		}
	}
	if missing := r.FilesMissing(); missing > 0 {
		return file, nil, fmt.Errorf("execution %s lists no file %q, and %d files are not listed; %s", r.Name, name, missing, adviceForMissingFiles)
	}
	return file, nil, fmt.Errorf("execution %s has no file %q", r.Name, name)
}

// FilesMissing counts the output files that are neither listed nor in Status.UnlistedFiles.
func (r *Result) FilesMissing() int64 {
	return max(r.Status.FilesOmitted-ptr.Deref(r.Status.UnlistedFiles, v1alpha1.OutputArchive{}).Count, 0)
}

// findUnlisted returns no content if the archive has no such file.
func (r *Result) findUnlisted(ctx context.Context, name string, offset int64) (file v1alpha1.OutputFile, _ io.ReadCloser, _ error) {
	files, err := r.openUnlisted(ctx, nil)
	if err != nil {
		return file, nil, err
	}
	for file, err = files.next(); err == nil && file.Name != name; {
		file, err = files.next()
	}
	if err == nil {
		err = checkOffset(offset, file.Size)
	}
	if err == nil {
		_, err = io.CopyN(io.Discard, files.archive, offset)
	}
	if err == nil {
		return file, files, nil
	}
	files.Close()
	if err == io.EOF { //nolint:errorlint // A broken connection wraps it.
		err = nil
	}
	return file, nil, err
}

func (r *Result) openListed(ctx context.Context, file v1alpha1.OutputFile, offset int64, progress *meter) (io.ReadCloser, error) {
	if file.Kept() {
		return openInline(file.Base64, offset)
	}
	return r.openStored(ctx, stored{file.URL, file.Size, file.SHA256}, offset, progress)
}

func (r *Result) openStored(ctx context.Context, content stored, offset int64, progress *meter) (io.ReadCloser, error) {
	if err := checkOffset(offset, content.size); err != nil {
		return nil, err
	}
	if offset == content.size {
		return openInline(nil, 0) // HTTP has no empty range.
	}
	return r.fetch(ctx, content, offset, progress)
}

func openInline(content []byte, offset int64) (io.ReadCloser, error) {
	if err := checkOffset(offset, int64(len(content))); err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(content[offset:])), nil
}

func checkOffset(offset, size int64) error {
	if offset < 0 || offset > size {
		return fmt.Errorf("the offset %d is not within the %d bytes that there are", offset, size)
	}
	return nil
}

func readAll(content io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(content)
	if err = errors.Join(err, content.Close()); err != nil {
		return nil, err
	}
	return data, nil
}
