package simulation

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// A kernel fails to preload brokenModule, and never finishes slowModule.
const brokenModule, slowModule = "broken", "slow"

// preload is a container's kernel, from its order on.
type preload struct {
	modules []string
	changes chan wire.Readiness
	done    bool
}

func (c *container) Prestart(_ context.Context, order wire.Prestart) <-chan wire.Readiness {
	seal, _ := c.Seal()
	c.world.require(order.Job.Network == nil || (seal != nil && seal.Sealed), "%s preloaded before its seal", c.instance)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.preload = &preload{modules: order.Kernel.Preload, changes: make(chan wire.Readiness, 1)}
	return c.preload.changes
}

func (c *container) finishPreload() {
	switch modules := c.preload.modules; {
	case slices.Contains(modules, slowModule):
		return
	case slices.Contains(modules, brokenModule):
		c.preload.changes <- wire.Readiness{Stop: wire.Stop{Cause: wire.NotWaiting, Detail: "the import failed"}, LastWords: "No module named 'broken'"}
	default:
		c.preload.changes <- wire.Readiness{Ready: true}
	}
	c.preload.done = true
	synctest.Wait()
}

func giveKernel(w *world, tool *v1alpha1.Tool, modules ...string) {
	edit(w, current(w, tool), func(t *v1alpha1.Tool) { t.Spec.Kernel = &v1alpha1.Kernel{Preload: modules} })
}

func (w *world) awaitReady(tool *v1alpha1.Tool, status metav1.ConditionStatus) (ready *metav1.Condition) {
	w.await(time.Minute, "Ready is "+string(status), func() bool {
		now := current(w, tool)
		ready = meta.FindStatusCondition(now.Status.Conditions, v1alpha1.ConditionReady)
		return ready != nil && ready.ObservedGeneration == now.Generation && ready.Status == status
	})
	return ready
}

func TestAKernelWithoutAPoolIsCheckedOnceInAPodOfItsOwn(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.startManager()
		tool := w.register(0, python())
		giveKernel(w, tool, "numpy")
		w.awaitReady(tool, metav1.ConditionUnknown)
		w.awaitReady(tool, metav1.ConditionTrue)
		edit(w, current(w, tool), func(t *v1alpha1.Tool) { t.Spec.Description = "changed" })
		w.run(time.Minute)
		if created, left := len(w.podsEverCreated()), len(list[corev1.Pod](w)); created != 1 || left != 0 || current(w, tool).Status.WarmReady != 0 {
			t.Errorf("%d Pods were created, and %d are left", created, left)
		}
		if status := w.expect(time.Minute, w.submit("a", ofTool), v1alpha1.ReasonCompleted, ""); status.Receipt.Start != v1alpha1.StartCold {
			t.Errorf("got %+v", status.Receipt)
		}
	})
}

func TestAFailedPreloadFailsTheToolAndItsCallsUntilItIsMended(t *testing.T) {
	for _, warm := range []int32{0, 2} {
		simulate(t, func(t *testing.T, w *world) {
			w.startManager()
			tool := w.register(warm, python())
			giveKernel(w, tool, brokenModule)
			if ready := w.awaitReady(tool, metav1.ConditionFalse); ready.Reason != "KernelFailed" || !strings.Contains(ready.Message, "No module named") {
				t.Errorf("got %+v", ready)
			}
			status := w.expect(time.Minute, w.submit("a", ofTool), v1alpha1.ReasonKernelFailed, "No module named")
			if !meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionStarted) {
				t.Errorf("got %+v", status)
			}
			w.run(2 * time.Minute)
			if created := len(w.podsEverCreated()); created > 10 {
				t.Errorf("%d Pods were created, so the pool does not back off", created)
			}
			giveKernel(w, tool, "numpy")
			w.awaitReady(tool, metav1.ConditionTrue)
		})
	}
}

func TestAPodIsNotWarmWhileItPreloads(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.startManager()
		tool := w.register(1, python())
		giveKernel(w, tool, slowModule)
		call := w.submit("a", ofTool, func(e *v1alpha1.ToolExecution) { e.Spec.Call.StartTimeoutSeconds = new(int32(20)) })
		w.expect(time.Minute, call, v1alpha1.ReasonStartTimedOut, "to preload its modules")
		if ready := current(w, tool).Status.WarmReady; ready != 0 {
			t.Errorf("%d Pods are warm", ready)
		}
	})
}
