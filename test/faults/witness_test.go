package faults

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/test/harness"
)

func started(marker string) func(map[string]harness.Sighting) error {
	return func(seen map[string]harness.Sighting) error {
		if len(seen[marker].Starts) == 0 {
			return fmt.Errorf("the witness has not seen %s start", marker)
		}
		return nil
	}
}

func allEnded(seen map[string]harness.Sighting) error {
	for marker, s := range seen {
		if len(s.Ends) != len(s.Starts) {
			return fmt.Errorf("%s still runs on the node", marker)
		}
	}
	return nil
}

func TestWitnessCountsEveryStart(t *testing.T) {
	ns := harness.NewNamespace(t)
	w := ns.Witness(t)

	again := harness.Shell(w.Announcement("in-two-pods"))
	for _, name := range []string{
		ns.Create(t, again),
		ns.Create(t, again),
		ns.Create(t, harness.Shell(strings.Repeat(w.Announcement("in-one-pod"), 2))),
		ns.Create(t, harness.Shell(w.Announcement("once"))),
	} {
		harness.Expect(t, ns.Wait(t, name)).Completed().Condition("Started", "True")
	}

	w.Await(t, func(seen map[string]harness.Sighting) error {
		for marker, want := range map[string]int{"in-two-pods": 2, "in-one-pod": 2, "once": 1} {
			if got := len(seen[marker].Starts); got != want {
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
