package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// cleanupTimeout bounds what is done for a call or a session after its context has ended.
const cleanupTimeout = 5 * time.Second

func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
}

// outlasting returns a context that ends cleanupTimeout after ctx does.
func outlasting(ctx context.Context) (_ context.Context, release func()) {
	patient, giveUp := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(cleanupTimeout, func() { giveUp(context.Cause(ctx)) }) })
	return patient, func() {
		stop()
		giveUp(nil)
	}
}

// create makes a stamped object at most once. After an error there is none at work, unless the error says so.
func (k kind[T]) create(ctx context.Context, c *Client, sent T) (T, error) {
	var none T
	if ctx.Err() != nil {
		return none, context.Cause(ctx)
	}
	// A create that is broken off could land after the search for it, and run unseen. So it gets time to be answered.
	patient, release := outlasting(ctx)
	defer release()

	created, inDoubt := k.empty(), false
	post := func() error {
		err := c.rest.Post().Namespace(c.namespace).Resource(k.resource).Param("fieldValidation", metav1.FieldValidationStrict).
			Body(sent).Do(patient).Into(created)
		// client-go repeats some requests itself, so even the first answer can be about this very object.
		inDoubt = inDoubt || mayHaveArrived(err) || apierrors.IsAlreadyExists(err)
		return err
	}
	send := c.withCaller(ctx, sent, post)
	err := c.retry(ctx, func() error {
		err := send()
		if err == nil || !inDoubt || transient(err) {
			return err
		}
		own, found, getErr := k.findOwn(patient, c, sent)
		if found {
			created = own
			return nil
		}
		return cmp.Or(getErr, err)
	})
	if err == nil {
		return created, nil
	}
	if apierrors.IsInvalid(err) {
		return none, invalidCall{err}
	}
	if inDoubt && !apierrors.IsAlreadyExists(err) {
		cleanup, cancel := cleanupContext(ctx)
		defer cancel()
		if own, found, getErr := k.findOwn(cleanup, c, sent); found {
			err = k.abandon(cleanup, c, own, err)
		} else if getErr != nil {
			err = unstoppedError{fmt.Errorf("%w; %s %s may have been created", err, k.noun, sent.GetName())}
		}
	}
	return none, err
}

// findOwn returns what an earlier request made of sent. A namesake is not found.
func (k kind[T]) findOwn(ctx context.Context, c *Client, sent T) (_ T, found bool, _ error) {
	existing, err := k.get(ctx, c, sent.GetName())
	return existing, err == nil && existing.GetAnnotations()[attemptKey] == sent.GetAnnotations()[attemptKey], ignoreGone(err)
}

// unstoppedError says that an object which nobody waits for may still be at work.
type unstoppedError struct{ error }

func (e unstoppedError) Unwrap() error { return e.error }

// abandon stops an object that nobody will wait for, and returns why.
func (k kind[T]) abandon(ctx context.Context, c *Client, unwanted T, why error) error {
	if errors.Is(why, ErrDeleted) {
		return why
	}
	if err := ignoreGone(k.stop(c, ctx, unwanted)); err != nil {
		return unstoppedError{fmt.Errorf("%w; %s %s %s: %w", why, k.noun, unwanted.GetName(), k.unstopped, err)}
	}
	return why
}
