package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"net/http"
	"strings"
)

// stored is content in the store, as a status describes it. A stream has no hash.
type stored struct {
	url    string
	size   int64
	sha256 string
}

// download reads stored content, and resumes after a break. It ends with io.EOF only if the content was as described.
type download struct {
	stored
	ctx      context.Context
	store    *store
	retries  *retries
	progress *meter
	// whenGone explains ErrFileGone.
	whenGone string

	offset int64
	// hash is nil if there is none to compare, or the beginning is not read.
	hash hash.Hash
	// attempt and body are those of the request that is open, if any.
	attempt *attempt
	body    io.ReadCloser
	err     error
}

// fetch begins a download at an offset below the size. With a nil meter it has a Progress of its own.
func (r *Result) fetch(ctx context.Context, content stored, offset int64, progress *meter) (io.ReadCloser, error) {
	c, err := r.origin()
	if err != nil {
		return nil, err
	}
	if progress == nil {
		progress = newMeter(ctx, Progress{Total: content.size - offset})
	}
	d := &download{stored: content, ctx: ctx, store: c.store, retries: c.newRetries(), progress: progress, offset: offset}
	if d.whenGone = "a stored file lasts only as long as its execution and the store's volume"; r.ExpiresAtOnce() {
		d.whenGone = "the call asked to expire at once, so give it a TTL that leaves time to fetch its output"
	}
	if offset == 0 && content.sha256 != "" {
		d.hash = sha256.New()
	}
	if err := d.connect(); err != nil {
		return nil, err
	}
	return d, nil
}

// connect repeats the request until one is answered with the content from the offset on.
func (d *download) connect() error {
	for {
		err := d.request()
		if err == nil {
			return nil
		}
		d.disconnect()
		if errors.Is(err, ErrFileGone) {
			return fmt.Errorf("%w; %s", ErrFileGone, d.whenGone)
		}
		if err := d.retries.wait(d.ctx, d.offset, err); err != nil {
			return err
		}
	}
}

func (d *download) request() error {
	d.attempt = d.store.newAttempt(d.ctx)
	defer d.attempt.pause()
	request, err := d.store.request(d.attempt.ctx, http.MethodGet, d.url, nil)
	if err != nil {
		return err
	}
	if d.offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", d.offset))
	}
	response, err := d.store.do(request)
	if err != nil {
		return err
	}
	d.body = response.Body
	switch {
	case d.offset > 0 && !strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", d.offset)):
		return finalError{fmt.Errorf("the server did not resume at byte %d; let proxies on the way pass the Range header", d.offset)}
	case response.ContentLength >= 0 && response.ContentLength != d.size-d.offset:
		return finalError{d.errWrongSize()}
	}
	return nil
}

func (d *download) Read(into []byte) (n int, _ error) {
	for n == 0 && d.err == nil && len(into) > 0 {
		n, d.err = d.read(into)
	}
	return n, d.err
}

func (d *download) read(into []byte) (int, error) {
	if d.body == nil {
		return 0, d.connect()
	}
	// The time between two reads is the caller's, and no stall.
	d.attempt.expectBytes()
	n, err := d.body.Read(into)
	d.attempt.pause()
	if int64(n) > d.size-d.offset {
		return 0, d.errWrongSize()
	}
	d.offset += int64(n)
	d.progress.add(int64(n))
	if d.hash != nil {
		d.hash.Write(into[:n])
	}
	if err == nil {
		return n, nil
	}
	d.disconnect()
	switch {
	case d.offset < d.size && errors.Is(err, io.EOF):
		return n, d.retries.wait(d.ctx, d.offset, io.ErrUnexpectedEOF)
	case d.offset < d.size:
		return n, d.retries.wait(d.ctx, d.offset, err)
	case d.hash != nil && hex.EncodeToString(d.hash.Sum(nil)) != d.sha256:
		return 0, errors.New("what the store sent does not have the SHA-256 that the execution states")
	}
	return n, io.EOF
}

func (d *download) errWrongSize() error {
	return fmt.Errorf("what the store sent does not have the %d bytes that the execution states", d.size)
}

func (d *download) disconnect() {
	if d.body != nil {
		d.body.Close()
	}
	d.attempt.end()
	d.body = nil
}

func (d *download) Close() error {
	d.disconnect()
	d.err = fs.ErrClosed
	return nil
}
