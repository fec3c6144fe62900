package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// System is the namespace that Toolcell is installed in.
var System = &Namespace{Name: "toolcell-system"}

// AuditLines returns the manager's audit lines that mention a UID, decoded, from all its replicas.
func AuditLines(t testing.TB, uid types.UID) (lines []map[string]any) {
	t.Helper()
	for _, pod := range managerPods(t, manager(t)) {
		for line := range strings.Lines(System.Kubectl(t, "logs", pod.Name)) {
			var fields map[string]any
			if strings.Contains(line, string(uid)) && json.Unmarshal([]byte(line), &fields) == nil && fields["logger"] == "audit" {
				lines = append(lines, fields)
			}
		}
	}
	return lines
}

// SetManagerFlag runs the manager with --name=value until the test ends. That restarts it for everyone, so the
// test must not be parallel.
func SetManagerFlag(t testing.TB, name, value string) {
	t.Helper()
	original := manager(t).Spec.Template.Spec.Containers[0].Args
	prefix := "--" + name + "="
	args := slices.DeleteFunc(slices.Clone(original), func(arg string) bool { return strings.HasPrefix(arg, prefix) })
	t.Cleanup(func() { setManagerArgs(t, original) })
	setManagerArgs(t, append(args, prefix+value))
}

// SetManagerEnv is SetManagerFlag for environment variables.
func SetManagerEnv(t testing.TB, variables ...corev1.EnvVar) {
	t.Helper()
	deployment := manager(t)
	t.Cleanup(func() { roll(t, deployment.Name, func(spec *appsv1.DeploymentSpec) { *spec = deployment.Spec }) })
	roll(t, deployment.Name, func(spec *appsv1.DeploymentSpec) {
		spec.Template.Spec.Containers[0].Env = append(spec.Template.Spec.Containers[0].Env, variables...)
	})
}

func setManagerArgs(t testing.TB, args []string) {
	t.Helper()
	deployment := manager(t)
	patch := client.StrategicMergeFrom(deployment.DeepCopy())
	deployment.Spec.Template.Spec.Containers[0].Args = args
	if err := Client(t).Patch(context.Background(), deployment, patch); err != nil {
		t.Fatalf("patching the manager: %v", err)
	}
	System.Kubectl(t, "rollout", "status", "deployment/"+deployment.Name, "--timeout="+patience.String())
	// A rollout is complete while a terminating replica may still lead.
	Eventually(t, func() error {
		for _, pod := range managerPods(t, deployment) {
			if !slices.Equal(pod.Spec.Containers[0].Args, args) {
				return fmt.Errorf("manager %s still has the arguments %q", pod.Name, pod.Spec.Containers[0].Args)
			}
		}
		return nil
	})
}

func manager(t testing.TB) *appsv1.Deployment {
	t.Helper()
	deployment := &appsv1.Deployment{}
	if err := Client(t).Get(context.Background(), client.ObjectKey{Namespace: System.Name, Name: "toolcell-manager"}, deployment); err != nil {
		t.Fatalf("finding the manager: %v", err)
	}
	return deployment
}

func managerPods(t testing.TB, deployment *appsv1.Deployment) []corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	if err := Client(t).List(context.Background(), &pods, client.InNamespace(System.Name), client.MatchingLabels(deployment.Spec.Selector.MatchLabels)); err != nil {
		t.Fatalf("listing the manager's Pods: %v", err)
	}
	return pods.Items
}
