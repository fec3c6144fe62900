package scale

import (
	"context"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

const image = "toolcell.local/python:dev"

func (c *cluster) createNamespace(b *testing.B, name string) {
	check(b, c.api.Create(b.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

// createPolicy creates a ToolPolicy that selects one namespace.
func (c *cluster) createPolicy(b *testing.B, namespace string, spec v1alpha1.ToolPolicySpec) {
	spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}}
	check(b, c.api.Create(b.Context(), &v1alpha1.ToolPolicy{ObjectMeta: metav1.ObjectMeta{Name: namespace}, Spec: spec}))
}

func (c *cluster) createTool(b *testing.B, namespace string, warm int32) *v1alpha1.Tool {
	tool := &v1alpha1.Tool{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "python"},
		Spec:       v1alpha1.ToolSpec{Type: v1alpha1.ToolTypeInterpreter, Sandbox: v1alpha1.Sandbox{Image: image, Command: []string{"python3"}}, Warm: warm},
	}
	check(b, c.api.Create(b.Context(), tool))
	return tool
}

// enqueue creates calls as fast as several clients can, and returns the last. None times out during a benchmark.
func (c *cluster) enqueue(b *testing.B, namespace string, count int, image, script string) *v1alpha1.ToolExecution {
	build := func() *v1alpha1.ToolExecution {
		execution := &v1alpha1.ToolExecution{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "waiting-"}}
		execution.Spec.Sandbox = &v1alpha1.Sandbox{Image: image, Command: []string{"python3"}}
		execution.Spec.Call.Script, execution.Spec.Call.StartTimeoutSeconds = new(script), new(int32(3600))
		return execution
	}
	calls, ctx := errgroup.WithContext(b.Context())
	calls.SetLimit(4 * clients)
	for range count - 1 {
		calls.Go(func() error { return c.api.Create(ctx, build()) })
	}
	check(b, calls.Wait())
	last := build()
	check(b, c.api.Create(b.Context(), last))
	return last
}

// timeWarmCall is the time from creating a call of the Tool to seeing its result.
func (c *cluster) timeWarmCall(b *testing.B, tool *v1alpha1.Tool) time.Duration {
	ctx, cancel := context.WithTimeout(b.Context(), patience)
	defer cancel()
	execution := &v1alpha1.ToolExecution{ObjectMeta: metav1.ObjectMeta{Namespace: tool.Namespace, GenerateName: "warm-"}}
	execution.Spec.ToolRef, execution.Spec.Call.Script = &v1alpha1.ToolReference{Name: tool.Name}, new("print(report())")
	began := time.Now()
	check(b, c.run(ctx, execution))
	took := time.Since(began)
	if start := execution.Status.Receipt.Start; start != v1alpha1.StartWarm {
		b.Fatalf("%s had a %s start, want a warm one", execution.Name, start)
	}
	return took
}
