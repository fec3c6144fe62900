package client

import (
	"context"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// Run creates an execution and returns its result. If ctx ends first, or no manager takes the execution up, it
// cancels it. Once the execution exists, an error comes with the last state seen, whose Name serves for Wait.
func (c *Client) Run(ctx context.Context, call Call) (*Result, error) {
	started, err := c.Start(ctx, call)
	if err != nil {
		return started, err
	}
	result, err := c.follow(ctx, &started.ToolExecution, nil)
	cleanup, cancel := cleanupContext(ctx)
	defer cancel()
	if err != nil {
		return result, executionKind.abandon(cleanup, c, &started.ToolExecution, err)
	}
	if call.DeleteAfterReading && !result.HasStoredOutput() {
		err = c.Delete(cleanup, result.Name)
	}
	return result, err
}

// Start creates an execution, and returns it once its uploads are done or it has finished without them. The name is
// chosen before the first attempt, so a request that is repeated cannot run the call twice.
//
// If an upload fails for good, or ctx ends during one, Start cancels the execution, and returns it beside the error.
func (c *Client) Start(ctx context.Context, call Call) (*Result, error) {
	execution, err := call.execution(c.namespace)
	if err != nil {
		return nil, invalidCall{err}
	}
	var packed spool
	defer packed.discard()
	uploads, err := call.attachFiles(ctx, &execution.Spec.Call, &packed)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, invalidCall{err}
	}
	created, err := executionKind.create(ctx, c, execution)
	if err != nil {
		return nil, err
	}
	if len(uploads) > 0 {
		created, err = c.deliver(ctx, created, uploads)
	}
	if err != nil {
		cleanup, cancel := cleanupContext(ctx)
		defer cancel()
		err = executionKind.abandon(cleanup, c, created, err)
	}
	return c.Result(created), err
}

// Wait returns an execution once it has finished. Unlike Run, it leaves the execution alone if ctx ends.
func (c *Client) Wait(ctx context.Context, name string) (*Result, error) {
	return c.Follow(ctx, name, nil)
}

// Follow is Wait, and calls seen with each state on the way, the last included. While the tool runs, these hold
// the beginning of its output and the most recent part. A Cursor picks out what is new.
func (c *Client) Follow(ctx context.Context, name string, seen func(*Result)) (*Result, error) {
	current, err := executionKind.getPatiently(ctx, c, name)
	if err != nil {
		return nil, err
	}
	return c.FollowFrom(ctx, c.Result(current), seen)
}

// FollowFrom is Follow from a state that is known, such as the one that Start returned. That saves a request.
func (c *Client) FollowFrom(ctx context.Context, known *Result, seen func(*Result)) (*Result, error) {
	result, err := c.follow(ctx, &known.ToolExecution, seen)
	if err != nil {
		return nil, err
	}
	return result, nil
}

// follow returns the last state seen, beside any error.
func (c *Client) follow(ctx context.Context, current *v1alpha1.ToolExecution, seen func(*Result)) (*Result, error) {
	finished := func(e *v1alpha1.ToolExecution) bool { return e.Status.Finished() }
	last, err := executionKind.follow(ctx, c, current, finished, func(e *v1alpha1.ToolExecution) {
		if seen != nil {
			seen(c.Result(e))
		}
	})
	return c.Result(last), err
}
