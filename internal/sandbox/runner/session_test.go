package runner_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// Sessions that are reset are tested in test/isolation: these sandboxes share the host's folders.

// session is a runner whose job is a session. It keeps the frames of every job.
type session struct {
	*cell
	heard map[string][]wire.Frame
	calls int
}

func sessionJob(c *cell, launcherMode os.FileMode) *wire.Job {
	program, err := os.ReadFile(runnerPath)
	must(c.t, err)
	launcher := filepath.Join(workDir(c.t), "launcher")
	must(c.t, os.WriteFile(launcher, program, launcherMode))
	job := command()
	job.Session = &wire.Session{IdleMillis: job.TimeoutMillis, Scratch: []string{c.dir}, Launcher: launcher}
	return job
}

func openSession(t *testing.T, sandbox func(string, []string, ...string) *exec.Cmd, change func(*cell, *wire.Job)) *session {
	s := &session{cell: startIn(t, withOwnProc(sandbox)), heard: map[string][]wire.Frame{}}
	job := sessionJob(s.cell, 0o111)
	if change != nil {
		change(s.cell, job)
	}
	s.send(wire.Order{Job: job})
	if f := s.next(func(f wire.Frame) bool {
		return f.End != nil || (f.State != nil && f.State.Session != nil && f.State.Session.Open)
	}); f.End != nil {
		t.Fatalf("the session did not open: %+v", f.End)
	}
	return s
}

func (s *session) next(wanted func(wire.Frame) bool) wire.Frame {
	s.t.Helper()
	for timeout := time.After(patience); ; {
		select {
		case frame, ok := <-s.frames:
			if !ok {
				s.t.Fatalf("the runner died: %v", s.cmd.Wait())
			}
			if s.heard[frame.JobID] = append(s.heard[frame.JobID], frame); wanted(frame) {
				return frame
			}
		case <-timeout:
			s.t.Fatal("the frame did not come")
		}
	}
}

// offer sends a call, and returns its ID.
func (s *session) offer(job *wire.Job, beside bool) string {
	s.calls++
	id := fmt.Sprint("call-", s.calls)
	job.Call = &wire.Call{Name: id, Beside: beside}
	s.send(wire.Order{JobID: id, Job: job})
	return id
}

func (s *session) outcomeOf(id string) (o outcome) {
	s.t.Helper()
	isEnd := func(f wire.Frame) bool { return f.JobID == id && f.End != nil }
	if frames := s.heard[id]; len(frames) == 0 || !isEnd(frames[len(frames)-1]) {
		s.next(isEnd)
	}
	for _, f := range s.heard[id] {
		if f.Output != nil && f.Output.Stream == wire.Stdout {
			o.stdout += string(f.Output.Data)
		} else if f.End != nil {
			o.End = *f.End
		}
	}
	return o
}

func (s *session) sh(script string) outcome { return s.outcomeOf(s.offer(shell(script), true)) }

func (s *session) answerTo(order wire.Order) wire.Frame {
	s.send(order)
	return s.next(func(f wire.Frame) bool { return f.JobID == order.JobID })
}

func TestASessionRunsEachCallOnceAndKeepsItsFramesUntilReleased(t *testing.T) {
	s := openSession(t, sandboxed, nil)
	job := shell("echo x >>count; cat count")
	id := s.offer(job, false)
	if o := s.outcomeOf(id); o.stdout != "x\n" {
		t.Fatalf("got %+v", o)
	}
	if f := s.answerTo(wire.Order{JobID: id, Job: job}); f.Declined != wire.AlreadyTaken {
		t.Errorf("got %+v", f)
	}
	delete(s.heard, id)
	if s.send(wire.Order{JobID: id, Replay: 2}); s.outcomeOf(id).stdout != "x\n" || s.heard[id][0].Seq != 2 {
		t.Errorf("the replay is %+v", s.heard[id])
	}
	for _, late := range []string{id, "never-offered"} {
		if f := s.answerTo(wire.Order{JobID: late, Job: job, Release: []string{late}}); f.Declined != wire.Released {
			t.Errorf("got %+v", f)
		}
	}
	if f := s.answerTo(wire.Order{JobID: "one-shot", Job: shell("echo x >>count")}); f.Declined != wire.Busy {
		t.Errorf("got %+v", f)
	}
	if o := s.sh("cat count"); o.stdout != "x\n" {
		t.Errorf("got %+v", o)
	}
}

func TestCallsThatAreOfferedTogetherStillTakeTurns(t *testing.T) {
	s := openSession(t, sandboxed, nil)
	s.offer(shell("until test -e go; do sleep 0.01; done; echo 1 >>order"), false)
	cancelled := s.offer(shell("echo cancelled >>order"), false)
	last := s.offer(shell("echo 2 >>order; cat order"), false)
	s.send(wire.Order{JobID: cancelled, Cancel: true})
	if o := s.outcomeOf(cancelled); o.Started || o.Cause != wire.Cancelled {
		t.Errorf("got %+v", o)
	}
	if s.sh("touch go"); s.outcomeOf(last).stdout != "1\n2\n" {
		t.Errorf("got %+v", s.outcomeOf(last))
	}
}

