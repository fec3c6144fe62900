package e2e

import (
	"errors"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// startMCPClient runs a scenario of mcp-stdio.ts with only the agent role.
func startMCPClient(t *testing.T, ns *harness.Namespace, folder, scenario string) (stdin io.Writer, finish func()) {
	t.Helper()
	plugin, err := filepath.Abs("../../bin/kubectl-toolcell")
	must(t, err)
	return startNode(t, harness.Node(t, folder, []string{"KUBECONFIG=" + ns.Agent(t).Kubeconfig}, "mcp-stdio.ts", plugin, scenario))
}

// startNode starts an MCP client. finish closes its stdin, and fails the test unless it exits with 0.
func startNode(t *testing.T, node *exec.Cmd) (stdin io.Writer, finish func()) {
	t.Helper()
	node.Stdout = t.Output()
	pipe, err := node.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = node.Wait() })
	return pipe, func() {
		t.Helper()
		_ = pipe.Close()
		if err := node.Wait(); err != nil {
			t.Errorf("the MCP client failed: %v", err)
		}
	}
}

func TestMCP(t *testing.T) {
	t.Parallel()
	folder := harness.SDKFolder(t, "test/sdk")
	t.Run("the official client lists the Tools, queries the database and gets a PNG", func(t *testing.T) {
		t.Parallel()
		ns := harness.NewNamespace(t, restricted)
		ns.Kubectl(t, "apply", "-f", samples+"python.yaml", "-f", samples+"db-query.yaml", "-f", "testdata/mcp/reverse.yaml")
		_, finish := startMCPClient(t, ns, folder, "calls")
		finish()
	})
	t.Run("a model is offered and shown only what its API takes", func(t *testing.T) {
		t.Parallel()
		ns := harness.NewNamespace(t, restricted)
		ns.Kubectl(t, "apply", "-f", samples+"python.yaml", "-f", "testdata/mcp/dotted.yaml")
		_, finish := startMCPClient(t, ns, folder, "limits")
		finish()
	})
	t.Run("a cell returns its table, its plot and its exception", func(t *testing.T) {
		t.Parallel()
		ns := harness.NewNamespace(t, restricted)
		ns.Kubectl(t, "apply", "-f", samples+"notebook.yaml")
		_, finish := startMCPClient(t, ns, folder, "notebook")
		finish()
	})
	addMCPSessionCases(t, folder)
	for scenario, name := range map[string]string{
		"cancel": "a cancelled request ends its execution",
		"die":    "a closed stdin ends the execution",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := harness.NewNamespace(t, restricted)
			ns.Kubectl(t, "apply", "-f", samples+"python.yaml")
			stdin, finish := startMCPClient(t, ns, folder, scenario)
			var execution string
			harness.Eventually(t, func() error {
				execution = strings.TrimSpace(ns.Kubectl(t, "get", "toolexecutions", "-o", "jsonpath={.items[*].metadata.name}"))
				if execution == "" {
					return errors.New("the call has no execution")
				}
				return nil
			})
			ns.WaitRunning(t, execution)
			if _, err := io.WriteString(stdin, "running\n"); err != nil {
				t.Fatal(err)
			}
			harness.Expect(t, ns.Wait(t, execution)).Failed(v1alpha1.ReasonCancelled)
			finish()
		})
	}
}
