package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// midRun returns a running execution and its Pod, once status shows what the tool has printed.
func midRun(t *testing.T, ns *harness.Namespace) (*v1alpha1.ToolExecution, *corev1.Pod) {
	t.Helper()
	name := ns.Create(t, harness.Shell("echo so far; sleep 999").Timeout(900))
	execution := ns.WaitUntil(t, name, func(s *v1alpha1.ToolExecutionStatus) bool {
		return s.Phase == v1alpha1.PhaseRunning && s.Stdout == "so far\n"
	})
	return execution, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: execution.Status.Receipt.PodName}}
}

func patchSpec(t *testing.T, ns *harness.Namespace, name, spec string) {
	t.Helper()
	ns.Kubectl(t, "patch", "tex", name, "--type=merge", "-p", `{"spec": `+spec+`}`)
}

func waitGone(t *testing.T, object client.Object) {
	t.Helper()
	harness.Eventually(t, func() error {
		if err := harness.Client(t).Get(t.Context(), client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
			return fmt.Errorf("%T %s is still there (error: %w)", object, object.GetName(), err)
		}
		return nil
	})
}

// onContainer runs a command on the node with the PID of an execution's runner, if it lives, as its last argument.
func onContainer(t *testing.T, ns *harness.Namespace, execution *v1alpha1.ToolExecution, command string) string {
	t.Helper()
	receipt := execution.Status.Receipt
	return ns.OnNode(t, receipt.NodeName, harness.OnRunner(t, receipt.ContainerID, command))
}

func TestInterruptedToolKeepsItsOutput(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	const started = v1alpha1.ConditionStarted

	t.Run("it is cancelled", func(t *testing.T) {
		t.Parallel()
		execution, _ := midRun(t, ns)
		patchSpec(t, ns, execution.Name, `{"cancel": true}`)
		harness.Expect(t, ns.Wait(t, execution.Name)).Failed(v1alpha1.ReasonCancelled).ExitCode(137).
			Stdout("so far\n").MessageHas("cancel").Condition(started, metav1.ConditionTrue)
	})
	t.Run("its Pod is evicted", func(t *testing.T) {
		t.Parallel()
		execution, pod := midRun(t, ns)
		if err := harness.Client(t).SubResource("eviction").Create(t.Context(), pod, &policyv1.Eviction{}); err != nil {
			t.Fatal(err)
		}
		harness.Expect(t, ns.Wait(t, execution.Name)).Failed(v1alpha1.ReasonEvicted).ExitCode(137).
			Stdout("so far\n").MessageHas("Eviction API").Condition(started, metav1.ConditionTrue)
	})
	for name, grace := range map[string]int64{"its Pod is deleted": 1, "its Pod vanishes": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			execution, pod := midRun(t, ns)
			if err := harness.Client(t).Delete(t.Context(), pod, client.GracePeriodSeconds(grace)); err != nil {
				t.Fatal(err)
			}
			harness.Expect(t, ns.Wait(t, execution.Name)).Failed(v1alpha1.ReasonLost).
				Stdout("so far\n").MessageHas("may have run").Condition(started, metav1.ConditionUnknown)
		})
	}
	t.Run("its container is killed from the node", func(t *testing.T) {
		t.Parallel()
		execution, _ := midRun(t, ns)
		onContainer(t, ns, execution, "kill -9")
		harness.Expect(t, ns.Wait(t, execution.Name)).Failed(v1alpha1.ReasonKilled).ExitCode(137).
			Stdout("so far\n").MessageHas("killed from outside").Condition(started, metav1.ConditionTrue)
	})
	t.Run("its child runs out of memory, and it exits with 0", func(t *testing.T) {
		t.Parallel()
		call := harness.Python("import os\nprint('so far')\nif os.fork() == 0: b'x' * 500_000_000\nelse: os.wait()")
		harness.Expect(t, ns.Run(t, call)).Failed(v1alpha1.ReasonOutOfMemory).
			Stdout("so far\n").MessageHas("limits.memory").Condition(started, metav1.ConditionTrue)
	})
	t.Run("a signal ends it", func(t *testing.T) {
		t.Parallel()
		harness.Expect(t, ns.Run(t, harness.Shell("echo so far; kill -TERM $$"))).Failed(v1alpha1.ReasonKilled).ExitCode(143).
			Stdout("so far\n").MessageHas("signal").Condition(started, metav1.ConditionTrue)
	})
}

func TestCancelBeforeTheStart(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	t.Run("as it is created", func(t *testing.T) {
		call := harness.Shell("echo ran")
		call.Spec.Cancel = true
		neverRan(t, ns.Run(t, call), v1alpha1.ReasonCancelled).MessageHas("cancel")
	})
	t.Run("as its Pod waits for a node", func(t *testing.T) {
		name := ns.Create(t, harness.Shell("echo ran").Limits(v1alpha1.Limits{Memory: "900Gi"}))
		ns.WaitUntil(t, name, pendingOn("no node"))
		patchSpec(t, ns, name, `{"cancel": true}`)
		neverRan(t, ns.Wait(t, name), v1alpha1.ReasonCancelled).MessageHas("cancel")
	})
}

func TestDeletionMidRunEndsTheTool(t *testing.T) {
	t.Parallel()
	for _, cascade := range []string{"background", "foreground", "orphan"} {
		t.Run(cascade, func(t *testing.T) {
			t.Parallel()
			ns := harness.NewNamespace(t)
			execution, pod := midRun(t, ns)
			if onContainer(t, ns, execution, "echo") == "" {
				t.Fatal("the node does not show the runner while it runs")
			}
			ns.Kubectl(t, "delete", "tex", execution.Name, "--cascade="+cascade, "--timeout=2m")
			waitGone(t, pod)
			harness.Eventually(t, func() error {
				if pid := onContainer(t, ns, execution, "echo"); pid != "" {
					return fmt.Errorf("the runner lives on as process %s", pid)
				}
				return nil
			})
		})
	}
}

func TestNamespaceDeletedMidRunGoesAway(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	midRun(t, ns)
	ns.Kubectl(t, "delete", "namespace", ns.Name, "--wait=false")
	waitGone(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns.Name}})
}

func TestTTL(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	withTTL := func(seconds int32) *harness.Builder {
		call := harness.Shell("echo ran")
		call.Spec.TTLSecondsAfterFinished = &seconds
		return call
	}
	kept, lowered := ns.Run(t, withTTL(-1)), ns.Run(t, withTTL(3600))

	// A TTL of 0 counts from the finish, and lets the tool run.
	held := withTTL(0)
	held.Spec.Call.Script = new(harness.ShellHold)
	running := ns.Hold(t, held)
	patchSpec(t, ns, running.Execution.Name, `{"cancel": true}`)
	waitGone(t, running.Execution)

	// Both finished before the one that has expired.
	harness.Expect(t, ns.Get(t, kept.Name)).Completed()
	harness.Expect(t, ns.Get(t, lowered.Name)).Completed()
	patchSpec(t, ns, lowered.Name, `{"ttlSecondsAfterFinished": 1}`)
	waitGone(t, lowered)
}
