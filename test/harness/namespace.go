package harness

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// SandboxLabel marks a sandbox Pod. It is spelled out here because scripts outside the project depend on it.
const SandboxLabel = "toolcell.dev/sandbox"

// Namespace is where a test works.
type Namespace struct{ Name string }

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// NewNamespace creates a namespace with the given labels. When the test ends, it checks that no sandbox Pod
// outlives its execution, and deletes the namespace without waiting.
func NewNamespace(t testing.TB, labels ...map[string]string) *Namespace {
	t.Helper()
	stem := notInNames.ReplaceAllString(strings.ToLower(t.Name()), "-")
	object := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: stem[:min(len(stem), 40)] + "-",
		Labels:       map[string]string{"toolcell.dev/test": "true"},
	}}
	for _, more := range labels {
		maps.Copy(object.Labels, more)
	}
	if err := Client(t).Create(t.Context(), object); err != nil {
		t.Fatalf("creating a namespace: %v", err)
	}
	ns := &Namespace{Name: object.Name}
	t.Cleanup(func() {
		defer func() {
			if err := Client(t).Delete(context.Background(), object); client.IgnoreNotFound(err) != nil {
				t.Errorf("deleting namespace %s: %v", ns.Name, err)
			}
		}()
		if !t.Failed() {
			Eventually(t, func() error { return ns.nothingLeft(Client(t)) })
		}
	})
	return ns
}

// nothingLeft allows only the Pods of unfinished executions and sessions, and the warm Pods that a Tool owns.
func (ns *Namespace) nothingLeft(c client.Client) error {
	ctx := context.Background() // The test's own has ended.
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.InNamespace(ns.Name), client.HasLabels{SandboxLabel}); err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if owner := metav1.GetControllerOf(&pod); owner != nil {
			var execution v1alpha1.ToolExecution
			var session v1alpha1.ToolSession
			key := client.ObjectKey{Namespace: ns.Name, Name: owner.Name}
			if owner.Kind == "Tool" || (c.Get(ctx, key, &execution) == nil && execution.UID == owner.UID && !execution.Status.Finished()) ||
				(c.Get(ctx, key, &session) == nil && session.UID == owner.UID && !session.Status.Finished()) {
				continue
			}
		}
		return fmt.Errorf("sandbox Pod %s/%s is left (phase %s, deletionTimestamp %v)", ns.Name, pod.Name, pod.Status.Phase, pod.DeletionTimestamp)
	}
	return nil
}

// Run creates an execution, and returns it finished.
func (ns *Namespace) Run(t testing.TB, b *Builder) *v1alpha1.ToolExecution {
	t.Helper()
	return ns.Wait(t, ns.Create(t, b))
}

// Create creates an execution, and returns its name. A builder without a name can be used many times.
func (ns *Namespace) Create(t testing.TB, b *Builder) string {
	t.Helper()
	name, err := ns.TryCreate(t, b)
	if err != nil {
		t.Fatalf("creating an execution: %v", err)
	}
	return name
}

// TryCreate is Create for an execution that the API server may refuse.
func (ns *Namespace) TryCreate(t testing.TB, b *Builder) (string, error) {
	t.Helper()
	execution := b.DeepCopy()
	execution.Namespace, execution.GenerateName = ns.Name, "call-"
	placeSandbox(execution.Spec.Sandbox, &execution.Spec.Call.TimeoutSeconds)
	err := Client(t).Create(t.Context(), execution, client.FieldValidation(metav1.FieldValidationStrict))
	return execution.Name, err
}

// Get returns an execution as it is.
func (ns *Namespace) Get(t testing.TB, name string) *v1alpha1.ToolExecution {
	t.Helper()
	return ns.WaitUntil(t, name, func(*v1alpha1.ToolExecutionStatus) bool { return true })
}

// Wait returns an execution once it has finished.
func (ns *Namespace) Wait(t testing.TB, name string) *v1alpha1.ToolExecution {
	t.Helper()
	return ns.WaitUntil(t, name, (*v1alpha1.ToolExecutionStatus).Finished)
}

// WaitRunning returns an execution once its call was handed to a Pod, and before it has finished.
func (ns *Namespace) WaitRunning(t testing.TB, name string) *v1alpha1.ToolExecution {
	t.Helper()
	return ns.WaitUntil(t, name, func(s *v1alpha1.ToolExecutionStatus) bool { return s.Phase == v1alpha1.PhaseRunning })
}

// WaitForOutput returns an execution once its status shows some stdout.
func (ns *Namespace) WaitForOutput(t testing.TB, name string) *v1alpha1.ToolExecution {
	t.Helper()
	return ns.WaitUntil(t, name, func(s *v1alpha1.ToolExecutionStatus) bool { return s.Stdout != "" })
}

// WaitUntil returns an execution once its status is as wanted. The test fails if it finishes in another state.
func (ns *Namespace) WaitUntil(t testing.TB, name string, wanted func(*v1alpha1.ToolExecutionStatus) bool) *v1alpha1.ToolExecution {
	t.Helper()
	var execution *v1alpha1.ToolExecution
	Eventually(t, func() error {
		t.Helper()
		execution = &v1alpha1.ToolExecution{}
		if err := Client(t).Get(t.Context(), client.ObjectKey{Namespace: ns.Name, Name: name}, execution); err != nil {
			return err
		}
		if wanted(&execution.Status) {
			return nil
		}
		if execution.Status.Finished() {
			t.Fatalf("finished before it reached the awaited state\n%s", describe(execution))
		}
		return fmt.Errorf("still waiting\n%s", describe(execution))
	})
	return execution
}
