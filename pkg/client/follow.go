package client

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
)

// follower passes on the states of one object, until one is final.
type follower[T object] struct {
	kind[T]
	client  *Client
	current T
	final   func(T) bool
	seen    func(T)
}

// follow calls seen with current and each later state, and returns the first that is final.
func (k kind[T]) follow(ctx context.Context, c *Client, current T, final func(T) bool, seen func(T)) (T, error) {
	f := follower[T]{kind: k, client: c, final: final, seen: seen}
	f.update(current)
	err := f.await(ctx)
	return f.current, err
}

func (f *follower[T]) update(latest T) {
	f.current = latest
	f.seen(latest)
}

func (f *follower[T]) await(ctx context.Context) error {
	// One deadline for all watches, so that dropped ones cannot put it off.
	managerDeadline := time.Now().Add(f.client.ManagerTimeout)
	for delay := firstDelay; !f.final(f.current); delay = min(2*delay, longestDelay) {
		err := f.watch(ctx, managerDeadline)
		if f.final(f.current) {
			break
		}
		// After a dropped watch the version may be too old to go on from, so read the object afresh.
		if !errors.Is(err, ErrDeleted) && !apierrors.IsForbidden(err) && sleep(ctx, delay) == nil {
			err = f.reread(ctx, managerDeadline)
		}
		if ctx.Err() != nil && !f.final(f.current) {
			return context.Cause(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *follower[T]) reread(ctx context.Context, managerDeadline time.Time) error {
	unanswered := !time.Now().Before(managerDeadline)
	latest, err := f.get(ctx, f.client, f.current.GetName())
	switch {
	case apierrors.IsNotFound(err) || (err == nil && latest.GetUID() != f.current.GetUID()):
		return ErrDeleted
	case err == nil && unanswered && !f.takenUp(latest):
		return ErrNoManager
	case err == nil && latest.GetResourceVersion() != f.current.GetResourceVersion():
		f.update(latest)
	case transient(err):
		return nil
	}
	return err
}

// watch passes on changes until one is final or the watch ends.
func (f *follower[T]) watch(ctx context.Context, managerDeadline time.Time) error {
	c, from := f.client, f.current
	events, err := c.rest.Get().Namespace(c.namespace).Resource(f.resource).Param("watch", "true").
		Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", from.GetName()).String()).
		Param("resourceVersion", from.GetResourceVersion()).Param("timeoutSeconds", "300").Watch(ctx)
	if err != nil {
		return c.explain(err)
	}
	defer events.Stop()
	var silence <-chan time.Time
	if !f.takenUp(from) {
		silence = time.After(time.Until(managerDeadline))
	}
	for {
		select {
		case <-silence:
			return ErrNoManager
		case <-ctx.Done():
			return ctx.Err()
		case event := <-events.ResultChan():
			latest, ok := event.Object.(T)
			switch {
			case !ok:
				return nil
			case latest.GetUID() != from.GetUID() || (event.Type == watch.Deleted && !f.final(latest)):
				return ErrDeleted
			case f.takenUp(latest):
				silence = nil
			}
			if f.update(latest); f.final(latest) {
				return nil
			}
		}
	}
}
