package e2e

import (
	"bytes"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

func pngWidth(t *testing.T, data []byte) int {
	t.Helper()
	picture, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return picture.Bounds().Dx()
}

const report = `%matplotlib inline
import os, sys
import matplotlib
matplotlib.use("Agg")
import matplotlib.pyplot as plt, pandas as pd
!echo $GREETING
df = pd.read_csv(sys.argv[1])
display(input())
df.plot(figsize=(3, 2)); plt.show(); plt.savefig("saved.png")
plt.figure(figsize=(8, 2)); plt.bar(df.a, df.b)
display(plt.gcf())
plt.figure()
df.head()`

// Not parallel: on a busy node, the imports of the Tool without a preload would outlast the timeout.
func TestNotebookSample(t *testing.T) {
	ns := harness.NewNamespace(t, restricted)
	ns.Kubectl(t, "apply", "-f", samples+"notebook.yaml")
	lazy := ns.CreateTool(t, harness.PythonTool().Kernel().Limits(v1alpha1.Limits{CPU: "1"}))
	call := func(tool string) *harness.Builder {
		return harness.Call(tool).Script(report).Args("in.csv").File("in.csv", "a,b\n1,2\n").Env("GREETING", "hello").Stdin("typed\n")
	}
	ns.WaitWarm(t, "notebook", 1)
	warm := ns.Run(t, call("notebook"))
	ns.Kubectl(t, "scale", "tool/notebook", "--replicas=0")
	ns.WaitWarm(t, "notebook", 0)
	cold, withoutPreload := ns.Create(t, call("notebook")), ns.Create(t, call(lazy))

	harness.Expect(t, warm).Completed().Start(v1alpha1.StartWarm).Stdout("hello\n").Stderr("").Files("saved.png").
		Displays("'typed'", "<Figure size 300x200 with 1 Axes>", "<Figure size 800x200 with 1 Axes>", "=>    a  b\n0  1  2")
	shown := warm.Status.Displays
	if pngWidth(t, shown[1].Base64) >= pngWidth(t, shown[2].Base64) || pngWidth(t, warm.Status.Files[0].Base64) != 300 || !bytes.Contains(shown[3].Base64, []byte("<table")) {
		t.Errorf("the figures are not the cell's, or the table has no HTML: %s", shown[3].Base64)
	}
	for _, name := range []string{cold, withoutPreload} {
		other := ns.Wait(t, name)
		harness.Expect(t, other).Completed().Start(v1alpha1.StartCold).Stdout("hello\n").Files("saved.png")
		if diff := cmp.Diff(shown, other.Status.Displays); diff != "" {
			t.Errorf("%s differs from the warm call: %.2000s", name, diff)
		}
	}

	agent, folder := pluginUser{ns.Agent(t)}, t.TempDir()
	agent.run(t, 0, "describe", warm.Name, "--save", folder)
	if saved, err := os.ReadFile(filepath.Join(folder, "display-2.png")); err != nil || !bytes.Equal(saved, shown[1].Base64) {
		t.Errorf("the plugin did not save the figure: %v", err)
	}
}

func TestBadCellsGetATrueStatus(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t, restricted)
	tool := ns.CreateTool(t, harness.PythonTool().Kernel().Timeout(120))
	const class = "class A:\n    def __repr__(self): return "
	cases := map[string]struct {
		call  *harness.Builder
		check func(harness.Expectation, *v1alpha1.ToolExecutionStatus)
	}{
		"a syntax error": {harness.Call(tool).Script("print(1)\nx = ("), func(e harness.Expectation, _ *v1alpha1.ToolExecutionStatus) {
			e.Raised("SyntaxError").Stdout("").StderrHas(`"/work/main.py", line 2`)
		}},
		"input": {harness.Call(tool).Script("display(1)\ninput()"), func(e harness.Expectation, _ *v1alpha1.ToolExecutionStatus) {
			e.Raised("EOFError").Displays("1")
		}},
		"os._exit": {harness.Call(tool).Script("import os\ndisplay(1)\nos._exit(7)"), func(e harness.Expectation, s *v1alpha1.ToolExecutionStatus) {
			e.Failed(v1alpha1.ReasonNonZeroExit).ExitCode(7).Displays("1").That(s.Error == nil, "no exception")
		}},
		"a segfault": {harness.Call(tool).Script("import ctypes\ndisplay(1)\nctypes.string_at(1)"), func(e harness.Expectation, _ *v1alpha1.ToolExecutionStatus) {
			e.Failed(v1alpha1.ReasonKilled).ExitCode(139).Displays("1")
		}},
		"a closed stdout, and a _repr_html_ that raises": {
			harness.Call(tool).Script("import sys\nsys.stdout.close()\n" + class + "'A'\n    def _repr_html_(self): 1 / 0\nA()"),
			func(e harness.Expectation, _ *v1alpha1.ToolExecutionStatus) {
				e.Completed().Displays("=> A").StderrHas("_repr_html_ failed")
			},
		},
		"a repr of 100 MB": {harness.Call(tool).Script(class + "'x' * 100_000_000\nA()"), func(e harness.Expectation, s *v1alpha1.ToolExecutionStatus) {
			e.Completed().That(len(s.Displays) == 1 && s.Displays[0].Truncated && len(s.Displays[0].Text) <= 256<<10, "one display, cut to the limit").
				That(s.Usage.PeakMemoryBytes < 150_000_000, "no second copy, got %+v", s.Usage)
		}},
		"a cell that writes to the channel": {
			harness.Call(tool).Script(`import os
os.write(200, b'{"error": {"name": "Forged"}}\n{"v": 2, "instance": "a", "jobID": "a", "seq": 1, "end": {"exitCode": 9}}\n')
for _ in range(300): os.write(200, b'x' * 1_000_000)
42`),
			func(e harness.Expectation, s *v1alpha1.ToolExecutionStatus) {
				e.Completed().Displays("=> 42").That(s.Error == nil && s.Usage.PeakMemoryBytes < 64<<20, "no error, and little memory, got %+v", s.Usage)
			},
		},
		"a timeout": {harness.Call(tool).Script("import signal\ndisplay(1)\nsignal.pause()").Timeout(5), func(e harness.Expectation, _ *v1alpha1.ToolExecutionStatus) {
			e.Failed(v1alpha1.ReasonTimedOut).Displays("1")
		}},
		"no script": {harness.Call(tool).Args("-c", "import os; print(os.environ['A'], os.listdir('/proc/self/fd'))").Env("A", "b"),
			func(e harness.Expectation, _ *v1alpha1.ToolExecutionStatus) {
				e.Completed().Stdout("b ['0', '1', '2', '3']\n")
			}},
	}
	names := map[string]string{}
	for name, c := range cases {
		names[name] = ns.Create(t, c.call)
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			execution := ns.Wait(t, names[name])
			c.check(harness.Expect(t, execution), &execution.Status)
		})
	}
}

