package faults

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/test/harness"
)

//go:embed witness.py
var witnessProgram string

// witness counts the starts of scripts on the node. It reads nothing that Toolcell writes.
type witness struct {
	ns  *harness.Namespace
	pod string
}

// sighting has the times, in seconds on the node's clock, at which the scripts of one marker started and ended.
type sighting struct{ starts, ends []float64 }

func newWitness(t *testing.T, ns *harness.Namespace) *witness {
	t.Helper()
	return &witness{ns: ns, pod: ns.StartOnNode(t, harness.BarePod(harness.PythonImage, "python3", "-c", witnessProgram, ns.Name+"/"))}
}

// announcement is the line of shell with which a script begins.
func (w *witness) announcement(marker string) string {
	return fmt.Sprintf("sh -c 'kill -STOP $$' %s/%s\n", w.ns.Name, marker)
}

// await returns the sightings by marker, once check accepts them.
func (w *witness) await(t *testing.T, check func(map[string]sighting) error) (seen map[string]sighting) {
	t.Helper()
	harness.Eventually(t, func() error {
		log, err := w.ns.TryKubectl("", "logs", w.pod)
		if err != nil {
			return err
		}
		seen = map[string]sighting{}
		for line := range strings.Lines(log) {
			var report struct {
				Event, Marker string
				Seconds       float64
			}
			if err := json.Unmarshal([]byte(line), &report); err != nil {
				return fmt.Errorf("the witness said %q: %w", line, err)
			}
			s := seen[report.Marker]
			if report.Event == "start" {
				s.starts = append(s.starts, report.Seconds)
			} else {
				s.ends = append(s.ends, report.Seconds)
			}
			seen[report.Marker] = s
		}
		return check(seen)
	})
	return seen
}

func started(marker string) func(map[string]sighting) error {
	return func(seen map[string]sighting) error {
		if len(seen[marker].starts) == 0 {
			return fmt.Errorf("the witness has not seen %s start", marker)
		}
		return nil
	}
}

func allEnded(seen map[string]sighting) error {
	for marker, s := range seen {
		if len(s.ends) != len(s.starts) {
			return fmt.Errorf("%s still runs on the node", marker)
		}
	}
	return nil
}

func TestWitnessCountsEveryStart(t *testing.T) {
	ns := harness.NewNamespace(t)
	w := newWitness(t, ns)

	again := harness.Shell(w.announcement("in-two-pods"))
	for _, name := range []string{
		ns.Create(t, again),
		ns.Create(t, again),
		ns.Create(t, harness.Shell(strings.Repeat(w.announcement("in-one-pod"), 2))),
		ns.Create(t, harness.Shell(w.announcement("once"))),
	} {
		harness.Expect(t, ns.Wait(t, name)).Completed().Condition("Started", "True")
	}

	w.await(t, func(seen map[string]sighting) error {
		for marker, want := range map[string]int{"in-two-pods": 2, "in-one-pod": 2, "once": 1} {
			if got := len(seen[marker].starts); got != want {
				return fmt.Errorf("the witness saw %s start %d times, want %d", marker, got, want)
			}
		}
		return allEnded(seen)
	})
}

func toolHasStarted(pod *corev1.Pod) bool {
	state := sandboxpod.ToolStatus(pod).State
	return state.Running != nil || state.Terminated != nil
}
