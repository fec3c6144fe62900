package e2b

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/pkg/client"
)

// output passes on what an execution writes, in order and with nothing left out. A status holds only the beginning and the
// most recent part of a stream. What lies between is replayed by the sandbox while the execution runs, and is in the store afterwards.
type output struct {
	cursor client.Cursor
	// to has a writer for each stream.
	to map[client.Stream]io.Writer
	// replay copies a part of a running execution's stream.
	replay func(ctx context.Context, to io.Writer, part wire.Replay) (int64, error)
	// await returns the execution once it has finished.
	await func(ctx context.Context, running *client.Result) (*client.Result, error)
	// dropped has the streams that the sandbox has stopped keeping.
	dropped map[client.Stream]bool
}

func (a *API) newOutput(s sandbox, stdout, stderr io.Writer) *output {
	return &output{
		cursor: client.Cursor{SkipAhead: true}, to: map[client.Stream]io.Writer{client.Stdout: stdout, client.Stderr: stderr},
		replay: a.replay, dropped: map[client.Stream]bool{},
		await: func(ctx context.Context, running *client.Result) (*client.Result, error) {
			return s.client.FollowFrom(ctx, running, nil)
		},
	}
}

// advance takes each state of the execution.
func (o *output) advance(ctx context.Context, r *client.Result) error {
	for _, chunk := range o.cursor.Advance(r) {
		if err := o.fillGap(ctx, r, chunk.Stream, chunk.Offset-chunk.Missed, chunk.Offset); err != nil {
			return err
		}
		if _, err := o.to[chunk.Stream].Write(chunk.Data); err != nil {
			return err
		}
	}
	return nil
}

var wireStreams = map[client.Stream]wire.Stream{client.Stdout: wire.Stdout, client.Stderr: wire.Stderr}

// fillGap says on stderr what it cannot fetch.
func (o *output) fillGap(ctx context.Context, r *client.Result, stream client.Stream, offset, end int64) error {
	for offset < end && !r.Status.Finished() && !o.dropped[stream] {
		copied, err := o.replay(ctx, o.to[stream], wire.Replay{Call: r.Name, Stream: wireStreams[stream], Offset: offset, Length: min(end-offset, wire.MaxReplayBytes)})
		offset += copied
		if o.dropped[stream] = errors.Is(err, errDropped); err != nil && !o.dropped[stream] {
			// The execution has just ended, or the sandbox is too busy to answer. Its result will have the rest.
			if r, err = o.await(ctx, r); err != nil {
				return err
			}
		}
	}
	if offset < end && r.Status.Finished() {
		if rest, err := r.OpenStreamAt(ctx, stream, offset); err == nil {
			defer rest.Close()
			copied, _ := io.CopyN(o.to[stream], rest, end-offset) // The note below counts what is left.
			offset += copied
		}
	}
	if offset < end {
		return o.note("%d bytes of %s were not kept; print less, or write them to a file", end-offset, stream)
	}
	return nil
}

var (
	errDropped    = errors.New("the stream is too long to keep")
	errNotRunning = errors.New("the execution is not running")
)

func (a *API) replay(ctx context.Context, to io.Writer, part wire.Replay) (int64, error) {
	// Each part is a request of its own to the history, since a stream can last for hours.
	ctx, done := context.WithCancel(ctx)
	defer done()
	result, err := a.runStep(ctx, "output", client.Call{Command: part.Command()})
	if err != nil {
		return 0, err
	}
	if result.HasStoredOutput() {
		defer sandboxOf(ctx).forget(result.Name)
	}
	stdout, err := result.OpenStream(ctx, client.Stdout)
	if err != nil {
		return 0, err
	}
	defer stdout.Close()
	printed := bufio.NewReader(stdout)
	switch first, _ := printed.ReadByte(); string(first) { // Nothing at all is an answer too.
	case wire.ReplayKept:
		return io.CopyN(to, printed, part.Length)
	case wire.ReplayDropped:
		return 0, errDropped
	}
	return 0, errNotRunning
}

// note is for what Toolcell has to say where E2B's protocol has no field for it.
func (o *output) note(format string, args ...any) error {
	_, err := fmt.Fprintf(o.to[client.Stderr], "\n[toolcell: %s]\n", fmt.Sprintf(format, args...))
	return err
}
