package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// The cases are pytest's. This gives them namespaces and an agent's rights, and runs the controls that need more.
func TestPythonClient(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	tool := harness.PythonTool()
	tool.Name = "python"
	ns.CreateTool(t, tool)
	ns.Kubectl(t, "apply", "-f", samples+"notebook.yaml")
	oneSession := harness.NewNamespace(t)
	withSessions := harness.PythonTool().Sessions()
	withSessions.Name = "python"
	oneSession.CreateTool(t, withSessions)
	oneSession.Policy(t, v1alpha1.ToolPolicySpec{MaxSessions: new(int32(1))})
	guarded := harness.NewNamespace(t, map[string]string{v1alpha1.ToolAccessLabel: v1alpha1.ToolAccessRBAC})
	guarded.CreateTool(t, harness.ShellTool())
	neighbour := ns.Neighbour(t)
	privilege := "import os\nos.setuid(0)\nprint('root')"
	network := fmt.Sprintf("import sys, urllib.request\nprint(urllib.request.urlopen('http://%s' + sys.argv[1]).read().decode(), end='')", neighbour.Address)

	pytest := exec.CommandContext(t.Context(), "python3", "-m", "pytest", "-v", "tests/cluster")
	pytest.Dir = "../../clients/python"
	pytest.Env = append(os.Environ(),
		"KUBECONFIG="+ns.Agent(t).Kubeconfig, "ROLELESS_KUBECONFIG="+ns.Account(t).Kubeconfig,
		"ONE_SESSION_KUBECONFIG="+oneSession.Agent(t).Kubeconfig,
		"GUARDED_AGENT_KUBECONFIG="+guarded.Agent(t).Kubeconfig, "GUARDED_CALLER_KUBECONFIG="+guarded.Account(t, "toolcell-caller").Kubeconfig,
		"PYTHON_IMAGE="+harness.PythonImage, "PRIVILEGE_SCRIPT="+privilege, "NETWORK_SCRIPT="+network)
	output, err := pytest.CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatalf("pytest, which make test-e2e puts on PATH: %v", err)
	}

	control := harness.BarePod(harness.PythonImage, "python3", "-c", privilege+"\n"+network, "/")
	if got := ns.Control(t, control); got != "root\n"+harness.NeighbourGreeting {
		t.Errorf("the control printed %q, so the probes show nothing", got)
	}
	if got := neighbour.Requests(t); !slices.Equal(got, []string{"/"}) {
		t.Errorf("the neighbour was asked for %q, want only the control's /", got)
	}
}
