package conversation

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// DefaultIdle lets a person read an answer and reply, and soon frees the Pod of a handle that a model has forgotten.
const DefaultIdle = 15 * time.Minute

// Handles keeps a model's state with no memory of its own, so that any process can serve any call. An answer gives the
// handle of its session, and the next call passes that on.
type Handles struct {
	Client *client.Client
	// FreshPods and the TTL are as in Options.
	FreshPods    bool
	TTL          time.Duration
	ExpireAtOnce bool
	// Idle is how long a session lasts with no call. Default: DefaultIdle.
	Idle time.Duration
}

// Turn is what a call says of its session.
type Turn struct {
	// Handle is from an earlier Outcome. Without one, the call gets a new session.
	Handle string
	// End closes the session after the call.
	End bool
	// NothingToRun is for a call that only ends its session. Its Outcome has no Result.
	NothingToRun bool
}

// Describe says what stays between a Tool's calls, for its description. It is empty for a Function.
func (h Handles) Describe(tool *v1alpha1.Tool) string {
	return description(tool, h.KeepsState(tool), callsWithHandle)
}

// KeepsState says whether a Tool's answers give handles.
func (h Handles) KeepsState(tool *v1alpha1.Tool) bool {
	return tool.Spec.Sessions != nil && !h.FreshPods
}

// Run makes a call in the session that the turn names. If that has ended, the call runs in a new one, unless it may have
// run already. A session that the call opens gets the call's labels.
func (h Handles) Run(ctx context.Context, tool *v1alpha1.Tool, call client.Call, turn Turn) (Outcome, error) {
	if turn.Handle == "" {
		return h.runAnew(ctx, tool, call, turn, nil)
	}
	found, err := findSession(ctx, h.Client, tool.Name, turn.Handle)
	if err != nil {
		return Outcome{}, err
	}
	session := h.Client.SessionOf(found)
	switch {
	case turn.NothingToRun:
		return Outcome{Notice: closedNotice}, session.Close(ctx)
	case found.Status.Finished():
		return h.runAnew(ctx, tool, call, turn, &loss{string(found.Status.Reason)})
	case found.Spec.Close:
		return h.runAnew(ctx, tool, call, turn, &loss{string(v1alpha1.ReasonClosed)})
	case !h.KeepsState(tool) || found.Annotations[toolUIDAnnotation] != string(tool.UID):
		closeOrLeaveIdle(ctx, session)
		return h.runAnew(ctx, tool, call, turn, &loss{toolChanged})
	}

	outcome, err := h.runWatchingKernel(ctx, tool, session, call)
	if ended, ok := errors.AsType[*client.SessionEndedError](err); ok {
		return h.runAnew(ctx, tool, call, turn, &loss{string(ended.Reason)})
	}
	if err != nil {
		return Outcome{}, err
	}
	switch status := &outcome.Result.Status; {
	case status.SessionEnded && outcome.Result.SafeToRetry():
		return h.runAnew(ctx, tool, call, turn, &loss{string(whyEnded(ctx, session, status.Reason))})
	case status.SessionEnded:
		return outcome, nil
	case turn.End && !outcome.Result.SafeToRetry():
		closeOrLeaveIdle(ctx, session)
		outcome.Notice = joinSentences(outcome.Notice, closedNotice)
		return outcome, nil
	}
	return outcome.withHandle(turn.Handle), nil
}

// runAnew makes a call that has no state to go on from. lost is nil if the model expects none.
func (h Handles) runAnew(ctx context.Context, tool *v1alpha1.Tool, call client.Call, turn Turn, lost *loss) (Outcome, error) {
	if !h.KeepsState(tool) || turn.End {
		return runInFreshPod(ctx, h.Client, call, lost, errNotWanted)
	}
	session, err := h.open(ctx, tool, call.Labels)
	if unavailable, ok := errors.AsType[unavailableError](err); ok {
		return runInFreshPod(ctx, h.Client, call, lost, unavailable)
	}
	if ended, ok := errors.AsType[*client.SessionEndedError](err); ok {
		return Outcome{Result: neverStarted(ended)}, nil
	}
	if err != nil {
		return Outcome{}, err
	}

	result, err := session.Run(ctx, call)
	if err != nil || result.SafeToRetry() || result.Status.Reason == v1alpha1.ReasonCancelled {
		closeOrLeaveIdle(ctx, session) // Nobody will get its handle.
		return Outcome{Result: result}, err
	}
	outcome := Outcome{Result: result}
	if lost != nil {
		outcome.Notice = newSessionNotice(lost)
	}
	if result.Status.SessionEnded {
		return outcome, nil
	}
	return outcome.withHandle(handleOf(session.Opened())), nil
}

// open returns a session with the longest life that its Tool and the policies allow, since no process stays to renew it.
func (h Handles) open(ctx context.Context, tool *v1alpha1.Tool, labels map[string]string) (*client.Session, error) {
	options := client.SessionOptions{
		Tool: tool.Name, Idle: min(cmp.Or(h.Idle, DefaultIdle), longestSession), QueueTimeout: queueTimeout,
		TTL: h.TTL, ExpireAtOnce: h.ExpireAtOnce,
		Labels: map[string]string{Label: openedForHandle}, Annotations: map[string]string{toolUIDAnnotation: string(tool.UID)},
	}
	maps.Copy(options.Labels, labels)
	session, err := h.Client.OpenSession(ctx, options)
	if err != nil {
		return nil, asUnavailable(err)
	}
	// A new session that asks for more than a policy allows is refused, whereas an open one gets the maximum.
	if longest := maxLifetime(tool); longest > defaultMaxLifetimeSeconds*time.Second {
		if err := session.SetLifetime(ctx, longest); err != nil {
			closeOrLeaveIdle(ctx, session)
			return nil, err
		}
	}
	return session, nil
}

// withHandle gives the handle in every answer, so that it outlasts a model's earlier context.
func (o Outcome) withHandle(handle string) Outcome {
	o.Handle, o.Notice = handle, joinSentences(o.Notice, handleNotice(handle))
	return o
}

// closeOrLeaveIdle drops its error, since a session that could not be closed ends once it is idle.
func closeOrLeaveIdle(ctx context.Context, session *client.Session) { _ = session.Close(ctx) }
