package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/toolcell/toolcell/api/v1alpha1"
	toolcell "github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/harness"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// awaitSessionEnds waits until the namespace's sessions have ended, each for one of these reasons and some for each.
func awaitSessionEnds(t *testing.T, ns *harness.Namespace, reasons ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		got := strings.Fields(ns.Kubectl(t, "get", "toolsessions", "--no-headers", "-o", "custom-columns=REASON:.status.reason"))
		if !sets.New(got...).Equal(sets.New(reasons...)) {
			return fmt.Errorf("the sessions' reasons are %q, want %q", got, reasons)
		}
		return nil
	})
}

func TestFrontsGoClientSession(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t, restricted)
	shell, agent := ns.CreateTool(t, harness.ShellTool().Sessions()), ns.Agent(t)
	c := goClientOf(t, ns, agent)
	expect := func(result *toolcell.Result, err error) harness.Expectation {
		t.Helper()
		must(t, err)
		return harness.Expect(t, &result.ToolExecution)
	}

	_, err := c.OpenSession(t.Context(), toolcell.SessionOptions{Tool: "absent"})
	if ended, ok := errors.AsType[*toolcell.SessionEndedError](err); !ok || ended.Reason != v1alpha1.ReasonToolNotFound {
		t.Errorf("a session of no Tool: got %v", err)
	}
	session, err := c.OpenSession(t.Context(), toolcell.SessionOptions{Tool: shell, Name: "work", Lifetime: 10 * time.Minute})
	must(t, err)
	expect(session.Run(t.Context(), toolcell.Call{Script: "mkdir repo; echo kept > repo/note"})).Completed()
	reopened, err := goClientOf(t, ns, agent).Session(t.Context(), "work")
	must(t, err)
	expect(reopened.Run(t.Context(), toolcell.Call{Command: []string{"cat", "note"}, WorkingDir: "repo"})).Completed().Stdout("kept\n")

	// The command ends only once its last line has been seen, far beyond the beginning that a status holds.
	long, err := session.Start(t.Context(), toolcell.Call{Script: "seq 100000; until [ -e seen ]; do sleep 0.05; done"})
	must(t, err)
	var accounted int64
	expect(c.FollowOutput(t.Context(), long.Name, func(chunk toolcell.Chunk) {
		if accounted += chunk.Missed + int64(len(chunk.Data)); strings.HasSuffix(string(chunk.Data), "100000\n") {
			expect(session.Exec(t.Context(), "touch", "seen")).Completed()
		}
	})).Completed().That(accounted == 588895, "each of 588895 bytes seen or missed once, got %d", accounted)

	// This is the control for verify's check of keep: Nothing.
	const traces = `{"marker": "m", "folders": ["/tmp"]}`
	expect(session.Exec(t.Context(), "/.toolcell/runner", "probe", "leave", traces)).Stdout(`{"valid":true,"amount":1}` + "\n")
	found, err := session.Exec(t.Context(), "/.toolcell/runner", "probe", "find", traces)
	expect(found, err).That(regexp.MustCompile(`files in /tmp.*call's process`).MatchString(found.Status.Stdout), "the probe to find what the session keeps")

	must(t, session.SetLifetime(t.Context(), 20*time.Minute))
	harness.Eventually(t, func() error {
		got, err := session.Get(t.Context())
		if err == nil && got.Status.ExpiryTime.Sub(got.Status.StartTime.Time) < 19*time.Minute {
			err = fmt.Errorf("it still expires at %s", got.Status.ExpiryTime)
		}
		return err
	})

	ns.Kubectl(t, "delete", "toolsession", "work")
	namesake, err := c.OpenSession(t.Context(), toolcell.SessionOptions{Tool: shell, Name: "work"})
	must(t, err)
	must(t, session.Close(t.Context()))
	expect(session.Exec(t.Context(), "true")).Failed(v1alpha1.ReasonSessionNotFound)
	expect(namesake.Exec(t.Context(), "ls")).Completed().Stdout("")
	must(t, namesake.Close(t.Context()))
	awaitSessionEnds(t, ns, "ToolNotFound", "Closed")
}

