package e2e

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

func TestMCPOverHTTP(t *testing.T) {
	t.Parallel()
	url, folder := harness.GatewayURL(t)+"/mcp", harness.SDKFolder(t, "test/sdk")
	other := harness.NewNamespace(t)
	other.Kubectl(t, "apply", "-f", "testdata/mcp/cold-notebook.yaml")
	otherKey := other.Agent(t).Key()
	// The package sdk speaks MCP 2025-11-25, and client speaks 2026-07-28.
	for _, npmPackage := range []string{"sdk", "client"} {
		t.Run(npmPackage, func(t *testing.T) {
			t.Parallel()
			ns := harness.NewNamespace(t, restricted)
			ns.Kubectl(t, "apply", "-f", samples+"notebook.yaml")
			env := []string{"MCP_URL=" + url, "KEY=" + ns.Agent(t).Key(), "OTHER_KEY=" + otherKey}
			stdin, finish := startNode(t, harness.Node(t, folder, env, "mcp-http.ts", npmPackage))
			var stubborn string
			harness.Eventually(t, func() error {
				executions := executionsIn(t, ns)
				i := slices.IndexFunc(executions, func(e v1alpha1.ToolExecution) bool { return e.Status.Stdout == "ignoring\n" })
				if i < 0 {
					return errors.New("the cell that is to be cancelled does not run yet")
				}
				stubborn = executions[i].Name
				return nil
			})
			_, err := io.WriteString(stdin, "running\n")
			must(t, err)
			harness.Expect(t, ns.Wait(t, stubborn)).Failed(v1alpha1.ReasonCancelled)
			finish()

			steps := executionsIn(t, ns)
			if len(steps) != 7 || len(executionsIn(t, other)) != 0 {
				t.Fatalf("there are %d executions, want the client's 7 calls and none in the other namespace", len(steps))
			}
			for _, step := range steps {
				receipt := step.Status.Receipt
				harness.Expect(t, &step).That(receipt != nil && receipt.SessionUID == string(steps[0].Spec.SessionRef.UID) &&
					strings.HasPrefix(receipt.Caller, "system:serviceaccount:"+ns.Name+":"), "a receipt that names the one session and the caller")
			}
			awaitSessionEnds(t, ns, "Closed")
		})
	}
}

func executionsIn(t *testing.T, ns *harness.Namespace) []v1alpha1.ToolExecution {
	t.Helper()
	var list v1alpha1.ToolExecutionList
	must(t, harness.Client(t).List(t.Context(), &list, client.InNamespace(ns.Name)))
	return list.Items
}
