package e2b

import (
	"context"
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// commandEvent is one message of a command's stream. Its Event has one entry: start, data, keepalive or end.
type commandEvent struct {
	Event map[string]any `json:"event"`
}

func eventOf(kind string, content any) *commandEvent {
	return &commandEvent{map[string]any{kind: content}}
}

type commandEnd struct {
	ExitCode int32  `json:"exitCode"`
	Exited   bool   `json:"exited"`
	Status   string `json:"status"`
	Error    string `json:"error,omitempty"`
}

// commandStream turns the states of an execution into events.
type commandStream struct {
	pid    uint32
	send   func(*commandEvent) error
	output *output

	// announced says that the start event has been sent. stopPings is set then.
	announced bool
	stopPings func()
}

func (a *API) newCommandStream(s sandbox, pid uint32, send func(*commandEvent) error) *commandStream {
	c := &commandStream{pid: pid, send: send}
	c.output = a.newOutput(s, c.writerFor(client.Stdout), c.writerFor(client.Stderr))
	return c
}

func (c *commandStream) see(ctx context.Context, r *client.Result) error {
	if c.announced {
		return c.output.advance(ctx, r)
	}
	if r.SafeToRetry() || (r.Status.Phase != v1alpha1.PhaseRunning && !r.Status.Finished()) {
		return nil
	}
	// The SDKs take the first event for this one, so no ping may come before it.
	if err := c.send(eventOf("start", map[string]uint32{"pid": c.pid})); err != nil {
		return err
	}
	c.announced = true
	c.send, c.stopPings = keptAlive(c.send, eventOf("keepalive", empty{}))
	return c.output.advance(ctx, r)
}

func (c *commandStream) writerFor(stream client.Stream) writerFunc {
	return func(data []byte) error { return c.send(eventOf("data", map[client.Stream][]byte{stream: data})) }
}

func (a *API) relayCommand(ctx context.Context, s sandbox, known *client.Result, stream *commandStream) error {
	result, err := s.follow(ctx, known, func(r *client.Result) error { return stream.see(ctx, r) })
	if stream.announced {
		stream.stopPings()
	}
	if err != nil {
		return err
	}
	a.history.add(ctx, s, result.Name)
	if status := &result.Status; result.SafeToRetry() || status.SessionEnded || status.Reason == v1alpha1.ReasonTimedOut {
		return failureOf(result)
	}
	return stream.send(eventOf("end", endOf(&result.Status)))
}

func endOf(status *v1alpha1.ToolExecutionStatus) commandEnd {
	code := ptr.Deref(status.ExitCode, -1)
	end := commandEnd{ExitCode: code, Exited: true, Status: fmt.Sprint("exit status ", code)}
	switch status.Reason {
	case v1alpha1.ReasonCompleted:
	case v1alpha1.ReasonNonZeroExit:
		// The message also names a guard that the command has met, such as the lack of a network.
		end.Error = end.Status + ": " + status.Message
	default:
		if end.Exited, end.Error = false, fmt.Sprintf("%s: %s", status.Reason, status.Message); code == 0 {
			end.ExitCode = -1 // The SDKs go by the code alone.
		}
	}
	return end
}
