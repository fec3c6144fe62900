package nodes

import (
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

const poolSize = 4

// load makes warm and cold calls that may go to either node. Each begins by asking a server on the first node for a
// path of its own, so that server's log counts the runs, whatever Toolcell says of them.
type load struct {
	ns         *harness.Namespace
	counter    *harness.Neighbour
	warm, cold string
	calls      []call
}

type call struct {
	name, path string
	created    time.Time
}

// newLoad returns once its pool is ready, and has Pods on both nodes.
func newLoad(t *testing.T, timeoutSeconds int32) *load {
	t.Helper()
	vm(t, "power-on")
	l := &load{ns: harness.NewNamespace(t)}
	l.counter = l.ns.Neighbour(t)
	ip, _, _ := net.SplitHostPort(l.counter.Address)
	l.ns.Policy(t, v1alpha1.ToolPolicySpec{Egress: &v1alpha1.EgressGrant{Hosts: []string{l.counter.Address}, PrivateCIDRs: []string{ip + "/32"}}})
	l.addBallast(t)
	l.warm, l.cold = l.tool(t, timeoutSeconds, poolSize, nil), l.tool(t, timeoutSeconds, 0, nil)
	if nodes := nodesOf(l.ns.WaitWarm(t, l.warm, poolSize)); len(nodes) != 2 {
		t.Fatalf("the pool is on %v alone", nodes)
	}
	return l
}

// addBallast reserves a part of the first node, so that the scheduler prefers the second, which is much the smaller.
func (l *load) addBallast(t *testing.T) {
	t.Helper()
	var node corev1.Node
	if err := harness.Client(t).Get(t.Context(), client.ObjectKey{Name: harness.FirstNode}, &node); err != nil {
		t.Fatal(err)
	}
	pod := harness.BarePod(harness.BusyboxImage, "sleep", "900")
	pod.Namespace, pod.Spec.Containers[0].Resources.Requests = l.ns.Name, corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(node.Status.Allocatable.Cpu().MilliValue()/4, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(node.Status.Allocatable.Memory().Value()/2, resource.BinarySI),
	}
	harness.CreateForTest(t, pod)
}

func (l *load) tool(t *testing.T, timeoutSeconds, warm int32, nodeSelector map[string]string) string {
	t.Helper()
	// The VM's kernel charges a whole freeze to the process that was running, which cannot even die until its CPU limit has paid
	// that off. At 200m this takes five times as long as the freeze.
	tool := harness.ShellTool().Timeout(timeoutSeconds).Warm(warm).Limits(v1alpha1.Limits{Memory: "64Mi", CPU: "1"}).Pod(v1alpha1.PodSettings{
		Requests:     &v1alpha1.Requests{CPU: "20m"},
		NodeSelector: nodeSelector, Tolerations: []corev1.Toleration{{Key: "toolcell.dev/vm", Operator: corev1.TolerationOpExists}},
	})
	tool.Spec.Sandbox.Network = &v1alpha1.Network{Allow: []string{l.counter.Address}}
	return l.ns.CreateTool(t, tool)
}

func nodesOf(pods []corev1.Pod) (nodes []string) {
	for _, pod := range pods {
		nodes = append(nodes, pod.Spec.NodeName)
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

func (l *load) submit(t *testing.T, tool, rest string) call {
	t.Helper()
	c := call{path: fmt.Sprint("/run-", len(l.calls))}
	c.name = l.ns.Create(t, harness.Call(tool).Script(l.announcement(c.path)+rest))
	c.created = time.Now()
	l.calls = append(l.calls, c)
	return c
}

// announcement ignores the server's 404.
func (l *load) announcement(path string) string {
	return "wget -qO- http://" + l.counter.Address + path + " 2>/dev/null; echo announced\n"
}

// keepUp makes a call each second, warm and cold in turn.
func (l *load) keepUp(t *testing.T, seconds int) {
	t.Helper()
	for i := range seconds {
		l.submit(t, []string{l.warm, l.cold}[i%2], "")
		time.Sleep(time.Second)
	}
}

// occupyVM returns a call that runs on the second node, and goes on for so many seconds.
func (l *load) occupyVM(t *testing.T, timeoutSeconds, seconds int32) call {
	t.Helper()
	c := l.submit(t, l.tool(t, timeoutSeconds, 0, map[string]string{corev1.LabelHostname: harness.VMNode}), fmt.Sprint("sleep ", seconds))
	l.ns.WaitForOutput(t, c.name)
	return c
}

// expectMovedOn checks the calls that were created from a time on, and that the pool is whole again.
func (l *load) expectMovedOn(t *testing.T, from time.Time) {
	t.Helper()
	var longest time.Duration
	late := slices.DeleteFunc(slices.Clone(l.calls), func(c call) bool { return c.created.Before(from) })
	for _, c := range late {
		execution := l.ns.Wait(t, c.name)
		harness.Expect(t, execution).Completed().That(execution.Status.Receipt.NodeName == harness.FirstNode, "a Pod on the first node")
		longest = max(longest, execution.Status.CompletionTime.Sub(execution.CreationTimestamp.Time))
	}
	if t.Logf("%d calls finished on the first node, the slowest in %v", len(late), longest); len(late) == 0 {
		t.Fatal("no call was created in that time")
	}
	harness.Eventually(t, func() error {
		if nodes := nodesOf(l.ns.WaitWarm(t, l.warm, poolSize)); !slices.Equal(nodes, []string{harness.FirstNode}) {
			return fmt.Errorf("the pool is on %v", nodes)
		}
		return nil
	})
}

// expectNoneRanTwice waits for every call. As a control, it then makes one that announces itself twice.
func (l *load) expectNoneRanTwice(t *testing.T) {
	t.Helper()
	var finished []*v1alpha1.ToolExecution
	for _, c := range l.calls {
		finished = append(finished, l.ns.Wait(t, c.name))
	}
	harness.Expect(t, l.ns.Run(t, harness.Call(l.warm).Script(l.announcement("/twice")+l.announcement("/twice")))).Completed()
	runs, endings := map[string]int{}, map[v1alpha1.Reason]int{}
	for _, path := range l.counter.Requests(t) {
		runs[path]++
	}
	if runs["/twice"] != 2 {
		t.Fatalf("the server counted %d runs of the control, so its counts show nothing", runs["/twice"])
	}
	for i, execution := range finished {
		count := runs[l.calls[i].path]
		endings[execution.Status.Reason]++
		harness.Expect(t, execution).That(count <= 1, "at most one run, got %d", count).
			That(count == 1 || execution.Status.Phase == v1alpha1.PhaseFailed, "a run of a call that succeeded")
	}
	t.Logf("all calls ended as %v", endings)
}
