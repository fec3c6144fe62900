package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/controllers"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/test/fakeapi"
)

// The stories of calls that wait.

// submitMany names its calls so that their order is not that of the alphabet.
func (w *world) submitMany(count int, options ...callOption) (calls []*v1alpha1.ToolExecution) {
	for i := range count {
		calls = append(calls, w.submit(fmt.Sprint("call-", count-i), options...))
	}
	return calls
}

func TestWaitingCallsCostNoRequestsAndGoAfterThoseThatCanRun(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.limitConcurrency(1)
		m := w.startManager()
		w.awaitRun(w.submit("first", lasting))
		var queued []*v1alpha1.ToolExecution
		arriving := w.requestsDuring(func() {
			queued = w.submitMany(50)
			w.run(2 * time.Second)
		})
		if last := current(w, queued[49]).Status; last.Reason != v1alpha1.ReasonQueued || len(arriving) > 50+1 {
			t.Errorf("50 calls cost %d requests, and the last is %q", len(arriving), last.Reason)
		}

		requests := w.requestsDuring(func() {
			w.create(&v1alpha1.ToolPolicy{ObjectMeta: metav1.ObjectMeta{Name: "unrelated"}, Spec: v1alpha1.ToolPolicySpec{
				NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"team": "another"}},
			}})
			w.run(10 * time.Second)
		})
		if len(requests) > 0 {
			t.Errorf("an unrelated ToolPolicy cost %v", requests)
		}

		w.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "quiet"}})
		other := w.submit("other", inNamespace("quiet"))
		m.watch(w.store.Version())
		for call, want := range map[*v1alpha1.ToolExecution]bool{other: true, queued[0]: true, queued[49]: false} {
			if urgent := m.set.Urgent(m.ctx, controllers.Executions, client.ObjectKeyFromObject(call)); urgent != want {
				t.Errorf("the work on %s is urgent: %t", call.Name, urgent)
			}
		}
		w.expect(time.Second, other, v1alpha1.ReasonCompleted, "")
	})
}

func TestTheCacheHoldsNoBodyOfALargeCallThatWaits(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.limitConcurrency(1)
		m := w.startManager()
		first := w.awaitRun(w.submit("first", lasting))
		waiting := w.submit("waiting", large)
		tooLarge := w.submit("too-large", func(e *v1alpha1.ToolExecution) { e.Spec.Call.Stdin = new(strings.Repeat("x", v1alpha1.MaxCallBytes+1)) })
		w.expect(time.Second, tooLarge, v1alpha1.ReasonInvalidInput, "192 KiB")

		if cached, err := m.cache.Get(fakeapi.KeyOf(waiting)); err != nil || cached.(*v1alpha1.ToolExecution).Spec.Call.Stdin != nil {
			t.Errorf("the cache holds the call's stdin (error: %v)", err)
		}
		first.finishTool()
		w.expect(time.Second, waiting, v1alpha1.ReasonCompleted, "")
	})
}

func TestAPolicyRefusesACallThatWaits(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.limitConcurrency(1)
		w.startManager()
		w.awaitRun(w.submit("first", lasting))
		waiting := w.submit("waiting", large)
		w.run(time.Second)
		w.create(&v1alpha1.ToolPolicy{ObjectMeta: metav1.ObjectMeta{Name: "strict"}, Spec: v1alpha1.ToolPolicySpec{Inline: v1alpha1.InlineDenied}})
		w.expect(time.Second, waiting, v1alpha1.ReasonPolicyDenied, "strict")
	})
}

func TestALimitThatTheCacheHasYetToShowHolds(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.startManager()
		w.awaitRun(w.submit("first", lasting))
		w.stalledWatches["ToolPolicy"] = true
		w.limitConcurrency(1)
		second := w.submit("second")
		if w.run(5 * time.Second); len(w.podsEverCreated()) != 1 || current(w, second).Status.Reason != v1alpha1.ReasonQueued {
			t.Errorf("the second call is %+v", current(w, second).Status)
		}
	})
}

func TestCallsOfOneSecondRunInOrder(t *testing.T) {
	for name, limit := range map[string]func(*world){
		"under maxConcurrent": func(w *world) { w.limitConcurrency(1) },
		"behind a quota":      func(w *world) { w.limitPods(agents, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, w *world) {
				w.maxStarting = 16
				limit(w)
				w.startManager()
				var want []string
				for _, call := range w.submitMany(20) {
					want = append(want, scriptOf(call))
				}
				// That is less than the quota's recheck, so only its events can have done it.
				w.await(20*time.Second, "all have run", func() bool { return len(w.witness.results) == len(want) })
				if !slices.Equal(w.witness.order, want) {
					t.Errorf("they ran as %q", w.witness.order)
				}
			})
		})
	}
}

