package store

import (
	"context"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

const removalsAtOnce = 8

func (s *Store) delete(x *exchange, p permit.Permit) error {
	ctx, cancel := context.WithTimeout(x.request.Context(), storageTimeout)
	defer cancel()
	execution := keyOf(p).Execution
	if p.Prefix == "" {
		if err := s.cutUploads(ctx, execution); err != nil {
			return err
		}
	}
	if err := s.removeObjects(ctx, execution, p.Prefix); err != nil {
		return err
	}
	if p.Prefix == "" {
		if err := s.Storage.removeParts(ctx, execution); err != nil {
			return err
		}
	}
	x.WriteHeader(http.StatusNoContent)
	return nil
}

// cutUploads waits for them to end, since one may be past cutting, and its object must be removed with the rest.
func (s *Store) cutUploads(ctx context.Context, execution permit.Execution) error {
	uploads := s.ledger.uploads(execution)
	for _, u := range uploads {
		u.cut(errDeleted)
	}
	for _, u := range uploads {
		select {
		case <-u.ended:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *Store) removeObjects(ctx context.Context, execution permit.Execution, prefix string) error {
	sizes, err := s.ledger.recount(ctx, s.Storage, scope(execution))
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(removalsAtOnce)
	for k := range sizes {
		if strings.HasPrefix(k.name, prefix) {
			group.Go(func() error {
				err := s.Storage.remove(ctx, k)
				if err == nil {
					s.ledger.removed(k)
				}
				return err
			})
		}
	}
	return group.Wait()
}
