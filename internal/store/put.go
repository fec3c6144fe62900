package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"net/http"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

func (s *Store) put(x *exchange, p permit.Permit) error {
	if length := x.request.ContentLength; p.Size < 0 || length >= 0 && length != p.Size {
		return wrongSize(length, p)
	}
	ctx, cut := context.WithCancelCause(x.request.Context())
	defer cut(nil)
	k, u := keyOf(p), &upload{size: p.Size, cut: cut, ended: make(chan struct{})}
	if err := s.withRoom(ctx, func() error { return s.ledger.begin(k, u, p.Quota) }); err != nil {
		return err
	}
	err := s.receive(ctx, x, p)
	s.ledger.end(k, u, err == nil)
	switch {
	case errors.Is(context.Cause(ctx), errDeleted):
		return errDeleted
	case err != nil:
		return err
	}
	x.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *Store) receive(ctx context.Context, x *exchange, p permit.Permit) error {
	ctx, progress, stop := whileMoving(ctx)
	defer stop()
	defer x.interruptReadsAfter(ctx)()
	content := &checkedContent{permit: p, hash: sha256.New(), read: func(buffer []byte) (int, error) {
		n, err := x.read(ctx, buffer)
		progress()
		s.metrics.received.Add(float64(n))
		return n, err
	}}
	err := s.Storage.write(ctx, keyOf(p), p.Size, content)
	if err != nil && content.refusal != nil {
		return content.refusal
	}
	return err
}

// checkedContent ends with io.EOF only if it was what the permit names.
type checkedContent struct {
	permit  permit.Permit
	read    func([]byte) (int, error)
	hash    hash.Hash
	size    int64
	refusal *permit.Refusal
}

func (c *checkedContent) Read(buffer []byte) (int, error) {
	if c.refusal != nil {
		return 0, c.refusal
	}
	n, err := c.read(buffer)
	c.hash.Write(buffer[:n])
	c.size += int64(n)
	if c.refusal = c.check(err); c.refusal != nil {
		return 0, c.refusal
	}
	return n, err
}

func (c *checkedContent) check(readErr error) *permit.Refusal {
	switch {
	case c.size > c.permit.Size:
		return refusef(permit.WrongContent, "the content is longer than the %d bytes that were declared; send the file whose size and sha256 the call names", c.permit.Size)
	case readErr == nil:
		return nil
	case !errors.Is(readErr, io.EOF):
		return errStalled
	case c.size != c.permit.Size:
		return wrongSize(c.size, c.permit)
	}
	if sum := hex.EncodeToString(c.hash.Sum(nil)); sum != c.permit.SHA256 {
		return refusef(permit.WrongContent, "the content's sha256 is %s, and %s was declared; send the file whose size and sha256 the call names", sum, c.permit.SHA256)
	}
	return nil
}

func wrongSize(size int64, p permit.Permit) *permit.Refusal {
	return refusef(permit.WrongContent, "the content has %d bytes, and %d were declared; send the file whose size and sha256 the call names", size, p.Size)
}
