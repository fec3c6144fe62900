package store

import (
	"context"
	"errors"
	"time"
)

// storageTimeout bounds a listing or a deletion.
const storageTimeout = time.Minute

// listing is one that is under way. What it says of an object that changed meanwhile is not believed.
type listing struct{ outdated map[key]bool }

func (l *ledger) outdateListings(k key) {
	for listing := range l.listings {
		listing.outdated[k] = true
	}
}

// recount lists a part of the storage, and brings the ledger in line with it.
func (l *ledger) recount(ctx context.Context, storage Storage, s scope) (map[key]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, storageTimeout)
	defer cancel()
	current := &listing{outdated: map[key]bool{}}
	l.mu.Lock()
	l.listings[current] = true
	l.mu.Unlock()

	sizes, err := storage.list(ctx, s)

	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.listings, current)
	if err != nil {
		return nil, err
	}
	for k, size := range sizes {
		// An upload that has just been written would count twice. It reports itself.
		if !current.outdated[k] && len(l.get(k).uploads) == 0 {
			l.set(k, object{stored: true, size: size})
		}
	}
	for execution, a := range l.executions {
		if !s.has(execution) {
			continue
		}
		for name, o := range a.objects {
			k := key{execution, name}
			if _, listed := sizes[k]; !listed && !current.outdated[k] {
				l.set(k, object{uploads: o.uploads})
			}
		}
	}
	return sizes, nil
}

// withRoom repeats a check that found no room after a recount, since another replica may have deleted something.
func (s *Store) withRoom(ctx context.Context, check func() error) error {
	err := check()
	full, ok := errors.AsType[noRoom](err)
	if !ok || !s.Storage.shared() {
		return err
	}
	// Refusals come in bursts, which share a listing. So it must outlive the request that began it.
	_, err, _ = s.recounts.Do(full.counted.prefix(), func() (any, error) {
		return s.ledger.recount(context.WithoutCancel(ctx), s.Storage, full.counted)
	})
	if err != nil {
		return err
	}
	return check()
}

// Tend clears up after replicas that died, and counts what the others have stored, each minute until ctx ends.
func (s *Store) Tend(ctx context.Context) {
	for s.Storage.shared() {
		if err := s.tend(ctx); err != nil && ctx.Err() == nil {
			s.Log.Error("tending the bucket failed", "error", err)
		}
		select {
		case <-time.After(time.Minute):
		case <-ctx.Done():
			return
		}
	}
}

func (s *Store) tend(ctx context.Context) error {
	_, err := s.ledger.recount(ctx, s.Storage, scope{})
	ctx, cancel := context.WithTimeout(ctx, storageTimeout)
	defer cancel()
	return errors.Join(err, s.Storage.removeAbandoned(ctx))
}
