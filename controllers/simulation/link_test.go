package simulation

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// The stories of a runner that cannot be reached.

// poolOf starts a manager and fills a pool. It returns the containers, in the order in which calls would take them.
func (w *world) poolOf(size int32) (tool *v1alpha1.Tool, containers []*container) {
	w.t.Helper()
	w.startManager()
	tool = w.register(size, python())
	w.awaitPool(10*time.Second, tool, size)
	w.run(15 * time.Second)
	for _, pod := range list[corev1.Pod](w) {
		containers = append(containers, w.containers[pod.UID])
	}
	return tool, containers
}

func TestCallsMadeJustAfterANodeFreezesRunElsewhere(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		_, containers := w.poolOf(7)
		for _, c := range containers[:4] {
			c.frozen = true
		}
		var calls []*v1alpha1.ToolExecution
		for i := range 6 {
			calls = append(calls, w.submit(fmt.Sprint("call-", i), ofTool))
		}
		for _, call := range calls {
			w.expect(10*time.Second, call, v1alpha1.ReasonCompleted, "")
		}
	})
}

func TestAFrozenWarmPodStopsCountingAndIsReplaced(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		tool, containers := w.poolOf(2)
		containers[0].frozen = true
		w.awaitPool(8*time.Second, tool, 1)
		w.awaitPool(50*time.Second, tool, 2)
		if current(w, containers[0].pod) != nil {
			t.Error("the frozen Pod is still there")
		}
	})
}

func TestAPodThatIsNotReadyIsNotHandedOut(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		tool, containers := w.poolOf(2)
		containers[0].markNotReady()
		w.awaitPool(time.Second, tool, 1)
		if status := w.expect(time.Second, w.submit("a", ofTool), v1alpha1.ReasonCompleted, ""); status.Receipt.PodName != containers[1].pod.Name {
			t.Errorf("it ran in %s", status.Receipt.PodName)
		}
	})
}

func TestAResultArrivesAfterItsAttachDiesSilently(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.startManager()
		call := w.submit("a", lasting)
		c := w.awaitRun(call)
		w.currentAttaches()[0].dead = true
		c.finishTool()
		// That is well before the call is overdue, so a new attach has brought it.
		w.expect(20*time.Second, call, v1alpha1.ReasonCompleted, "")
	})
}

func TestTheLogIsReadBeforeACallIsLost(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.startManager()
		call := w.submit("a", lasting)
		c := w.awaitRun(call)
		w.run(25 * time.Second) // The runner outlasts the verdict, so its end is not what has the log read.
		c.unreachable, w.currentAttaches()[0].dead = true, true
		c.finishTool()
		if status := w.expect(time.Minute, call, v1alpha1.ReasonCompleted, ""); status.Stdout != scriptOf(call) {
			t.Errorf("stdout is %q", status.Stdout)
		}
	})
}

func TestOutputThatWentWithThePodIsReportedAsMissing(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.startManager()
		call := w.submit("a", lasting)
		c := w.awaitRun(call)
		w.run(time.Second)
		c.finishTool()
		// The file's frame is lost on its way, and the Pod takes the log with it.
		a := w.currentAttaches()[0]
		w.locked(func() { a.toManager = a.toManager[1:] })
		w.remove(c.pod)
		a.exchange()
		if status := w.expect(time.Minute, call, v1alpha1.ReasonCompleted, ""); len(status.Files) != 0 || status.FilesOmitted != 1 {
			t.Errorf("%d files are listed and %d omitted", len(status.Files), status.FilesOmitted)
		}
	})
}

func TestACallOnANodeThatFreezesIsLostInBoundedTime(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.startManager()
		call := w.submit("a", lasting)
		w.awaitRun(call).frozen = true
		w.expect(76*time.Second, call, v1alpha1.ReasonLost, "stopped answering")
	})
}

func TestARunnerThatIsBusyProvesThatTheCallDidNotRun(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		_, containers := w.poolOf(1)
		call := w.submit("a", ofTool)
		w.await(time.Second, "the commit", func() bool { return current(w, call).Status.Phase == v1alpha1.PhaseRunning })
		var foreign bytes.Buffer
		if err := wire.WriteOrder(&foreign, wire.Order{Instance: containers[0].instance, JobID: "another", Cancel: true}); err != nil {
			t.Fatal(err)
		}
		a := w.currentAttaches()[0]
		a.toRunner = append([][]byte{foreign.Bytes()}, a.toRunner...)
		status := w.expect(time.Second, call, v1alpha1.ReasonPodRejected, "another job")
		if !meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionStarted) || w.witness.runsOf(call) > 0 {
			t.Errorf("got %+v", status)
		}
	})
}

func TestAPoolThatCannotBeAttachedSaysSoAndBacksOff(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.unreachable = true
		w.startManager()
		tool := w.register(1, python())
		says := func(condition string) func() bool {
			return func() bool {
				c := meta.FindStatusCondition(current(w, tool).Status.Conditions, condition)
				return c != nil && c.Reason == string(v1alpha1.ReasonRunnerUnreachable) && strings.Contains(c.Message, "the kubelet refuses")
			}
		}
		w.await(7*time.Second, "Warm names the cause", says(v1alpha1.ConditionWarm))
		w.await(45*time.Second, "Ready names the cause", says(v1alpha1.ConditionReady))
		w.unreachable = false
		w.awaitPool(10*time.Second, tool, 1)
	})
}

func TestHeartbeatsAddAByteEachToTheLog(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		tool, containers := w.poolOf(1)
		before := containers[0].log.Len()
		requests := w.requestsDuring(func() { w.run(5 * time.Minute) })
		if grown := containers[0].log.Len() - before; grown == 0 || grown > 60 || len(requests) > 0 || current(w, tool).Status.WarmReady != 1 {
			t.Errorf("in five minutes the log grew by %d bytes, and the manager made the requests %v", grown, requests)
		}
	})
}
