package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// live prints an execution's output as its status grows, each byte once.
type live struct {
	app *app
	// progressOnly leaves the streams out, for a result that is printed as an object.
	progressOnly   bool
	stdout, stderr stream
	waitsFor       string
}

// stream is how far one of the tool's streams has been printed.
type stream struct {
	to       *output
	position int64 // in all that the tool wrote
	cutAt    int64
	leftOut  int64
}

func (a *app) newLive() *live {
	return &live{app: a, stdout: stream{to: a.out}, stderr: stream{to: a.errOut}}
}

var errReaderGone = errors.New("stdout is a closed pipe: its reader has gone")

// followWhileRead is follow, and also ends when the reader of stdout goes while there is nothing to write.
func (l *live) followWhileRead(ctx context.Context, c *client.Client, name string) (*client.Result, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stopWatching, err := watchReader(l.app.out.to, func() { stop(errReaderGone) })
	if err != nil {
		return nil, fmt.Errorf("watching stdout: %w", err)
	}
	defer stopWatching()
	result, err := l.follow(ctx, c, name)
	if err != nil && errors.Is(context.Cause(ctx), errReaderGone) {
		return nil, errReaderGone
	}
	return result, err
}

// follow prints an execution until it has finished, or its output cannot be written.
func (l *live) follow(ctx context.Context, c *client.Client, name string) (*client.Result, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var unwritten error
	result, err := c.Follow(ctx, name, func(r *client.Result) {
		if err := l.show(r); err != nil {
			unwritten = err
			stop(err)
		}
	})
	if unwritten != nil {
		return nil, unwritten
	}
	return result, err
}

func (l *live) show(r *client.Result) error {
	s := &r.Status
	if s.Phase == v1alpha1.PhasePending && l.app.errOut.terminal && l.waitsFor != outcome(s) {
		l.waitsFor = outcome(s)
		l.app.say("%s: %s", r.Name, l.waitsFor)
	}
	if l.progressOnly {
		return nil
	}
	if err := l.stdout.advance(s.ExactStdout(), s.StdoutTruncated, s.StdoutHeadBytes, s.StdoutBytes); err != nil {
		return err
	}
	if err := l.stderr.advance(s.ExactStderr(), s.StderrTruncated, s.StderrHeadBytes, s.StderrBytes); err != nil {
		return err
	}
	if s.Finished() {
		if err := printDisplays(l.app.out, s.Displays); err != nil {
			return fmt.Errorf("printing the cell's displays: %w", err)
		}
		l.app.reportCutDisplays(r)
		l.reportCut(r, "stdout", l.stdout)
		l.reportCut(r, "stderr", l.stderr)
	}
	return nil
}

func (l *live) reportCut(r *client.Result, name string, s stream) {
	if s.leftOut > 0 {
		l.app.say("%s was cut: %d bytes are left out after the first %d; %s", name, s.leftOut, s.cutAt, r.AdviceForStreams())
	}
}

// advance prints what is new in the kept bytes of a stream.
func (s *stream) advance(kept []byte, truncated *bool, headBytes int64, total *int64) error {
	if truncated == nil || !*truncated || total == nil {
		return s.print(kept, 0)
	}
	headBytes = min(max(headBytes, 0), int64(len(kept)))
	if err := s.print(kept[:headBytes], 0); err != nil {
		return err
	}
	tail := kept[headBytes:]
	start := *total - int64(len(tail))
	if start > s.position {
		s.cutAt, s.leftOut, s.position = s.position, start-s.position, start
	}
	return s.print(tail, start)
}

// print writes the unprinted part of a piece that begins at start, which is not beyond the position.
func (s *stream) print(piece []byte, start int64) error {
	fresh := piece[min(s.position-start, int64(len(piece))):]
	s.position += int64(len(fresh))
	if _, err := s.to.Write(fresh); err != nil {
		return fmt.Errorf("printing the tool's output: %w", err)
	}
	return nil
}

func outcome(s *v1alpha1.ToolExecutionStatus) string {
	if s.Message == "" {
		return string(s.Reason)
	}
	return fmt.Sprintf("%s: %s", s.Reason, s.Message)
}
