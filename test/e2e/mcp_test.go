package e2e

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// installMCPClient returns a folder with the test's client and the official TypeScript SDK.
func installMCPClient(t *testing.T) string {
	t.Helper()
	for _, program := range []string{"node", "npm"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Fatalf("%v; install Node.js 18 or later and npm (on Debian: apt-get install nodejs npm)", err)
		}
	}
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS("testdata/mcp")); err != nil {
		t.Fatal(err)
	}
	install := exec.CommandContext(t.Context(), "npm", "install", "--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund", "--prefer-offline")
	install.Dir = folder
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("npm install: %v\n%s", err, output)
	}
	return folder
}

// startMCPClient runs a scenario of client.js with only the agent role.
func startMCPClient(t *testing.T, ns *harness.Namespace, folder, scenario string) (stdin io.Writer, finish func()) {
	t.Helper()
	node := exec.CommandContext(t.Context(), "node", filepath.Join(folder, "client.js"), "../../bin/kubectl-toolcell", scenario)
	node.Env = append(os.Environ(), "KUBECONFIG="+ns.Agent(t).Kubeconfig)
	node.Stdout, node.Stderr = t.Output(), t.Output()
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
	folder := installMCPClient(t)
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
