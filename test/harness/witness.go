package harness

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

//go:embed witness.py
var witnessProgram string

// Witness counts the starts of scripts on the node. It reads nothing that Toolcell writes.
type Witness struct {
	ns  *Namespace
	pod string
}

// Sighting has the times, in seconds on the node's clock, at which the scripts of one marker started and ended.
type Sighting struct{ Starts, Ends []float64 }

// Witness starts one. It sees the scripts of every namespace that begin with its announcement.
func (ns *Namespace) Witness(t testing.TB) *Witness {
	t.Helper()
	return &Witness{ns: ns, pod: ns.StartOnNode(t, BarePod(PythonImage, "python3", "-c", witnessProgram, ns.Name+"/"))}
}

// Announcement is the line of shell with which a script begins.
func (w *Witness) Announcement(marker string) string {
	return fmt.Sprintf("sh -c 'kill -STOP $$' %s/%s\n", w.ns.Name, marker)
}

// Await returns the sightings by marker, once check accepts them.
func (w *Witness) Await(t testing.TB, check func(map[string]Sighting) error) (seen map[string]Sighting) {
	t.Helper()
	Eventually(t, func() error {
		log, err := w.ns.TryKubectl("", "logs", w.pod)
		if err != nil {
			return err
		}
		seen = map[string]Sighting{}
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
				s.Starts = append(s.Starts, report.Seconds)
			} else {
				s.Ends = append(s.Ends, report.Seconds)
			}
			seen[report.Marker] = s
		}
		return check(seen)
	})
	return seen
}