func TestAThousandFiguresAreCounted(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t, restricted)
	tool := ns.CreateTool(t, harness.PythonTool().Kernel("matplotlib.pyplot").Limits(v1alpha1.Limits{CPU: "1", Output: "64Ki"}).Timeout(200))
	execution := ns.Run(t, harness.Call(tool).Script("import matplotlib.pyplot as plt\nfor n in range(1000): plt.figure().text(0, 0, n); plt.show()\n42"))
	s := execution.Status
	harness.Expect(t, execution).Completed().That(len(s.Displays)+int(s.DisplaysOmitted) == 1001 && len(s.Displays) <= 101, "1001 displays, listed or counted").
		That(s.Displays[0].Kept() && s.Displays[0].MediaType == "image/png" && s.Displays[len(s.Displays)-1].Text == "42", "the first figure, and the result")
}

func TestALargeFigureDoesNotCostALaterOne(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t, restricted)
	tool := harness.PythonTool().Kernel("this", "matplotlib.pyplot").Limits(v1alpha1.Limits{CPU: "1", Output: "1Mi"}).Timeout(200)
	// Python then buffers its streams, and what the preload printed could reach the call's.
	tool.Spec.Sandbox.Command = []string{"python3", "-I"}
	const cell = "import numpy, matplotlib.pyplot as plt\nfor _ in 'ab': plt.figure(figsize=(6, 6)); plt.imshow(numpy.random.rand(450, 450, 3)); plt.show()\nplt.plot([1, 2]);"
	execution := ns.Run(t, harness.Call(ns.CreateTool(t, tool)).Script(cell))
	d := execution.Status.Displays
	harness.Expect(t, execution).Completed().Stdout("").That(len(d) == 3 && d[0].Kept() && !d[1].Kept() && d[2].Size > 0 && d[2].Kept(), "all but the second figure")
}

