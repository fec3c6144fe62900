package runner_test

import (
	"strings"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

func TestGuards(t *testing.T) {
	const allowed, denied, forbidden = "<nil>", "permission denied", "operation not permitted"
	for name, c := range map[string]struct{ probe, want string }{
		"a Unix socket is allowed":                 {"unix", allowed},
		"a TCP socket is denied":                   {"tcp", denied},
		"a UDP socket is denied":                   {"udp", denied},
		"netlink can list the interfaces":          {"interfaces", allowed},
		"other netlink sockets are denied":         {"netlink", denied},
		"a stand-in for UDP takes no address":      {"plain-udp", byRuntime("invalid argument", denied)},
		"a file may be huge and empty":             {"huge-file", allowed},
		"the tool may lower its own limits":        {"prlimit-self", allowed},
		"the runner's limits cannot be lowered":    {"prlimit", forbidden},
		"the runner's priority cannot be cut":      {"renice", forbidden},
		"a thread may name itself for a priority":  {"renice-self", byRuntime(allowed, forbidden)},
		"a thread may name itself for a scheduler": {"scheduler-self", allowed},
		"no signal can be queued to the runner":    {"sigqueue", forbidden},
		"the runner's memory cannot be read":       {"memory", forbidden},
	} {
		t.Run(name, func(t *testing.T) {
			o := start(t).run(command(probePath, c.probe))
			if underGVisor && c.probe == "memory" && o.stdout == "function not implemented" {
				return // Older releases lack the call, so no control can make it.
			}
			if o.stdout != c.want {
				t.Errorf("got %+v", o)
			}
			if control, err := sandboxed(workDir(t), nil, probePath, "parent", c.probe).Output(); string(control) != allowed {
				t.Errorf("without the runner the probe gives %q, %v", control, err)
			}
		})
	}
}

// storm sends PID 1 every signal that the filter allows and that it can withstand. gvisor_test.go covers the rest.
func storm() string {
	return byRuntime("signals", "catchable-signals")
}

func TestTheRunnerSurvivesAStormOfEverySignal(t *testing.T) {
	if o := start(t).run(command(probePath, storm())); o.stdout != "<nil>" || o.ExitCode != 0 {
		t.Errorf("got %+v", o)
	}
	if sandboxed(workDir(t), nil, probePath, "parent", storm()).Run() == nil {
		t.Error("a PID 1 without guards survives too")
	}
}

func TestTheTimeoutHoldsInAStormOfSignals(t *testing.T) {
	job := shell("while :; do " + probePath + " " + storm() + "; done")
	job.TimeoutMillis = 500
	if o := start(t).run(job); o.Cause != wire.TimedOut {
		t.Errorf("got %+v", o)
	}
}

func TestTheProcessLimitIsTheToolsOwn(t *testing.T) {
	for limit, want := range map[int64]int{1: 0, 10: 9, 64: 30} {
		job := shell("i=0; while [ $i -lt 30 ]; do sleep 999 & echo; i=$((i+1)); done")
		job.Limits.Processes = limit
		// The runner may start a thread or two after it has counted its own.
		if o := start(t).run(job); !o.Started || len(o.stdout) > want || len(o.stdout) < want-2 {
			t.Errorf("a limit of %d let the shell start %d children: %+v", limit, len(o.stdout), o)
		}
	}
}

func TestOrphansAreReaped(t *testing.T) {
	o := start(t).run(shell("i=0; while [ $i -lt 500 ]; do (true &) || exit; i=$((i+1)); done; echo done"))
	if o.stdout != "done\n" || strings.Contains(o.stderr, "fork") {
		t.Errorf("got %+v", o)
	}
}
