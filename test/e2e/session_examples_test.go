package e2e

import (
	"bytes"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/test/harness"
)

// runSessionExample is expectOutputOfReadme for an example that needs one sample.
func runSessionExample(t *testing.T, sample, program string) (dir string) {
	t.Helper()
	ns := harness.NewNamespace(t)
	ns.Kubectl(t, "apply", "-f", samples+sample)
	program, err := filepath.Abs("../../examples/" + program)
	must(t, err)
	return expectOutputOfReadme(t, ns, program)
}

// expectOutputOfReadme runs a Python program with an agent's rights, and compares what it prints with the README beside
// it. It returns the folder that the program ran in.
func expectOutputOfReadme(t *testing.T, ns *harness.Namespace, program string) (dir string) {
	t.Helper()
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	readme, err := os.ReadFile(filepath.Join(filepath.Dir(program), "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, want, _ := strings.Cut(string(readme), "```text\n")
	want, _, _ = strings.Cut(want, "```")

	dir = t.TempDir()
	env := []string{"KUBECONFIG=" + ns.Agent(t).Kubeconfig, "PYTHONPATH=" + filepath.Join(root, "clients/python/src")}
	if got := outputIn(t, dir, env, "python3", "-B", program); got != want {
		t.Errorf("the example printed\n%s\nand its README says\n%s", got, want)
	}
	if got := ns.Kubectl(t, "get", "toolsessions", "-o", "jsonpath={.items[*].status.reason}"); got != "Closed" {
		t.Errorf("the reasons of the sessions are %q, want one that is Closed", got)
	}
	return dir
}

func TestDataAnalysisExample(t *testing.T) {
	t.Parallel()
	dir := runSessionExample(t, "notebook.yaml", "data-analysis/analyse.py")
	plot, err := os.ReadFile(filepath.Join(dir, "revenue.png"))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := png.Decode(bytes.NewReader(plot)); err != nil {
		t.Errorf("the plot is no PNG: %v", err)
	}
}

func TestCodingAgentExample(t *testing.T) {
	t.Parallel()
	runSessionExample(t, "workspace.yaml", "coding-agent/fix.py")
}
