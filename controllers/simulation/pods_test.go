package simulation

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/controllers"
	"github.com/toolcell/toolcell/controllers/keys"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/runtimeclient"
)

// The stories of Pods that others interfere with, and of caches that lag.

func refusePods(which func(*corev1.Pod) bool, why string) func(runtimeclient.Request) error {
	return func(request runtimeclient.Request) error {
		if pod, ok := request.Object.(*corev1.Pod); ok && request.Verb == "create" && which(pod) {
			return apierrors.NewForbidden(corev1.Resource("pods"), pod.Name, errors.New(why))
		}
		return nil
	}
}

func (w *world) expectCondition(tool *v1alpha1.Tool, condition string, reason v1alpha1.Reason, says string) {
	w.t.Helper()
	w.await(time.Second, condition+" is "+string(reason), func() bool {
		c := meta.FindStatusCondition(current(w, tool).Status.Conditions, condition)
		return c != nil && c.Reason == string(reason) && strings.Contains(c.Message, says)
	})
}

func TestAPodThatLosesItsLabelIsDeleted(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.limitConcurrency(1)
		tool, containers := w.poolOf(2)
		running, next := w.submit("running", ofTool, lasting), w.submit("next", ofTool)
		w.awaitRun(running)
		for _, c := range containers {
			edit(w, current(w, c.pod), func(p *corev1.Pod) { delete(p.Labels, sandboxpod.Label) })
		}
		// Putting it back makes up for nothing.
		edit(w, current(w, containers[0].pod), func(p *corev1.Pod) { p.Labels[sandboxpod.Label] = sandboxpod.Closed })

		w.expect(time.Second, running, v1alpha1.ReasonNetworkNotIsolated, sandboxpod.Label)
		w.expect(time.Second, next, v1alpha1.ReasonCompleted, "")
		if w.awaitPool(time.Second, tool, 2); current(w, containers[0].pod) != nil || current(w, containers[1].pod) != nil {
			t.Error("a Pod that lost its label is still there")
		}
	})
}

func TestAPodThatMayNotBeDeletedBlocksNoQueue(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.limitConcurrency(1)
		w.admit = refuse("delete")
		w.startManager()
		calls := w.submitMany(2)
		first := w.awaitRun(calls[0])
		if w.expect(time.Second, calls[1], v1alpha1.ReasonCompleted, ""); first.ctx.Err() == nil {
			t.Error("the first call's runner is still alive")
		}
		w.admit = nil
		w.await(time.Second, "the Pods are gone", func() bool { return len(list[corev1.Pod](w)) == 0 })
	})
}

func TestAWebhookThatReplacesAnnotationsIsNamedAfterOnePod(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.admit = func(request runtimeclient.Request) error {
			if request.Verb == "create" && request.Kind == "Pod" {
				request.Object.SetAnnotations(map[string]string{"team": "a"})
			}
			return nil
		}
		w.startManager()
		w.expect(time.Second, w.submit("a"), v1alpha1.ReasonPodRejected, "annotation")
		w.expectCondition(w.register(3, python()), v1alpha1.ConditionReady, v1alpha1.ReasonPodRejected, "annotation")
		// The pool tries at 0, 5, 15 and 35 s.
		if w.run(time.Minute); len(w.podsEverCreated()) != 1+4 || len(list[corev1.Pod](w)) > 0 {
			t.Errorf("%d Pods were created, and %d are left", len(w.podsEverCreated()), len(list[corev1.Pod](w)))
		}
	})
}

func TestARefusalThatPassesIsRetried(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.admit = refusePods(func(*corev1.Pod) bool { return true }, "error looking up service account")
		w.startManager()
		calls := w.submitMany(2)
		if w.run(time.Minute); !strings.Contains(current(w, calls[1]).Status.Message, "ServiceAccount") {
			t.Errorf("the call says %q", current(w, calls[1]).Status.Message)
		}
		w.admit = nil
		w.expect(6*time.Second, calls[1], v1alpha1.ReasonCompleted, "")
	})
}

func TestACorruptSigningSecretRefusesNetworkedCallsBeforeTheirCommit(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		secret := w.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: system, Name: keys.SecretName}})
		w.startManager()
		sandbox := python()
		sandbox.Network = &v1alpha1.Network{}
		tool := w.register(0, sandbox)
		w.expectCondition(tool, v1alpha1.ConditionReady, v1alpha1.ReasonProxyUnavailable, keys.SecretName)
		if status := w.expect(time.Second, w.submit("a", ofTool), v1alpha1.ReasonProxyUnavailable, keys.SecretName); status.Receipt != nil {
			t.Errorf("it was committed: %+v", status)
		}
		w.expect(time.Second, w.submit("closed"), v1alpha1.ReasonCompleted, "")

		w.remove(secret)
		w.expectCondition(tool, v1alpha1.ConditionReady, v1alpha1.ConditionReady, "")
		w.expect(time.Second, w.submit("b", ofTool), v1alpha1.ReasonCompleted, "")
	})
}

