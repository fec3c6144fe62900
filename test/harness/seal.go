package harness

import (
	"context"
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

// UnderSandboxPolicies returns a copy of a bare Pod that the NetworkPolicies of a sandbox with a network select.
// They exist once such a sandbox has run in the namespace.
func UnderSandboxPolicies(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Labels = map[string]string{SandboxLabel: sandboxpod.Proxied}
	return pod
}

// PausePolicyEngine freezes kube-router, or kind's kindnetd, until the test ends. Its rules stay, and new Pods get none.
// The node hands out its addresses in turn, so a new Pod does not inherit the rules of one that has just gone.
func (f *Faults) PausePolicyEngine(t testing.TB) {
	t.Helper()
	pid, err := f.onePID("pidof kube-router || pidof kindnetd")
	if err != nil {
		t.Fatalf("finding the policy engine: %v", err)
	}
	t.Cleanup(func() {
		Eventually(t, func() error {
			_, err := f.shell("kill -CONT " + pid)
			return err
		})
	})
	// The timer resumes the engine if the test is killed before its cleanup.
	if _, err := f.shell(fmt.Sprintf("(sleep 600; kill -CONT %[1]s) >/dev/null 2>&1 & kill -STOP %[1]s", pid)); err != nil {
		t.Fatalf("pausing the policy engine: %v", err)
	}
}

// ChangeProxy runs the egress proxy with a changed Deployment until the test ends, and returns once no earlier
// replica is left. That disturbs everyone, so the test must not be parallel.
func ChangeProxy(t testing.TB, change func(*appsv1.DeploymentSpec)) {
	t.Helper()
	original := roll(t, sandboxpod.ProxyName, func(*appsv1.DeploymentSpec) {})
	t.Cleanup(func() { roll(t, sandboxpod.ProxyName, func(spec *appsv1.DeploymentSpec) { *spec = original }) })
	roll(t, sandboxpod.ProxyName, change)
}

// roll changes one of Toolcell's Deployments, and returns its spec once no earlier replica is left.
func roll(t testing.TB, name string, change func(*appsv1.DeploymentSpec)) appsv1.DeploymentSpec {
	t.Helper()
	ctx, c := context.Background(), Client(t) // The test's own context has ended by cleanup.
	deployment := &appsv1.Deployment{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: System.Name, Name: name}, deployment); err != nil {
		t.Fatalf("finding %s: %v", name, err)
	}
	patch := client.MergeFrom(deployment.DeepCopy())
	change(&deployment.Spec)
	if err := c.Patch(ctx, deployment, patch); err != nil {
		t.Fatalf("patching %s: %v", name, err)
	}
	System.Kubectl(t, "rollout", "status", "deployment/"+deployment.Name, "--timeout="+patience.String())
	// A rollout is complete while a terminating replica still answers.
	Eventually(t, func() error {
		var pods corev1.PodList
		if err := c.List(ctx, &pods, client.InNamespace(System.Name), client.MatchingLabels(deployment.Spec.Selector.MatchLabels)); err != nil {
			return err
		}
		terminating := slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
		if terminating || len(pods.Items) != int(*deployment.Spec.Replicas) {
			return fmt.Errorf("%s has %d Pods, want %d and none terminating", name, len(pods.Items), *deployment.Spec.Replicas)
		}
		return nil
	})
	return deployment.Spec
}
