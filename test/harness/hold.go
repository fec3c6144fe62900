package harness

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// A script stops at one of these lines until the test releases it, so that a test need not guess at timing.
const (
	ShellHold  = "touch /tmp/held; while [ -e /tmp/held ]; do sleep 0.1; done\n"
	PythonHold = "import os, time\nopen('/tmp/held', 'w').close()\nwhile os.path.exists('/tmp/held'): time.sleep(0.1)\n"
)

// Held is an execution whose tool waits at ShellHold or PythonHold.
type Held struct {
	// Execution and Pod are as they were when the tool began to run.
	Execution *v1alpha1.ToolExecution
	Pod       *corev1.Pod
	ns        *Namespace
}

// Hold creates an execution, and returns once its script has reached the hold. The timeout defaults to 5 minutes.
// It looks with kubectl exec, whose threads count against the tool's process limit while they last.
func (ns *Namespace) Hold(t testing.TB, b *Builder) *Held {
	t.Helper()
	if b.Spec.Call.TimeoutSeconds == nil {
		b = (&Builder{*b.DeepCopy()}).Timeout(300)
	}
	h := &Held{Execution: ns.WaitRunning(t, ns.Create(t, b)), Pod: &corev1.Pod{}, ns: ns}
	if err := Client(t).Get(t.Context(), client.ObjectKey{Namespace: ns.Name, Name: h.Execution.Status.Receipt.PodName}, h.Pod); err != nil {
		t.Fatalf("finding the Pod: %v\n%s", err, describe(ns.Get(t, h.Execution.Name)))
	}
	ns.WaitUntil(t, h.Execution.Name, func(*v1alpha1.ToolExecutionStatus) bool { return h.exec("test", "-e", "/tmp/held") == nil })
	return h
}

// Release lets the script go on, and returns the execution finished.
func (h *Held) Release(t testing.TB) *v1alpha1.ToolExecution {
	t.Helper()
	h.LetGo(t)
	return h.ns.Wait(t, h.Execution.Name)
}

// LetGo lets the script go on, and does not wait.
func (h *Held) LetGo(t testing.TB) {
	t.Helper()
	// The tool's end kills every process in the Pod, and may take this one before it reports success.
	if err := h.exec("rm", "/tmp/held"); err != nil {
		t.Logf("releasing the tool: %v", err)
	}
}

func (h *Held) exec(command ...string) error {
	_, err := h.ns.TryKubectl("", append([]string{"exec", h.Pod.Name, "--"}, command...)...)
	return err
}
