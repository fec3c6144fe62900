package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// live prints an execution's output as its status grows, each byte once.
type live struct {
	app *app
	// progressOnly leaves the streams out, for a result that is printed as an object.
	progressOnly bool
	// deletedAfterwards says that the plugin will delete the execution, so that no later command can read it.
	deletedAfterwards bool
	progress          progress
	// Each stream has a cursor of its own, since one may go to a terminal and the other to a file.
	streams []*stream
}

// stream is one of the tool's streams, and how far it has been printed.
type stream struct {
	name   client.Stream
	to     *output
	cursor client.Cursor
	// toldBehind says that the user knows why nothing more is printed for now.
	toldBehind bool
}

// newLive skips ahead on a terminal in any case. A pipe otherwise gets every byte that the result keeps.
func (a *app) newLive(skipAhead bool) *live {
	return &live{app: a, progress: progress{app: a}, streams: []*stream{
		{name: client.Stdout, to: a.out, cursor: client.Cursor{SkipAhead: skipAhead || a.out.terminal}},
		{name: client.Stderr, to: a.errOut, cursor: client.Cursor{SkipAhead: skipAhead || a.errOut.terminal}},
	}}
}

func addSkipAheadFlag(cmd *cobra.Command, skipAhead *bool) {
	cmd.Flags().BoolVar(skipAhead, "skip-ahead", false, "In a pipe or a file too, keep up with a tool that writes fast by skipping output")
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
	if s.Phase == v1alpha1.PhasePending {
		l.progress.tell(r.Name, outcome(s.Reason, s.Message))
	}
	if l.progressOnly {
		return nil
	}
	var cuts []client.Chunk
	for _, stream := range l.streams {
		cut, err := l.advance(stream, r)
		if err != nil {
			return fmt.Errorf("printing the tool's output: %w", err)
		}
		cuts = append(cuts, cut...)
	}
	if !s.Finished() {
		return nil
	}
	if err := printDisplays(l.app.out, s.Displays); err != nil {
		return fmt.Errorf("printing the cell's displays: %w", err)
	}
	l.app.reportCutDisplays(r)
	for _, cut := range cuts {
		l.app.say("%s was cut: %d bytes are left out after the first %d; %s", cut.Stream, cut.Missed, cut.Offset-cut.Missed, l.adviceForCut(r, cut.Stream))
	}
	return nil
}

func (l *live) adviceForCut(r *client.Result, name client.Stream) string {
	urls := map[client.Stream]string{client.Stdout: r.Status.StdoutURL, client.Stderr: r.Status.StderrURL}
	if urls[name] == "" || r.ExpiresAtOnce() || l.deletedAfterwards {
		return r.AdviceForStreams()
	}
	return "print it all with kubectl toolcell logs --whole " + r.Name
}

// advance prints what is new in a stream. It returns the chunks that follow a cut in the result, which is reported last.
func (l *live) advance(s *stream, r *client.Result) (cuts []client.Chunk, _ error) {
	for _, chunk := range s.cursor.Advance(r) {
		switch {
		case chunk.Stream != s.name:
			continue
		case chunk.Missed > 0 && r.Status.Finished():
			cuts = append(cuts, chunk)
		case chunk.Missed > 0:
			l.app.say("skipped %d bytes of %s; once it has finished, kubectl toolcell logs %s prints all that is kept", chunk.Missed, s.name, r.Name)
		}
		if _, err := s.to.Write(chunk.Data); err != nil {
			return nil, err
		}
	}
	if s.cursor.Behind(s.name) && !s.toldBehind && l.app.errOut.terminal {
		s.toldBehind = true
		l.app.say("%s is ahead of what can be shown live, so the rest comes at the finish; --skip-ahead would show recent output", s.name)
	}
	return cuts, nil
}

// progress tells a terminal what something waits for, each time that changes.
type progress struct {
	app  *app
	told string
}

func (p *progress) tell(name, waitsFor string) {
	if p.app.errOut.terminal && p.told != waitsFor {
		p.told = waitsFor
		p.app.say("%s: %s", name, waitsFor)
	}
}

func (a *app) reportLostState(r *client.Result) {
	if lost := r.AdviceForState(); lost != "" {
		a.say("state was lost: %s", lost)
	}
}

func outcome(reason v1alpha1.Reason, message string) string {
	if message == "" {
		return string(reason)
	}
	return fmt.Sprintf("%s: %s", reason, message)
}
