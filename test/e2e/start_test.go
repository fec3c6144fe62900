package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

func neverRan(t *testing.T, execution *v1alpha1.ToolExecution, reason v1alpha1.Reason) harness.Expectation {
	t.Helper()
	return harness.Expect(t, execution).Failed(reason).Condition(v1alpha1.ConditionStarted, metav1.ConditionFalse).
		Stdout("").That(execution.Status.ExitCode == nil, "no exit code")
}

func startingWithin(seconds int32) *harness.Builder {
	call := harness.Shell("echo ran")
	call.Spec.Call.StartTimeoutSeconds = &seconds
	return call
}

func pendingOn(cause string) func(*v1alpha1.ToolExecutionStatus) bool {
	return func(s *v1alpha1.ToolExecutionStatus) bool {
		return s.Phase == v1alpha1.PhasePending && strings.Contains(s.Message, cause)
	}
}

// setQuota creates the ResourceQuota "tight", and returns once it is counted.
func setQuota(t *testing.T, ns *harness.Namespace, hard string) {
	t.Helper()
	ns.Kubectl(t, "create", "quota", "tight", "--hard", hard)
	ns.Kubectl(t, "wait", "quota/tight", "--for=jsonpath={.status.used}", "--timeout=2m")
}

func TestMissingImageFailsBeforeTheStartTimeout(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	// The neighbour stands in for a registry, so that the pull stays in the cluster.
	image := ns.Neighbour(t).Address + "/missing:1"
	call := harness.Command(image, "true")
	call.Spec.Call.StartTimeoutSeconds = new(int32(900))
	neverRan(t, ns.Run(t, call), v1alpha1.ReasonImageUnavailable).MessageHas(image).MessageHas("check its name")
}

func TestSandboxThatFitsNoNodeIsUnschedulable(t *testing.T) {
	t.Parallel()
	call := startingWithin(10).Limits(v1alpha1.Limits{Memory: "900Gi"})
	neverRan(t, harness.NewNamespace(t).Run(t, call), v1alpha1.ReasonUnschedulable).
		MessageHas("Insufficient memory").MessageHas("lower the sandbox's limits")
}

func TestFullQuotaIsWaitedForUntilTheStartTimeout(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	setQuota(t, ns, "pods=0")
	patient := ns.Create(t, startingWithin(900))
	neverRan(t, ns.Run(t, startingWithin(2)), v1alpha1.ReasonQuotaExceeded).MessageHas("ResourceQuota tight").MessageHas("startTimeoutSeconds")

	ns.WaitUntil(t, patient, pendingOn("ResourceQuota tight"))
	ns.Kubectl(t, "delete", "quota", "tight")
	harness.Expect(t, ns.Wait(t, patient)).Completed().Stdout("ran\n")
}

func TestQuotaOfOnePodServesExecutionsInOrder(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	setQuota(t, ns, "pods=0")
	created := watchCreations(t, ns, "ToolExecution")
	// Their names are random and most share a second, so neither gives the order. Chance would, once in 720 runs.
	var names []string
	for i := range 6 {
		names = append(names, ns.Create(t, startingWithin(900).Script(fmt.Sprint("echo ", i))))
	}
	ns.WaitUntil(t, names[0], pendingOn("ResourceQuota tight"))
	for _, name := range names {
		ns.WaitUntil(t, name, func(s *v1alpha1.ToolExecutionStatus) bool { return s.Message != "" })
	}

	ns.Kubectl(t, "patch", "quota", "tight", "--type=merge", `-p={"spec":{"hard":{"pods":"1"}}}`)
	for i, name := range names {
		harness.Expect(t, ns.Wait(t, name)).Completed().Stdout(fmt.Sprintln(i))
	}
	var order []int
	for _, pod := range created() {
		order = append(order, slices.Index(names, pod.owner))
	}
	if len(order) < len(names) || !slices.IsSorted(order) {
		t.Errorf("the executions got their Pods in the order %v, want that of their creation", order)
	}
}

func TestPodThatAdmissionRefusesIsRejected(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	ns.RefusePods(t, "no Pods on Fridays")
	neverRan(t, ns.Run(t, startingWithin(900)), v1alpha1.ReasonPodRejected).MessageHas("no Pods on Fridays")
}

