package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

func expectVerdicts(t *testing.T, table, verdict string, parts ...string) {
	t.Helper()
	if rows := regexp.MustCompile(`(?m)^\S+ +(privilege|network|memory|processes|timeout) +`+verdict+` `).FindAllString(table, -1); len(rows) != 5 {
		t.Errorf("got %d checks with %s, want 5\n%s", len(rows), verdict, table)
	}
	for _, part := range parts {
		if !strings.Contains(table, part) {
			t.Errorf("want %q in\n%s", part, table)
		}
	}
}

func TestVerify(t *testing.T) {
	t.Parallel()
	admin := pluginUser{&harness.Identity{Kubeconfig: os.Getenv("KUBECONFIG")}}

	t.Run("an agent verifies the python sample, and gets JUnit", func(t *testing.T) {
		t.Parallel()
		ns := harness.NewNamespace(t, restricted)
		ns.Kubectl(t, "apply", "-f", samples+"python.yaml")
		path := filepath.Join(t.TempDir(), "verify.xml")
		table, _ := pluginUser{ns.Agent(t)}.run(t, 0, "verify", "python", "--junit", path)
		expectVerdicts(t, table, "PASS", "no IP sockets", "came back with the same hash", "refused with another signature", "a call in another's name is refused")
		if report, err := os.ReadFile(path); !strings.Contains(string(report), `<testsuite name="python" tests="8" failures="0" errors="0">`) {
			t.Errorf("the report is %s, %v", report, err)
		}
	})

	t.Run("an agent verifies a kernel and its sessions, by calling it", func(t *testing.T) {
		t.Parallel()
		ns := harness.NewNamespace(t, restricted)
		tool := harness.PythonTool().Kernel("json")
		tool.Spec.Sandbox.Network, tool.Spec.Sandbox.ScratchPaths = &v1alpha1.Network{}, []string{"/home/user"}
		name := ns.CreateTool(t, tool.Sessions())
		table, _ := pluginUser{ns.Agent(t)}.run(t, 0, "verify", name)
		expectVerdicts(t, table, "PASS", "the canary is blocked", "left files in 4 folders and a process")
		if rows := regexp.MustCompile(`(?m)^\S+ +session-\w+ +PASS `).FindAllString(table, -1); len(rows) != 6 {
			t.Errorf("want six checks in sessions that pass\n%s", table)
		}
		if called := ns.Kubectl(t, "get", "toolexecutions", "-o", "jsonpath={..toolRef.name}"); strings.Count(called, name) < 5 {
			t.Errorf("the probes called %q, and not the kernel", called)
		}
	})

	t.Run("a kernel with a schema takes a temporary Tool", func(t *testing.T) {
		t.Parallel()
		ns := harness.NewNamespace(t, restricted)
		name := ns.CreateTool(t, harness.PythonTool().Kernel().InputSchema(`{"type": "array"}`).Limits(v1alpha1.Limits{Memory: "64Mi"}))
		table, _ := admin.run(t, 0, "verify", name, "--namespace", ns.Name)
		expectVerdicts(t, table, "PASS", "the limit of 64Mi")
	})

	t.Run("a networked Tool passes with no shell in its image, under its own limits", func(t *testing.T) {
		t.Parallel()
		ns := harness.NewNamespace(t, restricted)
		tool := harness.ShellTool().Limits(v1alpha1.Limits{Memory: "64Mi", Processes: new(int32(16))})
		tool.Spec.Sandbox.Image, tool.Spec.Sandbox.Command = harness.WordcountImage, []string{"/wordcount"}
		tool.Spec.Sandbox.Network = &v1alpha1.Network{}
		ns.CreateTool(t, tool)
		table, _ := pluginUser{ns.Agent(t)}.run(t, 0, "verify")
		expectVerdicts(t, table, "PASS", "the canary is blocked", "the limit of 64Mi")
	})

	t.Run("where inline sandboxes are denied it takes a temporary Tool, and the right to write one", func(t *testing.T) {
		t.Parallel()
		ns := harness.NewNamespace(t, restricted)
		ns.Policy(t, v1alpha1.ToolPolicySpec{Inline: v1alpha1.InlineDenied})
		name := ns.CreateTool(t, harness.ShellTool().Function("cat").Limits(v1alpha1.Limits{Memory: "64Mi"}))
		table, _ := pluginUser{ns.Agent(t)}.run(t, 1, "verify", name)
		expectVerdicts(t, table, "UNCHECKED", "create and delete tools.toolcell.dev")

		table, _ = admin.run(t, 0, "verify", "-n", ns.Name, name)
		expectVerdicts(t, table, "PASS")
		if left := strings.Fields(ns.Kubectl(t, "get", "tools", "-o", "name")); len(left) != 1 {
			t.Errorf("the Tools are %q, want only %s", left, name)
		}
	})

	t.Run("a Tool's pod settings reach the probes", func(t *testing.T) {
		t.Parallel()
		ns := harness.NewNamespace(t, restricted)
		name := ns.CreateTool(t, harness.ShellTool().Pod(v1alpha1.PodSettings{NodeSelector: map[string]string{"toolcell.dev/no-such-node": "true"}}))
		table, _ := admin.run(t, 1, "verify", "-n", ns.Name, name, "--start-timeout=3s")
		expectVerdicts(t, table, "UNCHECKED", "Unschedulable")
	})

	t.Run("with no Tool and no image to be had it says what to give", func(t *testing.T) {
		t.Parallel()
		if _, stderr := (pluginUser{harness.NewNamespace(t).Agent(t)}).run(t, 1, "verify"); !strings.Contains(stderr, "--image") {
			t.Errorf("got %q", stderr)
		}
	})
}

func TestProbesFindBreachesInABarePod(t *testing.T) {
	t.Parallel()
	args := harness.System.Kubectl(t, "get", "deployment/toolcell-manager", "-o", "jsonpath={..args}")
	image := regexp.MustCompile(`--runner-image=([^"]+)`).FindStringSubmatch(args)
	if image == nil {
		t.Fatalf("no runner image in %s", args)
	}
	ns := harness.NewNamespace(t)
	for _, c := range []struct{ probe, argument, breach string }{
		{"privilege", "/dev/shm", "has a writable root file system"},
		{"network", "", "can open IPv4 TCP sockets"},
		{"memory", "16777216", "under a limit of 16777216"},
		{"processes", "16", "started 17 processes"},
	} {
		t.Run("the "+c.probe+" probe reports a missing guard", func(t *testing.T) {
			t.Parallel()
			if got := ns.Control(t, harness.BarePod(image[1], "/runner", "probe", c.probe, c.argument)); !strings.Contains(got, c.breach) {
				t.Errorf("got %s, want %q in it", got, c.breach)
			}
		})
	}
}
