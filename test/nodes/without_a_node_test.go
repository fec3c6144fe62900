package nodes

import (
	"strings"
	"testing"
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// noticeTime is how long after a node's death a call may still be given to one of its warm Pods.
const noticeTime = 5 * time.Second

// killUnderLoad returns once the calls that came after the node's death have finished.
func killUnderLoad(t *testing.T, l *load, action string) {
	t.Helper()
	l.keepUp(t, 3)
	vm(t, action)
	died := time.Now()
	l.keepUp(t, 20)
	l.expectMovedOn(t, died.Add(noticeTime))
	if events := l.ns.Kubectl(t, "get", "events", "--field-selector=reason=PodReplaced"); !strings.Contains(events, "node vm1 does not answer") {
		t.Errorf("no call's Pod went to the dead node, so the test shows nothing:\n%s", events)
	}
}

func TestDrainedNodeEvictsItsCallsAndTheRestMoveOn(t *testing.T) {
	l := newLoad(t, 100)
	running := l.occupyVM(t, 300, 300)
	l.keepUp(t, 3)
	l.ns.Kubectl(t, "drain", harness.VMNode, "--delete-emptydir-data", "--timeout=2m")
	drained := time.Now()
	l.keepUp(t, 6)

	l.expectMovedOn(t, drained)
	harness.Expect(t, l.ns.Wait(t, running.name)).Failed(v1alpha1.ReasonEvicted)
	l.expectNoneRanTwice(t)
	for _, c := range l.calls {
		execution := l.ns.Get(t, c.name)
		harness.Expect(t, execution).That(execution.Status.Reason != v1alpha1.ReasonLost, "a drain that loses no call")
	}
}

// The timeouts outlast the freeze, so a second run after the thaw would still have a grant, and be counted.
func TestFrozenNodeIsLeftAndRunsNothingTwiceWhenItThaws(t *testing.T) {
	l := newLoad(t, 300)
	running := l.occupyVM(t, 300, 20)
	t.Cleanup(func() { vm(t, "thaw") })
	killUnderLoad(t, l, "freeze")

	vm(t, "power-on")
	harness.Expect(t, l.ns.Wait(t, running.name)).Completed()
	const runnersThatStay = "for _ in $(seq 60); do pidof runner >/dev/null || break; sleep 1; done; pidof runner || true"
	if runners := l.ns.OnNode(t, harness.VMNode, runnersThatStay); runners != "" {
		t.Errorf("the thawed node still has the runners %s", runners)
	}
	// Its answer also ends the manager's avoidance of the node, which would keep the next test's pool away.
	harness.Expect(t, l.ns.Wait(t, l.occupyVM(t, 100, 3).name)).Completed()
	l.expectNoneRanTwice(t)
}

// It is the last test, which spares a boot.
func TestPoweredOffNodeLosesOnlyTheCallsThatItHad(t *testing.T) {
	l := newLoad(t, 20)
	running := l.occupyVM(t, 20, 300)
	killUnderLoad(t, l, "power-off")

	harness.Expect(t, l.ns.Wait(t, running.name)).Failed(v1alpha1.ReasonLost).MessageHas(harness.VMNode)
	l.expectNoneRanTwice(t)
}