func TestAToolOverMaxWarmIsReady(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.create(&v1alpha1.ToolPolicy{ObjectMeta: metav1.ObjectMeta{Name: "few"}, Spec: v1alpha1.ToolPolicySpec{MaxWarm: new(int32(1))}})
		w.startManager()
		tool := w.register(3, python())
		w.awaitPool(time.Second, tool, 1)
		w.expectCondition(tool, v1alpha1.ConditionReady, v1alpha1.ConditionReady, "")
		w.expectCondition(tool, v1alpha1.ConditionWarm, v1alpha1.ReasonPolicyDenied, "maxWarm")
	})
}

func TestAFinishedExecutionInAStaleCacheIsNotRunAgain(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		m := w.startManager()
		call := w.submit("a")
		w.expect(time.Second, call, v1alpha1.ReasonCompleted, "")
		key := fakeapi.KeyOf(call)
		// Each version that the execution ever had is shown to a manager that remembers nothing.
		for _, past := range w.witness.versionsOf(scriptOf(call)) {
			w.stopManager(m)
			m = w.startManager()
			m.see(fakeapi.Change{Key: key, After: past})
			w.run(2 * time.Second)
			m.see(fakeapi.Change{Key: key, After: current(w, call)})
			w.await(time.Second, "no Pod is left", func() bool { return len(list[corev1.Pod](w)) == 0 })
		}
		if runs := w.witness.runsOf(call); runs != 1 {
			t.Errorf("it ran %d times", runs)
		}
	})
}

func TestACacheThatShowsNoPodCostsNoFurtherPods(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.maxStarting, w.neverStarts = 50, "python"
		w.stalledWatches["Pod"] = true
		m := w.startManager()
		tool, call := w.register(20, python()), w.submit("a")
		for range 5 {
			edit(w, current(w, tool), func(*v1alpha1.Tool) {})
			edit(w, current(w, call), func(*v1alpha1.ToolExecution) {})
			w.step()
		}
		if stored, cached := len(w.podsEverCreated()), len(m.cache.List("Pod", "")); stored != 21 || cached != 0 {
			t.Errorf("%d Pods were created and %d are cached, want 21 and 0", stored, cached)
		}
	})
}

func refuse(verb string) func(runtimeclient.Request) error {
	return func(request runtimeclient.Request) error {
		if request.Verb == verb && request.Kind == "Pod" {
			return apierrors.NewForbidden(corev1.Resource("pods"), request.Name, errors.New("not here"))
		}
		return nil
	}
}

func TestAUselessPodThatMayNotBeDeletedEndsItsCall(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.admit, w.neverStarts = refuse("delete"), "python"
		w.startManager()
		tool, call := w.register(0, python()), w.submit("a", ofTool)
		w.run(time.Second)
		edit(w, current(w, tool), func(t *v1alpha1.Tool) { t.Generation, t.Spec.Sandbox.Image = 2, "newer" })
		w.expect(time.Second, call, v1alpha1.ReasonPodRejected, "not here")
	})
}

func TestACallWhoseClaimIsRefusedStartsCold(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.poolOf(1)
		w.admit = refuse("patch")
		if status := w.expect(time.Second, w.submit("a", ofTool), v1alpha1.ReasonCompleted, ""); status.Receipt.Start != v1alpha1.StartCold {
			t.Errorf("its start was %s", status.Receipt.Start)
		}
	})
}

func TestADeletedNamespaceLeavesNoWork(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.limitConcurrency(5)
		tool, containers := w.poolOf(1)
		w.remove(tool)
		w.remove(containers[0].pod)
		w.remove(list[corev1.Namespace](w)[0])
		w.run(5 * time.Second)
		for item := range w.managers[0].due {
			if item.controller != controllers.Keys {
				t.Errorf("%v is still due", item)
			}
		}
	})
}

func TestAStandbyKeepsNoWorkAndTakesOverInOrder(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.limitConcurrency(1)
		leader, standby := w.startManager(), w.startStandby()
		first := w.awaitRun(w.submit("first", lasting))
		calls, want := w.submitMany(5), slices.Clone(w.witness.order)
		for _, call := range calls {
			want = append(want, scriptOf(call))
		}
		if w.run(time.Second); len(standby.due) > 0 {
			t.Errorf("the standby has the work %v", standby.due)
		}
		w.stopManager(leader)
		standby.lead()
		first.finishTool()
		w.expect(2*time.Second, calls[4], v1alpha1.ReasonCompleted, "")
		if !slices.Equal(w.witness.order, want) {
			t.Errorf("they ran as %q", w.witness.order)
		}
	})
}
