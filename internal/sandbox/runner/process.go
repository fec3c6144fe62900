package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// process is the tool's first process. It begins as the launcher, started ahead of the job so that a call does
// not wait for a second Go runtime.
type process struct {
	pid            int
	stdin          *os.File
	stdout, stderr *os.File
	spec, failure  *os.File
	// handover is the Unix socket on which the launcher sends the listener of its filter.
	handover int
	// channel is that socket from the start on, if the spec keeps it.
	channel *os.File
	// setupThreads are those of the setup container, which has the same UID.
	setupThreads int

	// exited is closed once status is set, and allReaped once no process of the tool is left.
	exited, allReaped chan struct{}
	status            unix.WaitStatus
}

func newProcess(setupThreads int) (*process, error) {
	p := &process{setupThreads: setupThreads, exited: make(chan struct{}), allReaped: make(chan struct{})}
	var theirs []*os.File
	for _, pipe := range []struct {
		ours    **os.File
		weWrite bool
	}{{&p.stdin, true}, {&p.stdout, false}, {&p.stderr, false}, specFD: {&p.spec, true}, failureFD: {&p.failure, false}} {
		ours, other, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		if pipe.weWrite {
			ours, other = other, ours
		}
		defer other.Close()
		*pipe.ours, theirs = ours, append(theirs, other)
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	p.handover, theirs = pair[0], append(theirs, os.NewFile(uintptr(pair[1]), "handover"))
	defer theirs[handoverFD].Close()
	// A session of its own keeps the tool's "kill 0" among its own processes.
	launcher, err := os.StartProcess("/proc/self/exe", []string{"runner", launcherRole}, &os.ProcAttr{
		Env: []string{"GOMAXPROCS=1", "GOGC=off"}, Files: theirs, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, fmt.Errorf("starting the launcher: %w", err)
	}
	p.pid = launcher.Pid
	return p, launcher.Release()
}

// start turns the launcher into the tool. It returns a failure only if the tool's code has not run.
func (p *process) start(spec launchSpec) *launchFailure {
	threads, err := os.ReadDir("/proc/self/task")
	if err == nil {
		spec.OtherThreads = len(threads) + p.setupThreads
		err = json.NewEncoder(p.spec).Encode(spec)
	}
	if err != nil {
		return &launchFailure{wire.GuardFailed, err.Error()}
	}
	// A successful exec closes the pipe with nothing written.
	if report, _ := io.ReadAll(p.failure); len(report) > 0 {
		failure := &launchFailure{Cause: wire.GuardFailed}
		_ = json.Unmarshal(report, failure) // The cause above stands for an unreadable report.
		return failure
	}
	if listener, sent := p.receiveListener(); sent {
		go serveReferrals(listener)
	}
	if spec.KeepChannel {
		_ = unix.SetNonblock(p.handover, true) // Go then waits for it without a thread, which would count against the tool's limit.
		p.channel = os.NewFile(uintptr(p.handover), "channel")
	} else {
		unix.Close(p.handover)
	}
	go p.reap()
	return nil
}

// feed writes all of the tool's input, and does not wait for it to be read.
func (p *process) feed(stdin []byte) {
	go func() {
		_, _ = p.stdin.Write(stdin) // A tool need not read its input.
		p.stdin.Close()
	}()
}

// receiveListener takes what the launcher sent before its exec. On a kernel that has no listeners, that is nothing.
func (p *process) receiveListener() (listener int, sent bool) {
	control := make([]byte, unix.CmsgSpace(4))
	_, length, _, _, err := unix.Recvmsg(p.handover, make([]byte, 1), control, unix.MSG_DONTWAIT|unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return 0, false
	}
	messages, err := unix.ParseSocketControlMessage(control[:length])
	if err != nil || len(messages) != 1 {
		return 0, false
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds) != 1 {
		return 0, false
	}
	return fds[0], true
}

type exit struct {
	status unix.WaitStatus
	// interrupted says that the runner killed the tool.
	interrupted bool
}

// reap collects the tool's first process and every orphan, until none is left.
func (p *process) reap() {
	defer close(p.allReaped)
	for seen := false; ; {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			return
		}
		if pid == p.pid && !seen {
			seen, p.status = true, status
			close(p.exited)
		}
	}
}

// wait lasts until the tool's first process exits or ctx ends. When it returns, no other process is alive.
func (p *process) wait(ctx context.Context) exit {
	interrupted := false
	select {
	case <-p.exited:
	case <-ctx.Done():
		killAll()
		<-p.exited
		interrupted = p.status.Signaled()
	}
	for {
		killAll()
		select {
		case <-p.allReaped:
			return exit{p.status, interrupted}
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// killAll kills every process of the PID namespace but the runner.
func killAll() {
	_ = unix.Kill(-1, unix.SIGKILL) // It fails when there is none.
}
