package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// ToolBuilder is a Tool that is yet to be created. Set on it directly what has no method.
type ToolBuilder struct{ v1alpha1.Tool }

// ShellTool is an Interpreter that runs each call's script in busybox's sh.
func ShellTool() *ToolBuilder { return interpreter(Shell("")) }

// PythonTool is an Interpreter that runs each call's script, saved as main.py.
func PythonTool() *ToolBuilder { return interpreter(Python("")) }

func interpreter(like *Builder) *ToolBuilder {
	return &ToolBuilder{v1alpha1.Tool{Spec: v1alpha1.ToolSpec{Type: v1alpha1.ToolTypeInterpreter, Sandbox: *like.Spec.Sandbox}}}
}

// Function makes the Tool a Function with a script of its own.
func (b *ToolBuilder) Function(script string) *ToolBuilder {
	b.Spec.Type, b.Spec.Script = v1alpha1.ToolTypeFunction, &script
	return b
}

// Kernel gives the Tool a kernel that preloads the modules.
func (b *ToolBuilder) Kernel(preload ...string) *ToolBuilder {
	b.Spec.Kernel = &v1alpha1.Kernel{Preload: preload}
	return b
}

// Prestart has the Function start ahead of its calls.
func (b *ToolBuilder) Prestart() *ToolBuilder {
	b.Spec.Prestart = true
	return b
}

// InputSchema sets the input schema to a JSON text.
func (b *ToolBuilder) InputSchema(schema string) *ToolBuilder {
	b.Spec.InputSchema = json.RawMessage(schema)
	return b
}

// OutputSchema sets the output schema to a JSON text.
func (b *ToolBuilder) OutputSchema(schema string) *ToolBuilder {
	b.Spec.OutputSchema = json.RawMessage(schema)
	return b
}

// Limits sets the sandbox's limits.
func (b *ToolBuilder) Limits(limits v1alpha1.Limits) *ToolBuilder {
	b.Spec.Sandbox.Limits = &limits
	return b
}

// Timeout sets timeoutSeconds. Hold asks for 300, unless its call sets less.
func (b *ToolBuilder) Timeout(seconds int32) *ToolBuilder {
	b.Spec.TimeoutSeconds = &seconds
	return b
}

// Warm sets how many Pods are kept ready.
func (b *ToolBuilder) Warm(pods int32) *ToolBuilder {
	b.Spec.Warm = pods
	return b
}

// Pod sets the Pod's settings.
func (b *ToolBuilder) Pod(settings v1alpha1.PodSettings) *ToolBuilder {
	b.Spec.Pod = &settings
	return b
}

// Call calls a registered Tool.
func Call(tool string) *Builder {
	b := &Builder{}
	b.Spec.ToolRef = &v1alpha1.ToolReference{Name: tool}
	return b
}

// Script sets the call's script.
func (b *Builder) Script(script string) *Builder {
	b.Spec.Call.Script = &script
	return b
}

// CreateTool creates a Tool, and returns its name once the manager has judged it, ready or not.
func (ns *Namespace) CreateTool(t testing.TB, b *ToolBuilder) string {
	t.Helper()
	tool := b.DeepCopy()
	tool.Namespace, tool.GenerateName = ns.Name, "tool-"
	placeSandbox(&tool.Spec.Sandbox, &tool.Spec.TimeoutSeconds)
	if err := Client(t).Create(t.Context(), tool, client.FieldValidation(metav1.FieldValidationStrict)); err != nil {
		t.Fatalf("creating a Tool: %v", err)
	}
	ns.WaitTool(t, tool.Name, "")
	return tool.Name
}

// Tool returns a Tool as it is.
func (ns *Namespace) Tool(t testing.TB, name string) *v1alpha1.Tool {
	t.Helper()
	tool := &v1alpha1.Tool{}
	Eventually(t, func() error {
		return Client(t).Get(t.Context(), client.ObjectKey{Namespace: ns.Name, Name: name}, tool)
	})
	return tool
}

// WaitTool returns a Tool's Ready condition once it describes the present spec and has the reason: Ready,
// ToolInvalid or PolicyDenied. The empty reason stands for any.
func (ns *Namespace) WaitTool(t testing.TB, name string, reason v1alpha1.Reason) (ready *metav1.Condition) {
	t.Helper()
	Eventually(t, func() error {
		var tool v1alpha1.Tool
		if err := Client(t).Get(t.Context(), client.ObjectKey{Namespace: ns.Name, Name: name}, &tool); err != nil {
			return err
		}
		ready = meta.FindStatusCondition(tool.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || ready.ObservedGeneration != tool.Generation || (reason != "" && ready.Reason != string(reason)) {
			return fmt.Errorf("generation %d of Tool %s has the condition %v, want the reason %q", tool.Generation, name, ready, reason)
		}
		return nil
	})
	return ready
}

// Policy creates a ToolPolicy that selects this namespace alone, and returns its name once it is in force.
func (ns *Namespace) Policy(t testing.TB, spec v1alpha1.ToolPolicySpec) string {
	t.Helper()
	name := ns.createPolicy(t, spec)
	AwaitPolicies(t)
	return name
}

// AwaitPolicies returns once the manager has seen every change to a ToolPolicy so far. A policy has no status, but
// changes reach the manager in order, so it is enough that one more takes effect, in a namespace of its own.
func AwaitPolicies(t testing.TB) {
	t.Helper()
	probe := NewNamespace(t)
	probe.createPolicy(t, v1alpha1.ToolPolicySpec{RequireDigest: true})
	probe.WaitTool(t, probe.CreateTool(t, ShellTool()), v1alpha1.ReasonPolicyDenied)
}

func (ns *Namespace) createPolicy(t testing.TB, spec v1alpha1.ToolPolicySpec) string {
	t.Helper()
	spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: ns.Name}}
	policy := &v1alpha1.ToolPolicy{ObjectMeta: metav1.ObjectMeta{GenerateName: ns.Name + "-"}, Spec: spec}
	CreateForTest(t, policy)
	return policy.Name
}

// CreateForTest creates an object, and deletes it when the test ends. It suits those that no namespace holds.
func CreateForTest(t testing.TB, object client.Object) {
	t.Helper()
	if err := Client(t).Create(t.Context(), object, client.FieldValidation(metav1.FieldValidationStrict)); err != nil {
		t.Fatalf("creating a %T: %v", object, err)
	}
	t.Cleanup(func() {
		if err := Client(t).Delete(context.Background(), object); client.IgnoreNotFound(err) != nil {
			t.Errorf("deleting %T %s: %v", object, object.GetName(), err)
		}
	})
}
