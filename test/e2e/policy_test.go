package e2e

import (
	"fmt"
	"strings"
	"testing"

	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// TestWordcountExampleRunsByDigest covers requireDigest, TestPolicySampleBoundsOnlyLabelledNamespaces covers
// namespaceSelector, and the fault suite covers maxConcurrent.

func policyField(policy, field string) string {
	return fmt.Sprintf("ToolPolicy %q, spec.%s:", policy, field)
}

func deniedBy(t *testing.T, ns *harness.Namespace, call *harness.Builder, policy, field string) {
	t.Helper()
	refusedWithoutPod(t, ns, call, v1alpha1.ReasonPolicyDenied).MessageHas(policyField(policy, field))
}

func TestPolicyFieldRefusesAndAdmits(t *testing.T) {
	t.Parallel()
	shell := func() *harness.Builder { return harness.Shell("echo ran") }
	for _, c := range []struct {
		field             string
		spec              v1alpha1.ToolPolicySpec
		refused, admitted *harness.Builder
	}{
		{"inline", v1alpha1.ToolPolicySpec{Inline: v1alpha1.InlineDenied}, shell(), harness.Call("shell").Script("echo ran")},
		{"images", v1alpha1.ToolPolicySpec{Images: []string{"toolcell.local/busy*"}}, harness.Call("python").Script("print('ran')"), shell()},
		{
			"maxLimits", v1alpha1.ToolPolicySpec{MaxLimits: &v1alpha1.Limits{Memory: "128Mi"}},
			shell().Limits(v1alpha1.Limits{Memory: "129Mi"}), shell().Limits(v1alpha1.Limits{Memory: "128Mi"}),
		},
		{"maxTimeoutSeconds", v1alpha1.ToolPolicySpec{MaxTimeoutSeconds: new(int32(20))}, shell().Timeout(21), shell().Timeout(20)},
	} {
		t.Run(c.field, func(t *testing.T) {
			t.Parallel()
			ns := harness.NewNamespace(t)
			ns.Kubectl(t, "apply", "-f", samples+"python.yaml", "-f", samples+"shell.yaml")
			deniedBy(t, ns, c.refused, ns.Policy(t, c.spec), c.field)
			harness.Expect(t, ns.Run(t, c.admitted)).Completed().Stdout("ran\n")
		})
	}
}

func TestEveryPolicyMustPassAndLowersTheDefaults(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	ns.Policy(t, v1alpha1.ToolPolicySpec{Inline: v1alpha1.InlineAllowed, MaxTimeoutSeconds: new(int32(60)), MaxLimits: &v1alpha1.Limits{Memory: "96Mi"}})
	deniedBy(t, ns, harness.Shell("true").Timeout(60), ns.Policy(t, v1alpha1.ToolPolicySpec{MaxTimeoutSeconds: new(int32(20))}), "maxTimeoutSeconds")
	execution := ns.Run(t, harness.Shell("true"))
	harness.Expect(t, execution).Completed().
		That(execution.Status.Receipt.TimeoutSeconds == 20 && execution.Status.Receipt.Limits.Memory == "96Mi", "20 seconds and 96Mi")
}

func TestPolicyRuntimeClassNames(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	harness.CreateForTest(t, &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: ns.Name}, Handler: "runc"})
	policy := ns.Policy(t, v1alpha1.ToolPolicySpec{RuntimeClassNames: []string{ns.Name}})
	call := harness.Shell(harness.ShellHold)
	for _, class := range []string{"", "another"} {
		call.Spec.Sandbox.RuntimeClassName = class
		deniedBy(t, ns, call, policy, "runtimeClassNames")
	}
	call.Spec.Sandbox.RuntimeClassName = ns.Name
	held := ns.Hold(t, call)
	execution, class := held.Release(t), held.Pod.Spec.RuntimeClassName
	harness.Expect(t, execution).Completed().
		That(class != nil && *class == ns.Name && execution.Status.Receipt.RuntimeClassName == ns.Name, "the class on the Pod and the receipt")
}

func TestPolicySeccompProfiles(t *testing.T) {
	t.Parallel()
	const (
		probe    = "ln -s a b && echo linked; true"
		noLinks  = `{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["symlink", "symlinkat"], "action": "SCMP_ACT_ERRNO"}]}`
		profiles = "/proc/1/root/var/lib/kubelet/seccomp/"
	)
	ns := harness.NewNamespace(t)
	control := ns.Run(t, harness.Shell(probe))
	harness.Expect(t, control).Completed().Stdout("linked\n")
	node, profile := control.Status.Receipt.NodeName, ns.Name+".json"
	ns.OnNode(t, node, fmt.Sprintf("mkdir -p %s; echo '%s' >%s", profiles, noLinks, profiles+profile))
	defer ns.OnNode(t, node, "rm "+profiles+profile)

	with := func(profile string) *harness.Builder {
		tool := harness.ShellTool().Pod(v1alpha1.PodSettings{SeccompProfile: &v1alpha1.SeccompProfile{LocalhostProfile: profile}})
		return harness.Call(ns.CreateTool(t, tool)).Script(probe)
	}
	confined := with(profile)
	refusedWithoutPod(t, ns, confined, v1alpha1.ReasonPolicyDenied).MessageHas("no ToolPolicy grants").MessageHas("spec.seccompProfiles")
	deniedBy(t, ns, with("another.json"), ns.Policy(t, v1alpha1.ToolPolicySpec{SeccompProfiles: []string{profile}}), "seccompProfiles")
	harness.Expect(t, ns.Run(t, confined)).Completed().Stdout("").StderrHas("Operation not permitted")
}

func TestToolOverMaxWarmIsReadyButNotWarm(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	// A policy that allows no warm Pod shows this without starting one.
	policy := ns.Policy(t, v1alpha1.ToolPolicySpec{MaxWarm: new(int32(0))})
	tool := ns.CreateTool(t, harness.ShellTool().Warm(1))
	warm := waitWarmReason(t, ns, tool, v1alpha1.ReasonPolicyDenied)
	if warm.Status != metav1.ConditionFalse || !strings.Contains(warm.Message, policyField(policy, "maxWarm")) {
		t.Errorf("want Warm=False, naming the policy and its field, got %v", warm)
	}
	if ready := ns.WaitTool(t, tool, ""); ready.Status != metav1.ConditionTrue {
		t.Errorf("want Ready=True, since calls still run, got %v", ready)
	}

	ns.Kubectl(t, "delete", "toolpolicy", policy)
	ns.WaitWarm(t, tool, 1)
	ns.Kubectl(t, "wait", "tool/"+tool, "--for=condition=Warm", "--timeout=2m")
}
