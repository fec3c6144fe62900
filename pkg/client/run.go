package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// cleanupTimeout bounds what is done for a call after its context has ended.
const cleanupTimeout = 5 * time.Second

// Run creates an execution and returns its result. If ctx ends first, or no manager takes the execution up, it
// cancels it. Once the execution exists, an error comes with the last state seen, whose Name serves for Wait.
func (c *Client) Run(ctx context.Context, call Call) (*Result, error) {
	started, err := c.Start(ctx, call)
	if err != nil {
		return nil, err
	}
	var result *Result
	_, err = c.follow(ctx, started, func(latest *Result) { result = latest })
	cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if err != nil {
		return result, c.abandon(cleanup, started.Name, err)
	}
	if call.DeleteAfterReading {
		err = c.Delete(cleanup, result.Name)
	}
	return result, err
}

// abandon cancels an execution that nobody will wait for, and returns why.
func (c *Client) abandon(ctx context.Context, name string, why error) error {
	if errors.Is(why, ErrDeleted) {
		return why
	}
	if err := ignoreGone(c.Cancel(ctx, name)); err != nil {
		return fmt.Errorf("%w; execution %s could not be cancelled, and may still run: %w", why, name, err)
	}
	return why
}

// Start creates an execution, and returns it without waiting. The name is chosen before the first attempt, so a
// request that is repeated cannot run the call twice.
func (c *Client) Start(ctx context.Context, call Call) (*Result, error) {
	execution, err := call.execution(c.namespace)
	if err != nil {
		return nil, invalidCall{err}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	// A create that is broken off could land after the search for it, and run unseen. So it gets time to be answered.
	patient, giveUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer giveUp(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(cleanupTimeout, func() { giveUp(context.Cause(ctx)) }) })()

	created, inDoubt := &Result{}, false
	err = c.retry(ctx, func() error {
		err := c.rest.Post().Namespace(c.namespace).Resource(executions).Param("fieldValidation", metav1.FieldValidationStrict).
			Body(execution).Do(patient).Into(&created.ToolExecution)
		// client-go repeats some requests itself, so even the first answer can be about this call's own execution.
		inDoubt = inDoubt || mayHaveArrived(err) || apierrors.IsAlreadyExists(err)
		if err == nil || !inDoubt || transient(err) {
			return err
		}
		own, getErr := c.findOwn(patient, execution)
		if own != nil {
			created = own
			return nil
		}
		return cmp.Or(getErr, err)
	})
	if err == nil {
		return created, nil
	}
	if apierrors.IsInvalid(err) {
		return nil, invalidCall{err}
	}
	if inDoubt && !apierrors.IsAlreadyExists(err) {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		if own, getErr := c.findOwn(cleanup, execution); own != nil {
			err = c.abandon(cleanup, execution.Name, err)
		} else if getErr != nil {
			err = fmt.Errorf("%w; execution %s may have been created", err, execution.Name)
		}
	}
	return nil, err
}

// findOwn returns what an earlier request made of sent, or nil if there is nothing or only a namesake.
func (c *Client) findOwn(ctx context.Context, sent *v1alpha1.ToolExecution) (*Result, error) {
	existing, err := c.Get(ctx, sent.Name)
	if err != nil || existing.Annotations[attemptKey] != sent.Annotations[attemptKey] {
		return nil, ignoreGone(err)
	}
	return existing, nil
}

// Wait returns an execution once it has finished. Unlike Run, it leaves the execution alone if ctx ends.
func (c *Client) Wait(ctx context.Context, name string) (*Result, error) {
	return c.Follow(ctx, name, nil)
}

// Follow is Wait, and calls seen with each state on the way, the last included. While the tool runs, these hold
// the beginning of its output.
func (c *Client) Follow(ctx context.Context, name string, seen func(*Result)) (*Result, error) {
	var current *Result
	err := c.retry(ctx, func() (err error) {
		current, err = c.Get(ctx, name)
		return err
	})
	if err != nil {
		return nil, err
	}
	return c.follow(ctx, current, seen)
}

func (c *Client) follow(ctx context.Context, current *Result, seen func(*Result)) (*Result, error) {
	update := func(latest *Result) {
		if current = latest; seen != nil {
			seen(latest)
		}
	}
	update(current)
	// One deadline for all watches, so that dropped ones cannot put it off.
	managerDeadline := time.Now().Add(c.ManagerTimeout)
	for delay := firstDelay; !current.Status.Finished(); delay = min(2*delay, longestDelay) {
		err := c.watch(ctx, current, managerDeadline, update)
		if current.Status.Finished() {
			break
		}
		// After a dropped watch the version may be too old to go on from, so read the execution afresh.
		if !errors.Is(err, ErrDeleted) && !apierrors.IsForbidden(err) && sleep(ctx, delay) == nil {
			unanswered := !time.Now().Before(managerDeadline)
			var latest *Result
			switch latest, err = c.Get(ctx, current.Name); {
			case apierrors.IsNotFound(err) || (err == nil && latest.UID != current.UID):
				err = ErrDeleted
			case err == nil && unanswered && latest.Status.Phase == "":
				err = ErrNoManager
			case err == nil && latest.ResourceVersion != current.ResourceVersion:
				update(latest)
			case transient(err):
				err = nil
			}
		}
		if ctx.Err() != nil && !current.Status.Finished() {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return current, nil
}

// watch passes on changes until the execution has finished or the watch ends.
func (c *Client) watch(ctx context.Context, from *Result, managerDeadline time.Time, update func(*Result)) error {
	events, err := c.rest.Get().Namespace(c.namespace).Resource(executions).Param("watch", "true").
		Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", from.Name).String()).
		Param("resourceVersion", from.ResourceVersion).Param("timeoutSeconds", "300").Watch(ctx)
	if err != nil {
		return c.explain(err)
	}
	defer events.Stop()
	var silence <-chan time.Time
	if from.Status.Phase == "" {
		silence = time.After(time.Until(managerDeadline))
	}
	for {
		select {
		case <-silence:
			return ErrNoManager
		case <-ctx.Done():
			return ctx.Err()
		case event := <-events.ResultChan():
			execution, ok := event.Object.(*v1alpha1.ToolExecution)
			switch {
			case !ok:
				return nil
			case execution.UID != from.UID || (event.Type == watch.Deleted && !execution.Status.Finished()):
				return ErrDeleted
			case execution.Status.Phase != "":
				silence = nil
			}
			if update(&Result{*execution}); execution.Status.Finished() {
				return nil
			}
		}
	}
}
