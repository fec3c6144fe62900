package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// warmTool creates a Tool, and returns once its pool is full.
func warmTool(t *testing.T, ns *harness.Namespace, b *harness.ToolBuilder) (name string, pool []corev1.Pod) {
	t.Helper()
	name = ns.CreateTool(t, b)
	return name, ns.WaitWarm(t, name, int(b.Spec.Warm))
}

func podNames(pods []corev1.Pod) sets.Set[string] {
	names := sets.New[string]()
	for i := range pods {
		names.Insert(pods[i].Name)
	}
	return names
}

// waitWarmReason returns a Tool's Warm condition once it has the reason.
func waitWarmReason(t *testing.T, ns *harness.Namespace, tool string, reason v1alpha1.Reason) (warm *metav1.Condition) {
	t.Helper()
	harness.Eventually(t, func() error {
		if warm = meta.FindStatusCondition(ns.Tool(t, tool).Status.Conditions, v1alpha1.ConditionWarm); warm == nil || warm.Reason != string(reason) {
			return fmt.Errorf("the Tool has the condition %v, want the reason %s", warm, reason)
		}
		return nil
	})
	return warm
}

func TestWarmPodsServeOneExecutionEach(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t, restricted)
	tool, pool := warmTool(t, ns, harness.ShellTool().Warm(2))
	held := sets.New[[2]string]()
	stopWatching := harness.Watch(t, &corev1.PodList{}, func(event watch.Event) {
		pod := event.Object.(*corev1.Pod)
		if owner := metav1.GetControllerOf(pod); owner != nil && owner.Kind == "ToolExecution" {
			held.Insert([2]string{owner.Name, pod.Name})
		}
	}, client.InNamespace(ns.Name))

	var calls []string
	for i := range 3 {
		calls = append(calls, ns.Create(t, harness.Call(tool).Script(fmt.Sprint("printf ", i))))
	}
	used, reported := sets.New[string](), sets.New[[2]string]()
	for i, name := range calls {
		execution := ns.Wait(t, name)
		harness.Expect(t, execution).Completed().Stdout(fmt.Sprint(i))
		used.Insert(execution.Status.Receipt.PodName)
		reported.Insert([2]string{name, execution.Status.Receipt.PodName})
	}
	if used.Len() != 3 || !used.IsSuperset(podNames(pool)) {
		t.Errorf("three calls used %v, want a Pod each, among them %v", used, podNames(pool))
	}
	if refilled := podNames(ns.WaitWarm(t, tool, 2)); refilled.Intersection(used).Len() > 0 {
		t.Errorf("the pool holds %v, after calls used %v", refilled, used)
	}
	if stopWatching(); !held.Equal(reported) {
		t.Errorf("the executions held %v, want only %v", held, reported)
	}
}

func TestWarmPoolThatIsEmptyFallsBackToCold(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	// A scheduling gate keeps the pool empty. Without one, its refill would race the call.
	ns.MutatePods(t, `[{"op":"add","path":"/spec/schedulingGates","value":[{"name":"toolcell.dev/test"}]}]`)
	tool := ns.CreateTool(t, harness.ShellTool().Warm(1))
	name := ns.Create(t, harness.Call(tool).Script("echo cold"))
	harness.Eventually(t, func() error {
		own := ns.Kubectl(t, "get", "pods", `-o=jsonpath={.items[?(@.metadata.ownerReferences[0].kind=="ToolExecution")].metadata.name}`)
		_, err := ns.TryKubectl("", "patch", "pod/"+own, "--type=merge", `-p={"spec":{"schedulingGates":null}}`)
		return err
	})
	harness.Expect(t, ns.Wait(t, name)).Completed().Stdout("cold\n").Start(v1alpha1.StartCold).
		That(len(ns.Pool(t, tool)) == 1, "the pool to keep its Pod")
}