func TestFrontsBatchOutlastsASessionUnderMaxSessions(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t, restricted)
	ns.Policy(t, v1alpha1.ToolPolicySpec{MaxSessions: new(int32(1))})
	shell, c := ns.CreateTool(t, harness.ShellTool().Sessions()), goClientOf(t, ns, ns.Agent(t))
	var calls []toolcell.Call
	for i := range 12 {
		calls = append(calls, toolcell.Call{Tool: shell, Script: fmt.Sprintf("echo %d >> /tmp/log; cat /tmp/log", i)})
	}
	results, err := c.RunBatch(t.Context(), calls, toolcell.BatchOptions{Sessions: 3, Finished: func(i int, r *toolcell.Result) {
		if i != 3 {
			return
		}
		// This runs in a worker's goroutine, where the test must not be ended.
		if _, err := ns.TryKubectl("", "delete", "toolsession", r.Spec.SessionRef.Name); err != nil {
			t.Error(err)
		}
	}})
	must(t, err)
	used := sets.New[string]()
	for i, result := range results {
		harness.Expect(t, &result.ToolExecution).Completed().Stdout(fmt.Sprintln(i))
		used.Insert(result.Spec.SessionRef.Name)
	}
	if len(used) != 2 {
		t.Errorf("the calls ran in %v, want two sessions", used)
	}
	awaitSessionEnds(t, ns, "Closed")
}

func TestFrontsPluginSession(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t, restricted)
	python, agent := ns.CreateTool(t, harness.PythonTool().Kernel().Sessions()), pluginUser{ns.Agent(t)}
	agent.prints(t, "chat\n", "session", "open", python, "--name=chat")
	agent.run(t, 0, "run", "--session=chat", "-c", "import os; os.mkdir('repo'); x = 6")
	agent.prints(t, "42\n", "run", python, "--session=chat", "-c", "x * 7")
	agent.prints(t, "/work/repo\n", "run", "--session=chat", "--workdir=repo", "--command", "--", "python3", "-c", "import os; print(os.getcwd())")
	agent.prints(t, "Ready", "session", "list")

	// The cell goes on only once a status has held the end of its burst, beyond a gap.
	var stdout strings.Builder
	piped := agent.PluginCommand(t, "run", "--session=chat", "--name=burst", "-c", "print('a' * 100000 + 'z', flush=True)\n"+harness.PythonHold+"print('b')")
	piped.Stdout, piped.Stderr = &stdout, t.Output()
	must(t, piped.Start())
	harness.Eventually(t, func() error {
		if recent, err := agent.PluginCommand(t, "logs", "burst").Output(); err != nil || !strings.HasSuffix(string(recent), "az\n") {
			return errors.Join(errors.New("logs does not show the most recent output"), err)
		}
		return agent.PluginCommand(t, "run", "--session=chat", "--command", "--", "python3", "-c", "import os; os.remove('/tmp/held')").Run()
	})
	if err := piped.Wait(); err != nil || stdout.String() != strings.Repeat("a", 100000)+"z\nb\n" {
		t.Errorf("a pipe got %d bytes (%v), want all that the result keeps", stdout.Len(), err)
	}
	if _, stderr := agent.run(t, 3, "run", "--session=chat", "-c", "os._exit(3)"); !strings.Contains(stderr, "state was lost: the kernel was restarted") {
		t.Errorf("after the kernel's death, stderr is %q", stderr)
	}
	agent.prints(t, "chat closed", "session", "close", "chat")
	agent.isRefused(t, "its state is gone; the call did not run", "run", "--session=chat", "-c", "x")
	agent.isRefused(t, "session list", "run", "--session=absent", "-c", "x")
}

// addMCPSessionCases adds its cases to TestMCP, whose client is installed in folder.
func addMCPSessionCases(t *testing.T, folder string) {
	for _, c := range []struct {
		name, scenario string
		policy         v1alpha1.ToolPolicySpec
		ends           []string
	}{
		// The policy allows less than the lease, so each session is first refused, and then asked for without a lifetime.
		{"state stays, its loss is told, and the session closes with the server", "state", v1alpha1.ToolPolicySpec{MaxSessionSeconds: new(int32(200))}, []string{"PolicyDenied", "Closed"}},
		{"a session outlives its first lease, and not a killed server", "killed", v1alpha1.ToolPolicySpec{}, []string{"Expired"}},
		{"where sessions are refused, calls get fresh Pods", "refused", v1alpha1.ToolPolicySpec{MaxSessions: new(int32(0))}, []string{"PolicyDenied"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			ns := harness.NewNamespace(t, restricted)
			ns.Policy(t, c.policy)
			ns.CreateTool(t, harness.PythonTool().Kernel().Sessions())
			_, finish := startMCPClient(t, ns, folder, c.scenario)
			finish()
			awaitSessionEnds(t, ns, c.ends...)
		})
	}
}
