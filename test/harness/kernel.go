package harness

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// InKernel turns an inline call of Python or Shell into a call of a new Tool that has its sandbox, a kernel, and so many
// warm Pods. For a shell script, the kernel's own process becomes the shell.
func (ns *Namespace) InKernel(t testing.TB, b *Builder, warm int32) *Builder {
	t.Helper()
	b = asCell(b)
	return ns.callThrough(t, interpreter(b).Kernel().Warm(warm), b)
}

func asCell(b *Builder) *Builder {
	b = &Builder{*b.DeepCopy()}
	if sandbox := b.Spec.Sandbox; sandbox.Image == BusyboxImage {
		sandbox.Image, sandbox.Command = PythonImage, []string{"python3"}
		b.File("cell.sh", *b.Spec.Call.Script).Script("import os, sys; os.execvp('sh', ['sh', 'cell.sh', *sys.argv[1:]])")
	}
	return b
}

// kernel is cold or warm for a call in a kernel.
func (ns *Namespace) kernel(t testing.TB, b *Builder, start v1alpha1.Start) (wait func() *v1alpha1.ToolExecution) {
	t.Helper()
	if start == v1alpha1.StartCold {
		return ns.cold(t, ns.InKernel(t, b, 0))
	}
	return ns.onceWarm(t, ns.InKernel(t, b, 1))
}

// Displays checks the text of each display, in order. "=> " marks the result.
func (e Expectation) Displays(texts ...string) Expectation {
	e.t.Helper()
	var got []string
	for _, display := range e.status.Displays {
		if display.Result {
			display.Text = "=> " + display.Text
		}
		got = append(got, display.Text)
	}
	return e.That(slices.Equal(got, texts), "the displays %q, got %s", texts, excerpt(fmt.Sprintf("%q", got)))
}

// Raised checks that a cell ended on an exception of the class.
func (e Expectation) Raised(name string) Expectation {
	e.t.Helper()
	return e.Failed(v1alpha1.ReasonNonZeroExit).ExitCode(1).That(e.status.Error != nil && e.status.Error.Name == name, "a %s, got %+v", name, e.status.Error)
}

// Preloading gives a Tool a kernel that preloads the code, as the module named preloaded.
func (ns *Namespace) Preloading(t testing.TB, tool *ToolBuilder, code string) *ToolBuilder {
	t.Helper()
	module := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, GenerateName: "module-"}, Data: map[string]string{"preloaded.py": code}}
	CreateForTest(t, module)
	tool.Spec.Env = append(tool.Spec.Env, v1alpha1.ToolEnvVar{Name: "PYTHONPATH", Value: "/modules"})
	return tool.Kernel("preloaded").Pod(v1alpha1.PodSettings{Data: []v1alpha1.DataVolume{
		{MountPath: "/modules", ConfigMap: &v1alpha1.ConfigMapReference{Name: module.Name}},
	}})
}
