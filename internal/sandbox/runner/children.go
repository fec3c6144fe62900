package runner

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// children are the processes that the runner has started, and every orphan of the container.
var children = &reaper{started: map[int]*process{}}

// reaper collects each child that has died. While its lock is held none is collected, so no PID changes hands.
type reaper struct {
	mu      sync.Mutex
	started map[int]*process
}

// reapForever waits for the signal and not in wait(2), which would hold a thread and, for a moment, the scheduler.
func (r *reaper) reapForever() {
	died := make(chan os.Signal, 1)
	signal.Notify(died, unix.SIGCHLD)
	for {
		r.reap()
		<-died
	}
}

func (r *reaper) reap() (someLeft bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reapLocked()
}

func (r *reaper) reapLocked() (someLeft bool) {
	// Bounded, since a tool can make orphans as fast as they are collected. Each sends the signal again.
	for range 1 << 15 {
		var status unix.WaitStatus
		switch pid, err := unix.Wait4(-1, &status, unix.WALL|unix.WNOHANG, nil); {
		case errors.Is(err, unix.ECHILD):
			return false
		case err != nil:
		case pid == 0:
			return true
		case status.Stopped():
			_ = unix.Kill(pid, unix.SIGKILL) // It has asked to be traced by its parent, and nobody would let it go on.
		case r.started[pid] != nil:
			r.started[pid].status = status
			close(r.started[pid].exited)
			delete(r.started, pid)
		}
	}
	return true
}

// start has the process told of its exit.
func (r *reaper) start(p *process, spawn func() (pid int, _ error)) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p.pid, err = spawn(); err == nil {
		r.started[p.pid] = p
	}
	return err
}

// signal does nothing once the process has been collected. Any signal but SIGKILL goes to its main thread.
func (r *reaper) signal(p *process, signal unix.Signal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// Either fails if the process is dying.
	switch {
	case r.started[p.pid] != p:
	case signal == unix.SIGKILL:
		_ = unix.Kill(p.pid, signal) // Its main thread may have ended before the others.
	default:
		_ = unix.Tgkill(p.pid, p.pid, signal)
	}
}

// killAll returns once the runner is the only process of its PID namespace.
func (r *reaper) killAll() {
	for pause := time.Millisecond / 4; ; pause = min(2*pause, 10*time.Millisecond) {
		_ = unix.Kill(-1, unix.SIGKILL) // It fails when there is none.
		if !r.reap() {
			return
		}
		time.Sleep(pause)
	}
}

// killAllBut says whether it has left one process alone and alive. It gives up soon, since killAll is surer.
//
// No process can slip past a listing by forking and exiting: it has an ancestor whose parent is the runner or the spared
// process. That ancestor is listed even if it is dead, provided that the spared process collects nobody meanwhile.
func (r *reaper) killAllBut(spared *process) bool {
	for range 50 {
		r.mu.Lock()
		r.reapLocked()
		listed := toolProcesses()
		alive := r.started[spared.pid] == spared && slices.Contains(listed, spared.pid)
		for _, pid := range listed {
			if pid != spared.pid {
				_ = unix.Kill(pid, unix.SIGKILL) // The next listing tells.
			}
		}
		r.mu.Unlock()
		if !alive || len(listed) == 1 {
			return alive
		}
		time.Sleep(2 * time.Millisecond)
	}
	return false
}
