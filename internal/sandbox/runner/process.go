package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// process is a tool's first process. It begins as a launcher. The container's first is started ahead of its job, so that
// the call does not wait for a second Go runtime.
type process struct {
	pid int
	streams
	spec, failure *os.File
	// handover is the Unix socket on which the launcher sends the listener of its filter. It stays open as a kernel's
	// channel, if the spec keeps it.
	handover *os.File
	// setupThreads are those of the setup container, which has the same UID.
	setupThreads int

	// exited is closed once status is set.
	exited chan struct{}
	status unix.WaitStatus
}

// A spawner starts a launcher with these descriptors.
type spawner func(descriptors []uintptr) (pid int, _ error)

// execFrom starts launchers from a copy of the runner.
func execFrom(program string) spawner {
	return func(descriptors []uintptr) (int, error) {
		// A session of its own keeps the tool's "kill 0" among its own processes.
		return syscall.ForkExec(program, []string{"runner", launcherRole}, &syscall.ProcAttr{
			Env: []string{"GOMAXPROCS=1", "GOGC=off"}, Files: descriptors, Sys: &syscall.SysProcAttr{Setsid: true},
		})
	}
}

func newProcess(setupThreads int, spawn spawner) (*process, error) {
	var c connections
	defer c.closeTheirs()
	p := &process{setupThreads: setupThreads, exited: make(chan struct{})}
	// In the order of the launcher's descriptors.
	p.streams, p.spec, p.failure, p.handover = c.streams(), c.pipeTo(), c.pipeFrom(), c.socket()
	err := c.err
	if err == nil {
		err = children.start(p, func() (int, error) { return spawn(c.theirDescriptors()) })
	}
	if err != nil {
		p.close()
		return nil, fmt.Errorf("starting the launcher: %w", err)
	}
	return p, nil
}

// close is for a process that never became a tool.
func (p *process) close() {
	children.signal(p, unix.SIGKILL)
	closeAll(p.stdin, p.stdout, p.stderr, p.spec, p.failure, p.handover)
}

// otherThreads counts the threads that have the tool's UID, and are not the tool's.
func otherThreads(setupThreads int) (int, error) {
	threads, err := os.ReadDir("/proc/self/task")
	return len(threads) + setupThreads, err
}

// start turns the launcher into the tool. It returns a failure only if the tool's code has not run.
func (p *process) start(spec launchSpec) *launchFailure {
	defer closeAll(p.spec, p.failure)
	var err error
	if spec.OtherThreads, err = otherThreads(p.setupThreads); err == nil {
		err = json.NewEncoder(p.spec).Encode(spec)
	}
	if err != nil {
		return &launchFailure{wire.GuardFailed, err.Error()}
	}
	// A successful exec closes the pipe with only its announcement written.
	switch report, _ := io.ReadAll(p.failure); {
	case len(report) == 0 && p.exitsByItself():
		return new(noRoomToLaunch)
	case len(report) > 1:
		failure := &launchFailure{Cause: wire.GuardFailed}
		_ = json.Unmarshal(report, failure) // The cause above stands for an unreadable report.
		return failure
	}
	// On a kernel that has no listeners, the launcher has sent none.
	if listener, sent := receiveDescriptor(p.handover); sent {
		go serveReferrals(listener, spec.disk)
	}
	if !spec.KeepChannel {
		p.handover.Close()
	}
	return nil
}

// exitsByItself is for a launcher that is dying. One that was killed, as for memory, is reported as a killed tool would be.
func (p *process) exitsByItself() bool {
	select {
	case <-p.exited:
		return p.status.Exited()
	case <-time.After(killPatience):
		return false
	}
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

type exit struct {
	status unix.WaitStatus
	// interrupted says that the runner stopped the tool.
	interrupted bool
}

// await lasts until the tool's first process exits, or ctx ends and kill has made it.
func (p *process) await(ctx context.Context, kill func()) exit {
	select {
	case <-p.exited:
	case <-ctx.Done():
		kill()
		<-p.exited
	}
	return p.exitUnder(ctx)
}

// exitUnder is for a process that has exited. If ctx has ended, a signal was the runner's.
func (p *process) exitUnder(ctx context.Context) exit {
	return exit{p.status, p.status.Signaled() && ctx.Err() != nil}
}

// wait is await for a tool that has the container to itself. When it returns, no other process is alive.
func (p *process) wait(ctx context.Context) exit {
	defer children.killAll()
	return p.await(ctx, children.killAll)
}
