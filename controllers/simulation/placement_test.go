package simulation

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/test/fakeapi/runtimeclient"
)

// The stories of nodes that die, that lack image volumes, and that an autoscaler wants to empty.

func TestACallThatIsScheduledOntoADeadNodeMovesAndLaterOnesAvoidIt(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.nodes = []string{"dead", "alive"}
		w.setFrozen("dead", true)
		w.startManager()
		first := w.expect(15*time.Second, w.submit("first"), v1alpha1.ReasonCompleted, "")
		second := w.expect(time.Second, w.submit("second"), v1alpha1.ReasonCompleted, "")
		if first.Receipt.NodeName != "alive" || second.Receipt.NodeName != "alive" || len(w.podsEverCreated()) != 3 {
			t.Errorf("they ran on %s and %s, and took %d Pods", first.Receipt.NodeName, second.Receipt.NodeName, len(w.podsEverCreated()))
		}
	})
}

func TestAPoolLeavesADeadNode(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.nodes = []string{"dead", "alive"}
		tool, _ := w.poolOf(4)
		if len(w.podsOn("dead")) != 2 {
			t.Fatalf("the node has %d Pods", len(w.podsOn("dead")))
		}
		w.setFrozen("dead", true)
		w.run(5 * time.Second)
		// It may claim a Pod of the dead node, and then finds out with the ping that precedes a commit.
		w.expect(3*time.Second, w.submit("a", ofTool), v1alpha1.ReasonCompleted, "")
		w.await(20*time.Second, "the pool is whole on the other node", func() bool {
			return len(w.podsOn("alive")) == 4 && len(w.podsOn("dead")) == 0 && current(w, tool).Status.WarmReady == 4
		})
	})
}

func TestALongPullIsNoDeadNode(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.nodes, w.neverStarts = []string{"pulling", "other"}, "python"
		w.startManager()
		call := w.submit("a")
		if w.run(4 * time.Minute); !strings.Contains(current(w, call).Status.Message, "node pulling") {
			t.Errorf("the message names no node: %s", current(w, call).Status.Message)
		}
		w.neverStarts = ""
		if w.expect(time.Second, call, v1alpha1.ReasonCompleted, ""); len(w.podsEverCreated()) != 1 {
			t.Errorf("it took %d Pods", len(w.podsEverCreated()))
		}
	})
}

func TestTheOnlyNodeIsNamedWhileItIsDeadAndUsedWhenItIsBack(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.nodes = []string{"only"}
		w.setFrozen("only", true)
		w.startManager()
		w.expect(6*time.Minute, w.submit("early"), v1alpha1.ReasonStartTimedOut, "node only does not answer")
		if pods := len(w.podsEverCreated()); pods > 25 {
			t.Errorf("five minutes took %d Pods", pods)
		}
		late := w.submit("late")
		w.run(5 * time.Second)
		w.setFrozen("only", false)
		w.expect(2*time.Second, late, v1alpha1.ReasonCompleted, "")
	})
}

func TestALiveNodeThatCannotBeReachedCostsOnePod(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.nodes, w.noTunnel = []string{"only"}, true
		w.startManager()
		call := w.submit("a")
		w.run(3 * time.Minute)
		w.noTunnel = false
		if w.expect(10*time.Second, call, v1alpha1.ReasonCompleted, ""); len(w.podsEverCreated()) != 2 {
			t.Errorf("it took %d Pods", len(w.podsEverCreated()))
		}
	})
}

func hasImageVolume(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Image != nil })
}

func TestTheRunnerIsCopiedOnceAnImageVolumeHasFailed(t *testing.T) {
	for name, lack := range map[string]func(*world){
		"admission refuses it": func(w *world) { w.admit = refusePods(hasImageVolume, "no such volume") },
		"the runtime lacks it": func(w *world) { w.noImageVolumes = true },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, w *world) {
				w.delivery = sandboxpod.PreferImageVolume
				lack(w)
				w.startManager()
				w.expect(5*time.Second, w.submit("first"), v1alpha1.ReasonCompleted, "")
				later := w.requestsDuring(func() {
					w.awaitPool(2*time.Second, w.register(2, python()), 2)
					w.expect(time.Second, w.submit("second"), v1alpha1.ReasonCompleted, "")
				})
				if slices.ContainsFunc(later, func(r runtimeclient.Request) bool {
					pod, isPod := r.Object.(*corev1.Pod)
					return isPod && r.Verb == "create" && hasImageVolume(pod)
				}) {
					t.Error("an image volume was tried again")
				}
			})
		})
	}
}

func TestAPoolFallsBackToACopyToo(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.delivery, w.noImageVolumes = sandboxpod.PreferImageVolume, true
		w.startManager()
		w.awaitPool(5*time.Second, w.register(2, python()), 2)
	})
}

func TestAnImageVolumeThatWasAskedForOrIsNotToBlameIsKept(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.noImageVolumes = true
		w.startManager()
		w.expect(time.Minute, w.submit("a"), v1alpha1.ReasonPodRejected, "cannot create the container")
	})
	simulate(t, func(t *testing.T, w *world) {
		w.delivery, w.admit = sandboxpod.PreferImageVolume, refusePods(func(*corev1.Pod) bool { return true }, "closed today")
		w.startManager()
		w.expect(time.Second, w.submit("refused"), v1alpha1.ReasonPodRejected, "closed today")
		w.admit = nil
		if !hasImageVolume(w.awaitRun(w.submit("admitted")).pod) {
			t.Error("a refusal of every Pod was put down to the image volume")
		}
	})
}

func TestAutoscalersAreKeptOnlyFromPodsThatWork(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.poolOf(2)
		w.awaitRun(w.submit("warm", ofTool, lasting))
		w.awaitRun(w.submit("cold", lasting))
		w.run(time.Second)
		var got []string
		for _, pod := range list[corev1.Pod](w) {
			call, _ := sandboxpod.HolderOf(pod)
			got = append(got, call.Name+" "+pod.Annotations["karpenter.sh/do-not-disrupt"]+" "+pod.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"])
		}
		if slices.Sort(got); !slices.Equal(got, []string{"  true", "  true", "cold true false", "warm true false"}) {
			t.Errorf("the Pods' calls, and whether they are kept and may be evicted: %q", got)
		}
	})
}