func TestWarmPodsThatAreSlowAreCreatedOnce(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	created := sets.New[string]()
	stopWatching := harness.Watch(t, &corev1.PodList{}, func(event watch.Event) {
		created.Insert(event.Object.(*corev1.Pod).Name)
	}, client.InNamespace(ns.Name))

	tool := ns.CreateTool(t, harness.ShellTool().Warm(20).Pod(v1alpha1.PodSettings{NodeSelector: map[string]string{"toolcell.dev/test": "no-such-node"}}))
	harness.Eventually(t, func() error {
		if pool := ns.Pool(t, tool); len(pool) < 20 || slices.ContainsFunc(pool, func(pod corev1.Pod) bool { return len(pod.Status.Conditions) == 0 }) {
			return fmt.Errorf("the pool has %d Pods, want 20 that the scheduler has seen", len(pool))
		}
		return nil
	})
	waitWarmReason(t, ns, tool, v1alpha1.ReasonUnschedulable)
	if stopWatching(); created.Len() != 20 {
		t.Errorf("%d Pods were created, want 20", created.Len())
	}
}

func TestWarmPodsFollowTheirTool(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	tool, before := warmTool(t, ns, harness.ShellTool().Function("echo first").Warm(2))
	for _, edit := range []struct{ spec, want string }{
		{`{"script":"echo second $V"}`, "second\n"},
		{`{"env":[{"name":"V","value":"env"}]}`, "second env\n"},
		{`{"sandbox":{"image":"` + harness.PythonImage + `"},"script":"python3 -c 'print(6*7)'"}`, "42\n"},
	} {
		before = ns.WaitWarm(t, tool, len(before))
		// Not by kubectl, whose exit would give the manager time to catch up.
		object := &v1alpha1.Tool{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: tool}}
		if err := harness.Client(t).Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+edit.spec+`}`))); err != nil {
			t.Fatal(err)
		}
		harness.Expect(t, ns.Run(t, harness.Call(tool))).Completed().Stdout(edit.want)
	}
	if after := podNames(ns.WaitWarm(t, tool, 2)); after.Intersection(podNames(before)).Len() > 0 {
		t.Errorf("the pool holds %v, and held %v with the other image", after, podNames(before))
	}
}

func TestWarmPodsGoWithTheirToolUnlessClaimed(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	tool, _ := warmTool(t, ns, harness.ShellTool().Timeout(300).Warm(1))
	running := ns.Hold(t, harness.Call(tool).Script(harness.ShellHold+"echo survived"))
	ns.WaitWarm(t, tool, 1)
	ns.Kubectl(t, "delete", "tool", tool)
	harness.Eventually(t, func() error {
		if left := ns.Pool(t, tool); len(left) > 0 {
			return fmt.Errorf("%v outlive their Tool", podNames(left))
		}
		return nil
	})
	harness.Expect(t, running.Release(t)).Completed().Stdout("survived\n").Start(v1alpha1.StartWarm)
}

func TestWarmToolWithNetwork(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	web := ns.WebServer(t, "web")
	ns.Policy(t, v1alpha1.ToolPolicySpec{Egress: &v1alpha1.EgressGrant{Hosts: []string{web.Host}, PrivateCIDRs: []string{web.CIDR()}}})
	b := harness.ShellTool().Warm(1)
	b.Spec.Sandbox.Network = &v1alpha1.Network{Allow: []string{web.Host}}
	tool, _ := warmTool(t, ns, b)

	execution := ns.Run(t, harness.Call(tool).Script(`wget -qO- http://$1/bytes/7 | wc -c; wget -qO- http://$1:8080/`).Args(web.Host))
	harness.Expect(t, execution).Failed(v1alpha1.ReasonNonZeroExit).Stdout("7\n").StderrHas("403").Start(v1alpha1.StartWarm).
		That(execution.Status.Receipt.Network == v1alpha1.IsolationPolicyVerified, "a receipt that says PolicyVerified").
		That(len(execution.Status.Egress) == 2, "a tally for each port")
}

func TestWarmPoolReportsABrokenImage(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	b := harness.ShellTool().Warm(1)
	// Nothing is dialled for an image that may not be pulled.
	ns.MutatePods(t, `[{"op":"add","path":"/spec/containers/0/imagePullPolicy","value":"Never"}]`)
	b.Spec.Sandbox.Image = "toolcell.local/missing:dev"
	tool := ns.CreateTool(t, b)
	waitWarmReason(t, ns, tool, v1alpha1.ReasonImageUnavailable)
	if ready := ns.WaitTool(t, tool, v1alpha1.ReasonImageUnavailable); ready.Status != metav1.ConditionFalse || !strings.Contains(ready.Message, "missing:dev") {
		t.Errorf("want Ready=False, naming the image, got %v", ready)
	}

	ns.Kubectl(t, "patch", "tool", tool, "--type=merge", `-p={"spec":{"sandbox":{"image":"`+harness.BusyboxImage+`"}}}`)
	ns.WaitWarm(t, tool, 1)
	ns.WaitTool(t, tool, v1alpha1.ConditionReady)
}

