package store

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/toolcell/toolcell/internal/protocol/declared"
	"github.com/toolcell/toolcell/internal/protocol/permit"
)

func (s *Store) put(x *exchange, p permit.Permit) error {
	if length := x.request.ContentLength; p.Size < 0 || length >= 0 && length != p.Size {
		return wrongContent(declared.WrongSize(length, p.Size))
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
	content := declared.NewContent(p.Size, p.SHA256, func(buffer []byte) (int, error) {
		n, err := x.read(ctx, buffer)
		progress()
		s.metrics.received.Add(float64(n))
		if err != nil && !errors.Is(err, io.EOF) {
			return n, errStalled
		}
		return n, err
	})
	err := s.Storage.write(ctx, keyOf(p), p.Size, content)
	if mismatch, ok := errors.AsType[declared.Mismatch](content.Failure()); ok {
		return wrongContent(mismatch)
	}
	return cmp.Or(content.Failure(), err)
}

func wrongContent(mismatch declared.Mismatch) *permit.Refusal {
	return refusef(permit.WrongContent, "%v; send the file whose size and sha256 the call names", mismatch)
}
