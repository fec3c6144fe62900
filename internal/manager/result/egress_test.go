package result_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

func TestHostileTalliesStayWithinTheBudget(t *testing.T) {
	for _, unit := range []string{"<", "\x00", "\xff", "\u2028", "a"} {
		long := strings.Repeat(unit, 2000)
		tally := wire.Tally{Host: long, Route: long, Method: long, Cut: math.MinInt64, Why: long, Decision: wire.Decision(long), Port: math.MinInt32, Requests: math.MinInt64, BytesSent: math.MinInt64, BytesReceived: math.MinInt64}
		run := committed(1<<20, fullest)
		run.Frames = slices.Concat(captured(wire.Stdout, make([]byte, 2<<20), 1<<20), files(100, strings.Repeat("<", 250), nil),
			[]wire.Frame{{Seq: 1, Egress: &wire.Egress{Tallies: slices.Repeat([]wire.Tally{tally}, 2*wire.MaxTallies)}}})
		run.Execution.Status = run.Progress()
		checkSize(t, run, run.Execution.Status)
		for _, s := range []result.Status{run.Ended(wire.End{Started: true}, now), run.Interrupted(result.Interruption{}, now)} {
			if checkSize(t, run, s); len(s.Egress) != wire.MaxTallies || len(s.Message) > 1024 {
				t.Errorf("%q: %d tallies, and a message of %d bytes", unit, len(s.Egress), len(s.Message))
			}
		}
	}
}

func TestTheMessageNamesTheLatestRefusals(t *testing.T) {
	run := committed(100, 0)
	tallies := []wire.Tally{{Host: "a.test", Port: 80, Decision: wire.Allowed}, {Host: "b.test", Port: 443, Decision: wire.Denied, Why: "unlisted"}}
	run.Frames = []wire.Frame{{Seq: 2, Egress: &wire.Egress{Tallies: tallies}}, {Seq: 1, Egress: &wire.Egress{Tallies: tallies[:1]}}}
	s := run.Ended(wire.End{Started: true, ExitCode: 1}, now)
	if len(s.Egress) != 2 || !strings.HasSuffix(s.Message, "; egress to b.test:443 denied (unlisted)") || strings.Contains(s.Message, "a.test") {
		t.Errorf("got %+v", s)
	}
}

func TestTheMessageSaysWhyAConnectionWasCut(t *testing.T) {
	run := committed(100, 0)
	tally := wire.Tally{Host: "a.test", Port: 443, Route: "api", Method: "GET", Decision: wire.Allowed, Requests: 2, Cut: 1, Why: "idle"}
	run.Frames = []wire.Frame{{Seq: 1, Egress: &wire.Egress{Tallies: []wire.Tally{tally}}}}
	s := run.Ended(wire.End{Started: true}, now)
	if e := s.Egress[0]; e.Route != "api" || e.Method != tally.Method || e.Cut != 1 || !strings.HasSuffix(s.Message, "; egress to a.test:443 was cut (idle)") {
		t.Errorf("got %+v", s)
	}
}