func TestWarmPoolScalesWithinMaxWarm(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	ns.Policy(t, v1alpha1.ToolPolicySpec{MaxWarm: new(int32(2))})
	tool, pool := warmTool(t, ns, harness.ShellTool().Warm(1))
	scale := func(replicas, want int) {
		t.Helper()
		ns.Kubectl(t, "scale", "tool/"+tool, fmt.Sprint("--replicas=", replicas))
		before := podNames(pool)
		pool = ns.WaitWarm(t, tool, want)
		if kept := before.Intersection(podNames(pool)).Len(); kept != min(before.Len(), want) {
			t.Errorf("scaling to %d turned %v into %v", replicas, before, podNames(pool))
		}
	}

	scale(5, 2)
	waitWarmReason(t, ns, tool, v1alpha1.ReasonPolicyDenied)
	// An autoscaler finds the Pods by this selector.
	selector := ns.Kubectl(t, "get", "tool", tool, "--subresource=scale", "-o=jsonpath={.status.selector}")
	if found := ns.Kubectl(t, "get", "pods", "-l", selector, "-o=name"); selector == "" || len(strings.Fields(found)) != 2 {
		t.Errorf("the selector %q finds %q, want the two Pods", selector, found)
	}
	scale(1, 1)
	scale(0, 0)
	harness.Expect(t, ns.Run(t, harness.Call(tool).Script("true"))).Completed().Start(v1alpha1.StartCold)
}

func TestWarmPodsDeadlineIsLoweredForACallThatLasts(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	tool, pool := warmTool(t, ns, harness.ShellTool().Timeout(300).Warm(1))
	held := ns.Hold(t, harness.Call(tool).Script(harness.ShellHold))
	idle := *pool[0].Spec.ActiveDeadlineSeconds
	harness.Eventually(t, func() error {
		if err := harness.Client(t).Get(t.Context(), client.ObjectKeyFromObject(held.Pod), held.Pod); err != nil || *held.Pod.Spec.ActiveDeadlineSeconds == idle {
			return fmt.Errorf("the deadline is unchanged (error: %w)", err)
		}
		return nil
	})
	claimed := *held.Pod.Spec.ActiveDeadlineSeconds
	waited := int64(held.Execution.Status.StartTime.Sub(held.Pod.Status.StartTime.Time).Seconds())
	harness.Expect(t, held.Release(t)).Completed().Start(v1alpha1.StartWarm).
		That(claimed < idle && claimed >= waited+300, "a deadline below %d s with room for the call after %d s, not %d", idle, waited, claimed)
}

// traces leaves something wherever a tool can, if it has an argument, and then prints what it finds.
const traces = `
import ctypes, glob, os, subprocess, sys
libc, key, create = ctypes.CDLL(None), 4242, 0o1600
files = ["/work/trace", "/tmp/trace", "/dev/shm/trace"]
ipc = {"shm": lambda flags: libc.shmget(key, 4096, flags), "sem": lambda flags: libc.semget(key, 1, flags), "msg": lambda flags: libc.msgget(key, flags)}
if sys.argv[1:]:
    for name in files: open(name, "w").close()
    for get in ipc.values(): get(create)
    subprocess.Popen(["sleep", "600"], start_new_session=True)
found = [name for name in files if os.path.exists(name)] + [name for name, get in ipc.items() if get(0) >= 0]
print(*found, *["process" for name in glob.glob("/proc/[0-9]*") if int(name[6:]) not in (1, os.getpid())])
`

func TestWarmPodHasNothingOfTheCallBefore(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	tool, _ := warmTool(t, ns, harness.PythonTool().Warm(2))
	harness.Expect(t, ns.Run(t, harness.Call(tool).Script(traces).Args("leave"))).
		Completed().Start(v1alpha1.StartWarm).Stdout("/work/trace /tmp/trace /dev/shm/trace shm sem msg process\n")
	// One Pod waited beside the first call's, and the other took its place.
	ns.WaitWarm(t, tool, 2)
	for range 2 {
		harness.Expect(t, ns.Run(t, harness.Call(tool).Script(traces))).Completed().Start(v1alpha1.StartWarm).Stdout("\n")
	}
}
