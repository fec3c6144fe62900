package harness

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// Pool lists, by name, the Pods that a Tool owns, ready or not.
func (ns *Namespace) Pool(t testing.TB, tool string) []corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	Eventually(t, func() error {
		return Client(t).List(t.Context(), &pods, client.InNamespace(ns.Name), client.HasLabels{SandboxLabel})
	})
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		return owner == nil || owner.Kind != "Tool" || owner.Name != tool
	})
}

// WaitWarm returns a Tool's pool once it holds exactly so many Pods, and the status for the present spec calls them ready.
func (ns *Namespace) WaitWarm(t testing.TB, name string, size int) (pods []corev1.Pod) {
	t.Helper()
	starting := func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning }
	Eventually(t, func() error {
		pods = ns.Pool(t, name)
		var tool v1alpha1.Tool
		if err := Client(t).Get(t.Context(), client.ObjectKey{Namespace: ns.Name, Name: name}, &tool); err != nil {
			return err
		}
		if tool.Status.ObservedGeneration != tool.Generation || int(tool.Status.WarmReady) != size || len(pods) != size || slices.ContainsFunc(pods, starting) {
			return fmt.Errorf("generation %d of Tool %s has %d Pods, want %d ready: %+v", tool.Generation, name, len(pods), size, tool.Status)
		}
		return nil
	})
	return pods
}

// ColdAndWarm starts an inline call, and a pool of one Pod with the same sandbox. wait makes the call there too, and
// returns both executions finished. In the VM it makes only the warm call.
func (ns *Namespace) ColdAndWarm(t testing.TB, b *Builder) (wait func() []*v1alpha1.ToolExecution) {
	t.Helper()
	if OnVM() {
		warm := ns.warm(t, b)
		return func() []*v1alpha1.ToolExecution { return []*v1alpha1.ToolExecution{warm()} }
	}
	cold, warm := ns.cold(t, b), ns.warm(t, b)
	return func() []*v1alpha1.ToolExecution {
		t.Helper()
		return []*v1alpha1.ToolExecution{warm(), cold()}
	}
}

func (ns *Namespace) cold(t testing.TB, b *Builder) (wait func() *v1alpha1.ToolExecution) {
	t.Helper()
	name := ns.Create(t, b)
	return func() *v1alpha1.ToolExecution {
		t.Helper()
		execution := ns.Wait(t, name)
		Expect(t, execution).Start(v1alpha1.StartCold)
		return execution
	}
}

func (ns *Namespace) warm(t testing.TB, b *Builder) (wait func() *v1alpha1.ToolExecution) {
	t.Helper()
	return ns.onceWarm(t, ns.callThrough(t, interpreter(b).Warm(1), b))
}

// callThrough creates the Tool with an inline call's timeout, and returns that call as one of the Tool.
func (ns *Namespace) callThrough(t testing.TB, tool *ToolBuilder, b *Builder) *Builder {
	t.Helper()
	tool.Spec.TimeoutSeconds = b.Spec.Call.TimeoutSeconds
	call := Call(ns.CreateTool(t, tool))
	call.Spec.Call = *b.Spec.Call.DeepCopy()
	return call
}

// onceWarm makes a call of a Tool when its pool of one is full.
func (ns *Namespace) onceWarm(t testing.TB, call *Builder) (wait func() *v1alpha1.ToolExecution) {
	return func() *v1alpha1.ToolExecution {
		t.Helper()
		ns.WaitWarm(t, call.Spec.ToolRef.Name, 1)
		execution := ns.Run(t, call)
		Expect(t, execution).Start(v1alpha1.StartWarm)
		return execution
	}
}

// Start checks whether the Pod came from a pool.
func (e Expectation) Start(start v1alpha1.Start) Expectation {
	e.t.Helper()
	receipt := e.execution.Status.Receipt
	return e.That(receipt != nil && receipt.Start == start, "a %s start", start)
}
