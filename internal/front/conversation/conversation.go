package conversation

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// Label marks the sessions of a Conversation as "true", and those of Handles as "handle".
const Label = "toolcell.dev/conversation"

// DefaultLease outlasts a restart of the API server, or a short loss of the network.
const DefaultLease = 5 * time.Minute

// Options adjust a Conversation.
type Options struct {
	// FreshPods gives every call a Pod of its own, even if its Tool has sessions.
	FreshPods bool
	// Lease is how long a session outlives a process that could not close it. Default: DefaultLease.
	Lease time.Duration
	// TTL and ExpireAtOnce say how long an ended session is kept, as in a client.Call.
	TTL          time.Duration
	ExpireAtOnce bool
	// Changed, if set, is called when Describe would say something else of the same Tool.
	Changed func()
}

// Conversation is the state of one model's calls. It is safe for concurrent use.
type Conversation struct {
	client  *client.Client
	options Options
	// alive ends at Close. It bounds what goes on between calls, which background counts.
	alive      context.Context
	end        context.CancelCauseFunc
	background sync.WaitGroup

	mu sync.Mutex
	// threads are by the name of their Tool.
	threads  map[string]*thread
	closeErr error
}

var errClosed = errors.New("the conversation has ended")

// New returns a Conversation, which must be closed. It opens no session before a call needs one.
func New(c *client.Client, options Options) *Conversation {
	if options.Lease == 0 {
		options.Lease = DefaultLease
	}
	alive, end := context.WithCancelCause(context.Background())
	return &Conversation{client: c, options: options, alive: alive, end: end, threads: map[string]*thread{}}
}

// Outcome is a call's result, and what the model must know beside it.
type Outcome struct {
	Result *client.Result
	// Notice says that state was lost before the call, or that the call's own will not be kept. The result's view tells
	// what was lost during it.
	Notice string
	// Handle names the session for the next call. Only Handles sets it, and only while the session is open.
	Handle string
}

// Run makes a call of a Tool, in the Tool's session if it can have one. A call that finds the session ended is sent once
// more, to a new one. A call that may have run never is.
func (c *Conversation) Run(ctx context.Context, tool *v1alpha1.Tool, call client.Call) (Outcome, error) {
	for resent := false; ; resent = true {
		held, err := c.acquire(ctx, tool)
		if unavailable, ok := errors.AsType[unavailableError](err); ok {
			return c.runFresh(ctx, tool, call, unavailable)
		}
		if ended, ok := errors.AsType[*client.SessionEndedError](err); ok {
			return Outcome{Result: neverStarted(ended)}, nil
		}
		if err != nil {
			return Outcome{}, err
		}
		outcome, err := c.runIn(ctx, held, call)
		if err != nil || resent || !outcome.Result.Status.SessionEnded || !outcome.Result.SafeToRetry() {
			return outcome, err
		}
	}
}

func (c *Conversation) runFresh(ctx context.Context, tool *v1alpha1.Tool, call client.Call, why unavailableError) (Outcome, error) {
	thread := c.thread(tool)
	lost := thread.untoldLoss()
	outcome, err := runInFreshPod(ctx, c.client, call, lost, why)
	if err == nil && !outcome.Result.SafeToRetry() {
		thread.told(lost)
	}
	return outcome, err
}

// runInFreshPod tells of a loss only if the call ran. The first call that does run is the one that meets what is missing.
func runInFreshPod(ctx context.Context, c *client.Client, call client.Call, lost *loss, why unavailableError) (Outcome, error) {
	result, err := c.Run(ctx, call)
	if err != nil {
		return Outcome{}, err
	}
	if result.SafeToRetry() {
		return Outcome{Result: result}, nil
	}
	return Outcome{Result: result, Notice: freshPodNotice(lost, why)}, nil
}

// neverStarted stands for the result of a call whose session could not start.
func neverStarted(ended *client.SessionEndedError) *client.Result {
	var result client.Result
	result.Status = v1alpha1.ToolExecutionStatus{Phase: v1alpha1.PhaseFailed, Reason: ended.Reason, Message: ended.Message}
	return &result
}

// Describe says what stays between a Tool's calls, for its description. It is empty for a Function.
func (c *Conversation) Describe(tool *v1alpha1.Tool) string {
	return description(tool, c.wantsSession(tool) && !c.thread(tool).isRefused(), allCalls)
}

func (c *Conversation) wantsSession(tool *v1alpha1.Tool) bool {
	return tool.Spec.Sessions != nil && !c.options.FreshPods
}

func (c *Conversation) thread(tool *v1alpha1.Tool) *thread {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.threads[tool.Name] == nil {
		c.threads[tool.Name] = &thread{}
	}
	return c.threads[tool.Name]
}

// Retain takes the namespace's Tools, and closes the session of any that is gone, was replaced, or has sessions no more.
func (c *Conversation) Retain(tools []v1alpha1.Tool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, thread := range c.threads {
		held := thread.held()
		if held != nil && !slices.ContainsFunc(tools, func(t v1alpha1.Tool) bool { return t.UID == held.toolUID && c.wantsSession(&t) }) {
			held.drop(toolChanged)
		}
	}
}

// Close closes every session. Its error names those that are left to end with their lease.
func (c *Conversation) Close() error {
	c.mu.Lock()
	c.end(errClosed)
	c.mu.Unlock()
	c.background.Wait()
	return c.closeErr
}

// goBackground starts work that Close waits for, unless that has been called.
func (c *Conversation) goBackground(work func()) (started bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.alive.Err() != nil {
		return false
	}
	c.background.Go(work)
	return true
}
