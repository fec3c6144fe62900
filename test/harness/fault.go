package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// LeaseName is the Lease in System that the manager's leader holds.
const LeaseName = "toolcell-manager"

// StartOnNode starts a Pod as root among the processes of the cluster's only node, and returns its name.
func (ns *Namespace) StartOnNode(t testing.TB, pod *corev1.Pod) string {
	t.Helper()
	return ns.startOn(t, onlyNode(t), pod)
}

func onlyNode(t testing.TB) string {
	t.Helper()
	var nodes corev1.NodeList
	if err := Client(t).List(t.Context(), &nodes); err != nil || len(nodes.Items) != 1 {
		t.Fatalf("want a cluster of one node, found %d (error: %v)", len(nodes.Items), err)
	}
	return nodes.Items[0].Name
}

func (ns *Namespace) startOn(t testing.TB, node string, pod *corev1.Pod) string {
	t.Helper()
	pod = pod.DeepCopy()
	placeOnNode(pod, node)
	pod.Spec.ActiveDeadlineSeconds = new(int64(3600))
	return ns.startPod(t, pod, func(s corev1.ContainerStatus) bool { return s.State.Running != nil }).Name
}

// Faults kills parts of the cluster. That disturbs everyone, so a test that uses it must not be parallel.
type Faults struct {
	ns  *Namespace
	pod string
}

// Faults starts the Pod from which signals are sent. The test ends only once the manager has recovered.
func (ns *Namespace) Faults(t testing.TB) *Faults {
	t.Helper()
	return ns.FaultsOn(t, onlyNode(t))
}

// FaultsOn is Faults for one node of several.
func (ns *Namespace) FaultsOn(t testing.TB, node string) *Faults {
	t.Helper()
	t.Cleanup(func() { awaitManagers(t) })
	return &Faults{ns: ns, pod: ns.startOn(t, node, BarePod(BusyboxImage, "sleep", "3600"))}
}

// Restart kills a program of the node, such as kubelet or kube-apiserver, and returns once another has taken its place.
func (f *Faults) Restart(t testing.TB, program string) {
	t.Helper()
	var pid string
	Eventually(t, func() (err error) {
		pid, err = f.onePID("pidof " + program)
		return err
	})
	f.kill(t, pid, "KILL")
	Eventually(t, func() error {
		_, err := f.onePID("pidof " + program)
		return err
	})
}

// KillLeader sends the leading manager a signal, such as KILL or TERM, and returns once another leads.
func (f *Faults) KillLeader(t testing.TB, signal string) {
	t.Helper()
	var holder, pid string
	pod := &corev1.Pod{}
	Eventually(t, func() (err error) {
		if holder, err = leader(t); err != nil {
			return err
		}
		name, _, _ := strings.Cut(holder, "_")
		if err := Client(t).Get(t.Context(), client.ObjectKey{Namespace: System.Name, Name: name}, pod); err != nil {
			return err
		}
		statuses := pod.Status.ContainerStatuses
		if len(statuses) == 0 || statuses[0].State.Running == nil {
			return fmt.Errorf("the leader %s does not run", name)
		}
		_, id, _ := strings.Cut(statuses[0].ContainerID, "://")
		pid, err = f.onePID("grep -ls " + id + " /proc/[0-9]*/cgroup | cut -d/ -f3")
		return err
	})
	f.kill(t, pid, signal)
	// A new Pod starts at once, where the kubelet would restart this one after ever longer pauses.
	Eventually(t, func() error { return client.IgnoreNotFound(Client(t).Delete(t.Context(), pod)) })
	Eventually(t, func() error {
		next, err := leader(t)
		if err == nil && next == holder {
			return fmt.Errorf("%s still holds the lease", holder)
		}
		return err
	})
}

// kill returns once the process is gone. The signal may cut the very connection that sends it, so only a later
// look counts.
func (f *Faults) kill(t testing.TB, pid, signal string) {
	t.Helper()
	signalled := "/tmp/signalled-" + pid // A second TERM would make the manager exit without its shutdown.
	Eventually(t, func() error {
		_, err := f.shell(fmt.Sprintf("[ -e %[1]s ] || { touch %[1]s; kill -%[2]s %[3]s; }; [ ! -e /proc/%[3]s ]", signalled, signal, pid))
		return err
	})
}

func (f *Faults) onePID(script string) (string, error) {
	output, err := f.shell(script)
	if pids := strings.Fields(output); err == nil && len(pids) != 1 {
		return "", fmt.Errorf("%s found the processes %v, want one", script, pids)
	}
	return strings.TrimSpace(output), err
}

func (f *Faults) shell(script string) (string, error) {
	return f.ns.TryKubectl("", "exec", f.pod, "--", "sh", "-c", script)
}

func leader(t testing.TB) (string, error) {
	t.Helper()
	var lease coordinationv1.Lease
	if err := Client(t).Get(context.Background(), client.ObjectKey{Namespace: System.Name, Name: LeaseName}, &lease); err != nil {
		return "", err
	}
	if holder := ptr.Deref(lease.Spec.HolderIdentity, ""); holder != "" {
		return holder, nil
	}
	return "", fmt.Errorf("nobody holds Lease %s", LeaseName)
}

// StopManagers scales the manager to zero, and returns once its Pods are gone. It comes back when resume is called,
// or when the test ends.
func StopManagers(t testing.TB) (resume func()) {
	t.Helper()
	replicas := *manager(t).Spec.Replicas
	resume = func() { scaleManager(t, replicas) }
	t.Cleanup(resume)
	scaleManager(t, 0)
	return resume
}

func scaleManager(t testing.TB, replicas int32) {
	t.Helper()
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))
	if err := Client(t).Patch(context.Background(), manager(t), patch); err != nil {
		t.Fatalf("scaling the manager: %v", err)
	}
	awaitManagers(t)
}

// awaitManagers returns once the manager has as many Pods as it should, all of them ready.
func awaitManagers(t testing.TB) {
	t.Helper()
	deployment := manager(t)
	Eventually(t, func() error {
		pods := managerPods(t, deployment)
		unready := slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
			return pod.DeletionTimestamp != nil || len(pod.Status.ContainerStatuses) == 0 || !pod.Status.ContainerStatuses[0].Ready
		})
		if unready || len(pods) != int(*deployment.Spec.Replicas) {
			return fmt.Errorf("the manager has %d Pods, want %d that are ready", len(pods), *deployment.Spec.Replicas)
		}
		return nil
	})
}
