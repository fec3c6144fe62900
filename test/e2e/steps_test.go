package e2e

import (
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

func after(script string, sources ...string) *harness.Builder {
	call := harness.Shell(script)
	for _, name := range sources {
		call.Spec.Call.FilesFrom = append(call.Spec.Call.FilesFrom, v1alpha1.FileSource{Execution: name})
	}
	return call
}

func TestFilesFrom(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)

	t.Run("a chain waits for each step, and later files replace earlier ones", func(t *testing.T) {
		t.Parallel()
		first := ns.Hold(t, harness.Shell(harness.ShellHold+`echo one >a; printf '\377\000' >b`))
		second := ns.Create(t, after("echo two >>a", first.Execution.Name))
		third := ns.Create(t, after("cat a; base64 b", first.Execution.Name, second))
		waiting := ns.WaitUntil(t, second, pendingOn(first.Execution.Name))
		harness.Expect(t, waiting).That(waiting.Status.Reason == v1alpha1.ReasonQueued, "reason Queued")

		harness.Expect(t, first.Release(t)).Completed().Files("a", "b")
		harness.Expect(t, ns.Wait(t, second)).Completed().Files("a")
		harness.Expect(t, ns.Wait(t, third)).Completed().Stdout("one\ntwo\n/wA=\n").Files()
	})
	t.Run("a file named as the script stays, and both run", func(t *testing.T) {
		t.Parallel()
		source := ns.Run(t, harness.Shell("echo 'def hello(): print(42)' >main.py"))
		call := harness.Python("import main; main.hello()").Outputs("*.py")
		call.Spec.Call.FilesFrom = []v1alpha1.FileSource{{Execution: source.Name}}
		harness.Expect(t, ns.Run(t, call)).Completed().Stdout("42\n").Files("main.py")
		harness.Expect(t, ns.Run(t, harness.Python("import main").File("main.py", "print(43)"))).Completed().Stdout("43\n").Files()
	})
	t.Run("the executable bit is kept, and the script is no output", func(t *testing.T) {
		t.Parallel()
		source := ns.Run(t, harness.Shell("echo a >data; echo b >program; chmod 755 program").Outputs("**"))
		harness.Expect(t, source).Completed().Files("data", "program")
		call := after("stat -c '%a %n' data program given", source.Name).File("given", "")
		harness.Expect(t, ns.Run(t, call)).Completed().Stdout("644 data\n755 program\n755 given\n")
	})
	t.Run("a source that does not finish makes the queue time out", func(t *testing.T) {
		t.Parallel()
		source := ns.Create(t, harness.Shell("true").Limits(v1alpha1.Limits{Memory: "900Gi"}))
		call := after("echo ran", source)
		call.Spec.Call.QueueTimeoutSeconds = new(int32(5))
		neverRan(t, ns.Run(t, call), v1alpha1.ReasonQueueTimedOut).MessageHas(source).MessageHas("queueTimeoutSeconds")
	})
	t.Run("a source that does not exist is refused", func(t *testing.T) {
		t.Parallel()
		neverRan(t, ns.Run(t, after("echo ran", "absent")), v1alpha1.ReasonInvalidInput).MessageHas(`filesFrom[0]: there is no execution "absent"`)
	})
}

func TestStatusShowsOutputWhileTheToolRuns(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	held := ns.Hold(t, harness.Shell("echo one; echo warning >&2\n"+harness.ShellHold+"echo two"))
	ns.WaitUntil(t, held.Execution.Name, func(s *v1alpha1.ToolExecutionStatus) bool {
		return s.Phase == v1alpha1.PhaseRunning && s.Stdout == "one\n" && s.Stderr == "warning\n"
	})
	harness.Expect(t, held.Release(t)).Completed().Stdout("one\ntwo\n").Stderr("warning\n")
}