func TestPodThatAdmissionAlters(t *testing.T) {
	t.Parallel()
	run := func(t *testing.T, patch string, call *harness.Builder) *v1alpha1.ToolExecution {
		t.Parallel()
		ns := harness.NewNamespace(t)
		ns.MutatePods(t, patch)
		return ns.Run(t, call)
	}
	t.Run("a sidecar gets it rejected", func(t *testing.T) {
		patch := `[{"op": "add", "path": "/spec/containers/-", "value": {"name": "mesh", "image": "` + harness.BusyboxImage + `", "command": ["true"]}}]`
		neverRan(t, run(t, patch, startingWithin(900)), v1alpha1.ReasonPodRejected).MessageHas(`container "mesh" was added`).MessageHas("exempt Pods")
	})
	// The admission policy refuses the sidecar. It admits this, which leaves it to the manager's own check.
	t.Run("a volume gets it rejected", func(t *testing.T) {
		patch := `[{"op": "add", "path": "/spec/volumes/-", "value": {"name": "extra", "emptyDir": {}}}]`
		neverRan(t, run(t, patch, startingWithin(900)), v1alpha1.ReasonPodRejected).MessageHas(`volume "extra" was added`)
	})
	t.Run("a label does no harm", func(t *testing.T) {
		patch := `[{"op": "add", "path": "/metadata/labels/team", "value": "a"}]`
		harness.Expect(t, run(t, patch, startingWithin(900))).Completed().Stdout("ran\n")
	})
	t.Run("a scheduler that does not exist makes the start time out", func(t *testing.T) {
		patch := `[{"op": "add", "path": "/spec/schedulerName", "value": "absent"}]`
		neverRan(t, run(t, patch, startingWithin(2)), v1alpha1.ReasonStartTimedOut).MessageHas("waiting for Pod").MessageHas("startTimeoutSeconds")
	})
}

func TestNamespaceWithoutItsServiceAccountYet(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	// The quota prolongs the first moment of a namespace.
	setQuota(t, ns, "count/serviceaccounts=0")
	ns.Kubectl(t, "delete", "serviceaccount", "default", "--ignore-not-found")
	harness.Eventually(t, func() error {
		_, err := ns.TryKubectl("", "run", "probe", "--image", harness.BusyboxImage, "--dry-run=server")
		if err == nil || !strings.Contains(err.Error(), "service account") {
			return fmt.Errorf("admission still sees the account (error: %w)", err)
		}
		return nil
	})
	name := ns.Create(t, harness.Shell("echo ran"))
	ns.WaitUntil(t, name, pendingOn("default ServiceAccount"))
	ns.Kubectl(t, "delete", "quota", "tight")
	harness.Expect(t, ns.Wait(t, name)).Completed().Stdout("ran\n")
}

func TestLongestNameRuns(t *testing.T) {
	t.Parallel()
	call := harness.Shell("echo ran")
	call.Name = strings.Repeat("long-name.", 25) + "end"
	harness.Expect(t, harness.NewNamespace(t).Run(t, call)).Completed().Stdout("ran\n")
}

func TestBadObjectIsAnsweredAndStallsNoOther(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	for _, c := range []struct{ name, limits, call, says string }{
		{"cpu-is-an-object", `{"cpu": {"a": 1}}`, `{}`, "limits.cpu"},
		{"cpu-would-hang-a-parser", `{"cpu": "1e-99999999"}`, `{}`, "limits.cpu"},
		{"input-nearly-fills-etcd", `{}`, `{"input": "` + strings.Repeat("x", 1_400_000) + `"}`, "192 KiB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			manifest := fmt.Sprintf(`{"apiVersion": "toolcell.dev/v1alpha1", "kind": "ToolExecution", "metadata": {"name": %q},
				"spec": {"sandbox": {"image": %q, "command": ["true"], "limits": %s}, "call": %s}}`, c.name, harness.BusyboxImage, c.limits, c.call)
			if _, err := ns.TryKubectl(manifest, "create", "-f", "-"); err != nil {
				t.Fatalf("the object did not reach the manager: %.500s", err)
			}
			neverRan(t, ns.Wait(t, c.name), v1alpha1.ReasonInvalidInput).MessageHas(c.says)
		})
	}
	harness.Expect(t, ns.Run(t, harness.Shell("echo ran"))).Completed().Stdout("ran\n")
}

func TestObjectWithNoRoomForAnAnswerIsDeleted(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	// The first size that etcd takes leaves less than one step for a status.
	const etcdLimit, step = 1536 << 10, 400
	for size := etcdLimit - step; ; size -= step {
		name, err := ns.TryCreate(t, harness.Shell("echo ran").Input(`"`+strings.Repeat("x", size)+`"`))
		if err == nil {
			waitGone(t, &v1alpha1.ToolExecution{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: name}})
			break
		}
		if !strings.Contains(err.Error(), "too large") {
			t.Fatal(err)
		}
	}
	harness.Eventually(t, func() error {
		if events := ns.Kubectl(t, "get", "events", "--field-selector=reason=InvalidInput"); !strings.Contains(events, "192 KiB") {
			return fmt.Errorf("no Event says why: %s", events)
		}
		return nil
	})
}