func TestAPreloadCostsTheCallNothingButMemory(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t, restricted)
	const costly = "import time\nprint('loading')\nheld = b'x' * 100_000_000\nwhile time.process_time() < 2: pass\ntime.sleep(3)"
	tool := ns.CreateTool(t, ns.Preloading(t, harness.PythonTool().Timeout(5), costly))
	within, beyond := ns.Create(t, harness.Call(tool).Script("import time\ntime.process_time() >= 2")), ns.Create(t, harness.Call(tool).Script("len(b'x' * 200_000_000)"))
	execution := ns.Wait(t, within)
	usage := execution.Status.Usage
	harness.Expect(t, execution).Completed().Stdout("").Displays("=> True").
		That(usage.CPUMillis < 1000 && usage.PeakMemoryBytes > 100_000_000, "the preload's memory and none of its CPU, got %+v", usage)
	harness.Expect(t, ns.Wait(t, beyond)).Failed(v1alpha1.ReasonOutOfMemory)
}

func TestAToolThatCannotStartAheadIsNotReady(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t, restricted)
	noPython := harness.ShellTool().Kernel()
	noPython.Spec.Sandbox.Command = []string{"python3"}
	for name, c := range map[string]struct {
		tool   *harness.ToolBuilder
		reason v1alpha1.Reason
		says   string
	}{
		"a module is missing":       {harness.PythonTool().Kernel("json", "torch").Warm(1), v1alpha1.ReasonKernelFailed, "No module named 'torch'"},
		"the image has no Python":   {noPython, v1alpha1.ReasonCommandNotFound, "python3"},
		"the command is not Python": {harness.ShellTool().Kernel(), v1alpha1.ReasonKernelFailed, "Python 3.9 or later"},
		"a Function ends early":     {harness.ShellTool().Function("echo no database >&2; exit 3").Prestart(), v1alpha1.ReasonPrestartFailed, "no database"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tool := ns.CreateTool(t, c.tool)
			call := ns.Create(t, harness.Call(tool))
			if ready := ns.WaitTool(t, tool, c.reason); ready.Status != metav1.ConditionFalse || !strings.Contains(ready.Message, c.says) {
				t.Errorf("got %+v", ready)
			}
			harness.Expect(t, ns.Wait(t, call)).Failed(c.reason).MessageHas(c.says).Condition(v1alpha1.ConditionStarted, metav1.ConditionFalse)
			ns.Kubectl(t, "delete", "tool", tool)
		})
	}
}

func TestAPrestartedFunctionGetsItsInputExactlyAndItsTimeoutFromTheCall(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t, restricted)
	node := harness.ShellTool().Function("console.log('up'); process.stdin.pipe(process.stdout)")
	node.Spec.Sandbox.Image, node.Spec.Sandbox.Command = harness.ToolboxImage, []string{"node"}
	for name, tool := range map[string]*harness.ToolBuilder{
		"a slow start":  harness.PythonTool().Function("import sys, time\nprint('up'); time.sleep(6)\nsys.stdout.write(sys.stdin.read())").Timeout(5),
		"an event loop": node,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			name := ns.CreateTool(t, tool.Prestart().Warm(1))
			ns.WaitWarm(t, name, 1)
			harness.Expect(t, ns.Run(t, harness.Call(name).Stdin("[1.0] "))).Completed().Start(v1alpha1.StartWarm).Stdout("up\n[1.0] ")
			ns.Kubectl(t, "delete", "tool", name)
		})
	}
}
