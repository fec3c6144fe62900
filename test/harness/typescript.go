package harness

import (
	"bytes"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// RunTypeScriptExample follows examples/typescript against a gateway, in a namespace that has nothing yet. It checks what
// the README says that the program prints, the plot, and each step's receipt. moreEnv is for a private CA.
func (ns *Namespace) RunTypeScriptExample(t testing.TB, url string, moreEnv ...string) {
	t.Helper()
	ns.Kubectl(t, "apply", "-f", "../../config/samples/e2b.yaml")
	folder := SDKFolder(t, "examples/typescript")
	printed := RunNode(t, folder, append(E2BVariables(url, ns.Agent(t).Key()), moreEnv...), "analyse.ts")
	if readme, err := os.ReadFile(filepath.Join(folder, "README.md")); err != nil || !strings.Contains(string(readme), "```text\n"+printed+"```") {
		t.Errorf("the example printed what its README does not say (%v):\n%s", err, printed)
	}
	plot, err := os.ReadFile(filepath.Join(folder, "revenue.png"))
	if err == nil {
		_, err = png.Decode(bytes.NewReader(plot))
	}
	if err != nil {
		t.Errorf("the plot is no PNG: %v", err)
	}

	var executions v1alpha1.ToolExecutionList
	if err := Client(t).List(t.Context(), &executions, client.InNamespace(ns.Name)); err != nil {
		t.Fatal(err)
	}
	var steps []string
	for _, execution := range executions.Items {
		steps = append(steps, execution.Labels["toolcell.dev/e2b"])
		receipt := execution.Status.Receipt
		Expect(t, &execution).Completed().That(receipt != nil && receipt.SessionUID != "" &&
			strings.HasPrefix(receipt.Caller, "system:serviceaccount:"+ns.Name+":"), "a receipt that names the session and the caller")
	}
	if slices.Sort(steps); !slices.Equal(steps, []string{"cell", "cell", "cell", "files"}) {
		t.Errorf("the executions are for %q, want three cells and the upload", steps)
	}
}
