package bench

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

var (
	sessionCalls  = flag.Int("session-calls", 2000, "how many calls the long session makes")
	batchCalls    = flag.Int("batch-calls", 1000, "how many calls the batch has")
	batchSessions = flag.Int("batch-sessions", 4, "how many sessions the batch is spread over")
)

// BenchmarkCallsInSessions measures a cell beside a warm call, a batch beside bare Pods, and a long session beside itself.
func BenchmarkCallsInSessions(b *testing.B) {
	s := newStage(b)
	tool := s.CreateTool(b, harness.PythonTool().Kernel().Sessions())
	for _, part := range []struct {
		name    string
		measure func(*testing.B, string)
	}{{"cell", s.cellBesideWarm}, {"batch", s.batchBesideBarePods}, {"long", s.longSession}} {
		b.Run(part.name, func(b *testing.B) {
			part.measure(b, tool)
			b.ReportMetric(0, "ns/op")
		})
	}
}

func (s stage) cell(session *harness.Session) subject {
	return s.execute(session.Script(code).Spec, v1alpha1.StartSession, printsTheAnswer)
}

// cellBesideWarm has the sides take turns, each on a quiet node.
func (s stage) cellBesideWarm(b *testing.B, tool string) {
	plain := s.tool(b, 1, nil)
	defer s.Kubectl(b, "delete", "tool", plain)
	everything, nothing := s.OpenSession(b, tool, v1alpha1.KeepEverything), s.OpenSession(b, tool, v1alpha1.KeepNothing)
	defer everything.Close(b)
	defer nothing.Close(b)
	rows := []row{{name: "warm, no kernel"}, {name: "keep: Everything"}, {name: "keep: Nothing"}, {name: "command"}}
	subjects := []subject{
		s.callWith(plain, v1alpha1.Call{Script: new(code)}, v1alpha1.StartWarm, printsTheAnswer), s.cell(everything), s.cell(nothing),
		s.execute(everything.Command("echo", "42").Spec, v1alpha1.StartSession, printsTheAnswer),
	}
	for round := range *pairedCalls + 1 {
		for i, call := range subjects {
			s.settle(b, 1, plain)
			if got := must(b, call); round > 0 {
				rows[i].samples = append(rows[i].samples, got)
			}
		}
	}
	s.settle(b, 1, plain)
	rows = append(rows, row{"keep: Everything, back to back", measure(b, s.cell(everything), *pairedCalls, backToBack)})
	printRows(rows)
}

// printRows compares each row with the first, which is a warm call.
func printRows(rows []row) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\nms\tn\tp50\tp90\tp99\tof warm\tcreate\tto Running\ttool\trest\t")
	for _, r := range rows {
		fmt.Fprintf(table, "%s\t%s%s\n", r.name, r.spread(rows[0].percentile(50, total)), r.stages())
	}
	table.Flush()
}

func must(b *testing.B, call subject) sample {
	got, err := call(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	return got
}

// batchBesideBarePods counts the time to open the sessions, from cold Pods.
func (s stage) batchBesideBarePods(b *testing.B, tool string) {
	bare := sustain(b, s.barePod(b))
	time.Sleep(5 * time.Second) // For those Pods to go.
	var made atomic.Int64
	var workers errgroup.Group
	began := time.Now()
	for range *batchSessions {
		session := s.CreateSession(b, tool, v1alpha1.ToolSessionSpec{Keep: v1alpha1.KeepNothing})
		defer session.Close(b)
		workers.Go(func() (err error) {
			for call := s.cell(session); err == nil && made.Add(1) <= int64(*batchCalls); {
				_, err = call(b.Context())
			}
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		b.Fatal(err)
	}
	rate := float64(*batchCalls) / time.Since(began).Seconds()
	fmt.Printf("\nruns/s: bare Pod %.2f; %d calls over %d sessions that keep nothing %.1f (%.1f times bare)\n", bare, *batchCalls, *batchSessions, rate, rate/bare)
}

// longSession deletes each result at once, since the manager's cache holds a little of every one that is stored. One call
// says little, so "the 20th" is the median of the 39 around it, and so on.
func (s stage) longSession(b *testing.B, tool string) {
	const window = 39
	session := s.OpenSession(b, tool, v1alpha1.KeepEverything)
	defer session.Close(b)
	spec := session.Script(code).Spec
	spec.TTLSecondsAfterFinished = new(int32(0))
	call := s.execute(spec, v1alpha1.StartSession, printsTheAnswer)
	// Deletions trail the calls by a second. Another session gets them going, so that the first calls meet them too.
	other := s.OpenSession(b, tool, v1alpha1.KeepEverything)
	defer other.Close(b)
	spec.SessionRef = other.Script("").Spec.SessionRef
	warmUp := s.execute(spec, v1alpha1.StartSession, printsTheAnswer)

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\ncall\tp50 ms\tof the 20th\trunner MiB\tmanager MiB\t")
	made, first := 0, 0.0
	for _, around := range []int{20, *sessionCalls / 4, *sessionCalls / 2, *sessionCalls} {
		for ; made < around-window/2-1; made++ {
			must(b, call)
		}
		for began := time.Now(); time.Since(began) < 3*time.Second; {
			must(b, warmUp)
		}
		var taken samples
		for ; len(taken) < window; made++ {
			taken = append(taken, must(b, call))
		}
		p50 := taken.percentile(50, total)
		first = cmp.Or(first, p50)
		fmt.Fprintf(table, "%d\t%.1f\t%.2f\t%.1f\t%.1f\t\n", around, p50, p50/first, s.runnerMiB(b, session), s.leaderMiB(b, session.Status.Receipt.NodeName))
	}
	table.Flush()
}

// runnerMiB is the runner's resident memory, without its program's pages.
func (s stage) runnerMiB(b *testing.B, session *harness.Session) float64 {
	return mebibytes(b, s.Run(b, session.Command("awk", "/RssAnon/ { print $2 }", "/proc/1/status")).Status.Stdout)
}

// leaderMiB is the same for the largest manager, which is the leader.
func (s stage) leaderMiB(b *testing.B, node string) float64 {
	return mebibytes(b, s.OnNode(b, node, `for p in $(pidof manager); do awk '/RssAnon/ { print $2 }' /proc/$p/status; done | sort -n | tail -1`))
}

func mebibytes(b *testing.B, kibibytes string) float64 {
	value, err := strconv.ParseFloat(strings.TrimSpace(kibibytes), 64)
	if err != nil {
		b.Fatal(err)
	}
	return value / 1024
}
