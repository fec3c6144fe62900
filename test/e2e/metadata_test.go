package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

func TestRunningPodThatLosesItsLabelEndsItsCall(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	ns.Policy(t, v1alpha1.ToolPolicySpec{MaxConcurrent: new(int32(1))})
	// Its timeout is longer than any wait here, so only the lost label can end it.
	running, pod := midRun(t, ns)
	next := ns.Create(t, harness.Shell("echo ran"))
	ns.WaitUntil(t, next, pendingOn("maxConcurrent"))

	ns.Kubectl(t, "label", "pod", pod.Name, harness.SandboxLabel+"-")
	harness.Expect(t, ns.Wait(t, running.Name)).Failed(v1alpha1.ReasonNetworkNotIsolated).Stdout("so far\n")
	waitGone(t, pod)
	harness.Expect(t, ns.Wait(t, next)).Completed().Stdout("ran\n")
}

func TestWarmPodThatLosesItsLabelIsDeleted(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	_, pool := warmTool(t, ns, harness.ShellTool().Warm(1))
	ns.Kubectl(t, "label", "pod", pool[0].Name, harness.SandboxLabel+"-")
	harness.Eventually(t, func() error {
		// By UID, since its replacement may take its name.
		if uids := ns.Kubectl(t, "get", "pods", "-o=jsonpath={.items[*].metadata.uid}"); strings.Contains(uids, string(pool[0].UID)) {
			return fmt.Errorf("the Pod %s is still there", pool[0].Name)
		}
		return nil
	})
}

func TestPodWhoseAnnotationsAreReplacedIsRejected(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	ns.MutatePods(t, `[{"op": "add", "path": "/metadata/annotations", "value": {"team": "a"}}]`)

	t.Run("a call ends after one or two Pods", func(t *testing.T) {
		created := watchCreations(t, ns, "ToolExecution")
		execution := ns.Run(t, startingWithin(900))
		neverRan(t, execution, v1alpha1.ReasonPodRejected).MessageHas("annotation").
			That(len(created()) <= 2, "at most two Pods, not %d", len(created()))
	})
	t.Run("a Tool with a pool is not ready, and backs off", func(t *testing.T) {
		created := watchCreations(t, ns, "Tool")
		toolNotReady(t, ns, ns.CreateTool(t, harness.ShellTool().Warm(1)), v1alpha1.ReasonPodRejected, "annotation")
		harness.Eventually(t, func() error {
			if count := len(created()); count < 3 {
				return fmt.Errorf("the pool has tried %d Pods, want 3", count)
			}
			return nil
		})
		// A busy machine only lengthens the pauses.
		if pods := created(); pods[2].at.Sub(pods[0].at) < 2*time.Second {
			t.Errorf("the pool tried three Pods within %s", pods[2].at.Sub(pods[0].at))
		}
	})
}

type creation struct {
	owner string
	at    time.Time
}

// watchCreations returns a function that lists, in order, the Pods made so far for owners of one kind.
func watchCreations(t *testing.T, ns *harness.Namespace, kind string) func() []creation {
	t.Helper()
	var lock sync.Mutex
	var seen []creation
	harness.Watch(t, &corev1.PodList{}, func(event watch.Event) {
		pod := event.Object.(*corev1.Pod)
		if owner := metav1.GetControllerOf(pod); event.Type == watch.Added && owner != nil && owner.Kind == kind {
			lock.Lock()
			defer lock.Unlock()
			seen = append(seen, creation{owner.Name, pod.CreationTimestamp.Time})
		}
	}, client.InNamespace(ns.Name))
	return func() []creation {
		lock.Lock()
		defer lock.Unlock()
		return seen
	}
}