func TestATimeoutInASessionKillsOnlyThatCallsProcesses(t *testing.T) {
	s := openSession(t, sandboxed, nil)
	dead := s.watch()
	s.sh("(until test -e go; do sleep 0.01; done; seq 100000 && touch survived) &")
	job := shell("exec 3>alive; echo >&3; (env -i setsid sleep 999 &); sleep 999")
	job.TimeoutMillis = 1000
	if o := s.outcomeOf(s.offer(job, true)); o.Cause != wire.TimedOut || o.SessionEnded || !dead() {
		t.Errorf("got %+v", o)
	}
	if o := s.sh("touch go; until test -e survived; do sleep 0.01; done"); o.ExitCode != 0 || o.stdout != "" {
		t.Errorf("got %+v", o)
	}
}

func TestASessionsCallsHaveItsGuardsWhateverTheyAskFor(t *testing.T) {
	s := openSession(t, sandboxed, nil)
	job := networked("sleep 9 & kill -STOP $! || echo refused; kill -40 $!; wait $!; echo $?; ulimit -n; ulimit -p")
	job.Limits.Processes = 9999
	o := s.outcomeOf(s.offer(job, true))
	var signalled, files, processes int
	if _, err := fmt.Sscanf(o.stdout, "refused\n%d\n%d\n%d", &signalled, &files, &processes); err != nil || signalled != 168 || files != 4096 || processes > 100 {
		t.Errorf("got %+v: %v", o, err)
	}
}

// Under gVisor, a launcher is born under the limit of processes, and its Go runtime needs several threads.
func TestALauncherWithoutRoomIsNotTakenForTheTool(t *testing.T) {
	s := openSession(t, sandboxed, func(_ *cell, job *wire.Job) { job.Limits.Processes = 2 })
	o := s.sh("echo ran")
	if o.Started == underGVisor || o.ExitCode == 2 || o.stdout != byRuntime("ran\n", "") || strings.Contains(o.Detail, "limits.processes") != underGVisor {
		t.Errorf("got %+v", o)
	}
}

func TestASessionRefusesALauncherThatCouldBeTraced(t *testing.T) {
	c := startIn(t, withOwnProc(sandboxed))
	job := sessionJob(c, 0o755)
	job.Session.IdleMillis = 1
	// Under gVisor, a launcher has its guards from birth, and that file is not used.
	if o := c.run(job); o.Cause != byRuntime(wire.GuardFailed, wire.Idle) || strings.Contains(o.Detail, "traced") == underGVisor {
		t.Errorf("got %+v", o)
	}
}

func TestASessionsEndKillsEveryProcess(t *testing.T) {
	for cause, end := range map[wire.Cause]wire.Order{
		wire.Closed:  {Cancel: true, Why: wire.Stop{Cause: wire.Closed}},
		wire.Expired: {Renewal: &wire.Renewal{LifetimeMillis: 1}},
	} {
		s := openSession(t, sandboxed, nil)
		dead := s.watch()
		s.sh("exec 3>alive; echo >&3; (ulimit -m 1000; setsid sleep 999 &)")
		running, waiting := s.offer(shell("echo up; sleep 999"), false), s.offer(shell("echo ran"), false)
		if s.next(func(f wire.Frame) bool { return f.Output != nil }); dead() {
			t.Fatal("the daemon did not outlive its call")
		}
		s.send(end)
		if o := s.outcomeOf(jobID); o.Cause != cause || o.SessionCalls != 3 || !dead() {
			t.Errorf("got %+v", o)
		}
		for id, started := range map[string]bool{running: true, waiting: false, s.offer(shell("echo ran"), true): false} {
			if o := s.outcomeOf(id); o.Started != started || o.Cause != cause || !o.SessionEnded {
				t.Errorf("%s: got %+v", id, o)
			}
		}
	}
}

func TestABrokenSealEndsASessionBetweenCalls(t *testing.T) {
	open, closed := ports(t)
	proxy, canary := vouchFor(t, closed)
	s := openSession(t, onLoopback, func(c *cell, job *wire.Job) {
		c.verdict(wire.SealOrder{Proxy: proxy})
		job.Network = &wire.Network{}
	})
	dead := s.watch()
	if s.sh("exec 3>alive; echo >&3; sleep 999 &"); dead() {
		t.Fatal("the daemon did not outlive its call")
	}
	canary.Store(open)
	if o := s.outcomeOf(jobID); o.Cause != wire.Unsealed || !dead() {
		t.Errorf("got %+v", o)
	}
}
