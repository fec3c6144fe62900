package runner

import (
	"context"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/setup"
)

// In a session, the tool's processes are alive when a launcher starts. They have its UID, and it has no guards yet, so
// one that traced it would escape them all. TestASessionsProcessCannotTakeOverALauncher guards against that.

// guardedSpawner starts launchers that are of no use to a tracer.
func guardedSpawner(s *session) (spawner, wire.Stop) {
	spec := s.specFor(&wire.Job{})
	if !setup.OnLinux() {
		return guardedFromBirth(spec, s.container.tool.setupThreads)
	}
	// Linux lets nobody trace a program that its user cannot read. A launch of nothing shows that this holds here,
	// while no call could yet make use of it.
	spawn := execFrom(s.terms.Launcher)
	if _, why := launchWith(s.ctx, spawn, spec, 0); why.Cause != wire.BadCommand {
		return nil, why
	}
	return spawn, wire.Stop{}
}

// guardedFromBirth is for gVisor, which does not execute what it cannot read. One thread of the runner takes on the tool's
// filter and the runner its limits, and launchers inherit both from that thread.
func guardedFromBirth(spec launchSpec, setupThreads int) (spawner, wire.Stop) {
	work := make(chan func())
	go func() {
		runtime.LockOSThread()
		for do := range work {
			do()
		}
	}()
	onThread := func(do func()) {
		done := make(chan struct{})
		work <- func() { do(); close(done) }
		<-done
	}
	var err error
	onThread(func() {
		if spec.OtherThreads, err = otherThreads(setupThreads); err == nil {
			err = guardTool(spec)
		}
	})
	if err != nil {
		return nil, wire.Stop{Cause: wire.GuardFailed, Detail: err.Error()}
	}
	return func(descriptors []uintptr) (pid int, err error) {
		onThread(func() { pid, err = execFrom("/proc/self/exe")(descriptors) })
		return pid, err
	}, wire.Stop{}
}

// launchAttempts is more than one because Go starts with four threads as a rule, and now and then with five.
const launchAttempts = 5

// launch starts a process of the session. It returns a cause only if the tool's code has not run.
func (s *session) launch(ctx context.Context, spec launchSpec) (p *process, why wire.Stop) {
	for range launchAttempts {
		if p, why = launchWith(ctx, s.spawn, spec, s.container.tool.setupThreads); why != wire.Stop(noRoomToLaunch) {
			break
		}
	}
	return p, why
}

func launchWith(ctx context.Context, spawn spawner, spec launchSpec, setupThreads int) (*process, wire.Stop) {
	p, err := newProcess(setupThreads, spawn)
	if err != nil {
		return nil, wire.Stop{Cause: wire.GuardFailed, Detail: err.Error()}
	}
	defer context.AfterFunc(ctx, func() { children.signal(p, unix.SIGKILL) })()
	if failure := p.start(spec); failure != nil {
		p.close()
		return nil, wire.Stop(*failure)
	}
	preferForOOMKill(strconv.Itoa(p.pid)) // A launcher that cannot be traced cannot set that itself.
	return p, wire.Stop{}
}

// maxLeftOpen bounds the pipes that the runner reads for background processes. Beyond it, the oldest is closed.
const maxLeftOpen = 512

// leftOpen reads and drops what background processes write after their call, so that they neither block nor die.
type leftOpen struct {
	mu    sync.Mutex
	pipes []*os.File
}

func (l *leftOpen) discard(s streams) {
	s.stdin.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, pipe := range []*os.File{s.stdout, s.stderr} {
		if l.pipes = append(l.pipes, pipe); len(l.pipes) > maxLeftOpen {
			l.pipes[0].Close()
			l.pipes = l.pipes[1:]
		}
		go l.drain(pipe)
	}
}

func (l *leftOpen) drain(pipe *os.File) {
	_ = pipe.SetReadDeadline(time.Time{})
	_, _ = io.Copy(io.Discard, struct{ io.Reader }{pipe}) // It ends with the last writer. The wrapper keeps the buffer small.
	pipe.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pipes = slices.DeleteFunc(l.pipes, func(other *os.File) bool { return other == pipe })
}

func (l *leftOpen) closeAll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	closeAll(l.pipes...)
}