func TestCallsBehindFullQuotasCostFewRequestsHoweverManyWait(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.maxStarting = 16
		w.limitConcurrency(100)
		w.startManager()
		var quotas []*corev1.ResourceQuota
		var last *v1alpha1.ToolExecution
		for i := range 20 {
			namespace := fmt.Sprint("team-", i)
			w.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
			quotas = append(quotas, w.limitPods(namespace, 0))
			last = w.submitMany(3, inNamespace(namespace), large)[2]
		}
		w.run(time.Second)
		if message := current(w, last).Status.Message; !strings.Contains(message, "ResourceQuota pods") {
			t.Errorf("the last call says %q", message)
		}

		// This is the worst case: every quota keeps seeming to gain room, as it does under other workloads.
		const seconds = 10
		requests := w.requestsDuring(func() {
			for range seconds {
				for _, quota := range quotas {
					edit(w, current(w, quota), func(q *corev1.ResourceQuota) { q.Status.Used = countOfPods(1) })
				}
				w.run(time.Second)
			}
		})
		if len(requests) == 0 || len(requests) > 20*seconds {
			t.Errorf("%d requests in %d s", len(requests), seconds)
		}

		edit(w, current(w, quotas[19]), func(q *corev1.ResourceQuota) { q.Spec.Hard, q.Status.Hard = countOfPods(1), countOfPods(1) })
		w.expect(30*time.Second, last, v1alpha1.ReasonCompleted, "")
	})
}

func TestACallThatAQuotaNeverTakesHoldsUpNoOtherKind(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.limitPods(agents, 5)
		w.admit = refusePods(func(pod *corev1.Pod) bool { return imageOf(pod) == "huge" }, "exceeded quota: memory, requested: much")
		w.startManager()
		huge := w.submit("huge", func(e *v1alpha1.ToolExecution) { e.Spec.Sandbox.Image = "huge" })
		w.expect(time.Second, w.submit("small"), v1alpha1.ReasonCompleted, "")
		w.expect(302*time.Second, huge, v1alpha1.ReasonQuotaExceeded, "ResourceQuota memory")
	})
}

func TestAQueuedCallIsWokenWhenAWarmPodBecomesReady(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.maxStarting = 1
		_, containers := w.poolOf(1)
		containers[0].markNotReady()
		w.run(6 * time.Second)
		w.neverStarts = "slow"
		w.submit("slow", func(e *v1alpha1.ToolExecution) { e.Spec.Sandbox.Image = "slow" })
		queued := w.submit("queued", ofTool)
		if w.run(time.Second); current(w, queued).Status.Reason != v1alpha1.ReasonQueued {
			t.Fatalf("the call is %+v", current(w, queued).Status)
		}
		containers[0].notReady = false
		if status := w.expect(time.Second, queued, v1alpha1.ReasonCompleted, ""); status.Receipt.Start != v1alpha1.StartWarm {
			t.Errorf("its start was %s", status.Receipt.Start)
		}
	})
}

func TestMaxStartingBoundsPoolsAndCallsTogether(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.maxStarting = 3
		w.startManager()
		tool, calls, most := w.register(10, python()), w.submitMany(5), 0
		w.await(10*time.Second, "the pool is full and the calls have run", func() bool {
			most = max(most, len(slices.DeleteFunc(list[corev1.Pod](w), func(pod *corev1.Pod) bool { return sandboxpod.ToolStatus(pod).State.Running != nil })))
			return current(w, tool).Status.WarmReady == 10 && len(w.witness.results) == len(calls)
		})
		if most != 3 {
			t.Errorf("at most %d Pods were starting at once", most)
		}
	})
}

func TestRoomInAQuotaGoesToACallBeforeAPool(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.limitPods(agents, 1)
		w.startManager()
		first := w.awaitRun(w.submit("first", lasting))
		sandbox := python()
		sandbox.Image = "another"
		tool, calls := w.register(1, sandbox), w.submitMany(3)
		w.run(5 * time.Second)
		first.finishTool()
		w.expect(5*time.Second, calls[2], v1alpha1.ReasonCompleted, "")
		w.awaitPool(5*time.Second, tool, 1)
	})
}

func TestFilesThatCannotBeInheritedAreToldBeforeTheWait(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.limitConcurrency(1)
		w.create(&v1alpha1.ToolExecution{
			ObjectMeta: metav1.ObjectMeta{Namespace: agents, Name: "source"},
			Spec:       v1alpha1.ToolExecutionSpec{Call: v1alpha1.Call{Script: new("source")}},
			Status:     v1alpha1.ToolExecutionStatus{Phase: v1alpha1.PhaseSucceeded, FilesOmitted: 3},
		})
		w.startManager()
		w.awaitRun(w.submit("first", lasting))
		w.expect(time.Second, w.submit("heir", filesFrom("source")), v1alpha1.ReasonInvalidInput, "left 3 files out")
	})
}
