package runner

import (
	"sync"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// liveOutputs lets a call of a session replay what another is writing. Calls run side by side only in a session that keeps
// everything, where nothing separates them anyway.
type liveOutputs struct {
	byCall sync.Map // of capturedOutput, by the execution's name
}

// add makes a call's output available until remove is called.
func (l *liveOutputs) add(call string, output capturedOutput) (remove func()) {
	l.byCall.Store(call, output)
	return func() { l.byCall.CompareAndDelete(call, output) }
}

// stdinOf is the job's own, unless the job is a replay.
func (l *liveOutputs) stdinOf(job *wire.Job) []byte {
	wanted, isReplay := wire.ParseReplay(job.Argv)
	if !isReplay {
		return job.Stdin
	}
	found, isRunning := l.byCall.Load(wanted.Call)
	if !isRunning {
		return nil
	}
	stream := found.(capturedOutput).stdout
	if wanted.Stream == wire.Stderr {
		stream = found.(capturedOutput).stderr
	}
	part := make([]byte, 1+wanted.Length)
	n, kept := stream.whole.readAt(part[1:], wanted.Offset)
	if _, stillRunning := l.byCall.Load(wanted.Call); !stillRunning {
		return nil // Its spool may have been dropped only because it has ended.
	} else if !kept {
		return []byte(wire.ReplayDropped)
	}
	copy(part, wire.ReplayKept)
	return part[:1+n]
}
