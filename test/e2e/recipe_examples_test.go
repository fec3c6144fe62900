package e2e

import (
	"bytes"
	"fmt"
	"image/png"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/test/harness"
)

// recipeShell points a recipe's commands at the test's namespace. The program runs with only an agent's rights, and what
// it prints is kept. pip installs the client into a folder, and takes the dependencies from the tests' Python.
const recipeShell = `
export PIP_TARGET=$PWD/installed PYTHONPATH=$PWD/installed PIP_NO_INDEX=1 PIP_NO_DEPS=1 PIP_NO_BUILD_ISOLATION=0
kubectl() { command kubectl --namespace "$NAMESPACE" "$@"; }
pip() { command python3 -m pip "$@"; }
python3() { KUBECONFIG=$AGENT_KUBECONFIG command python3 "$@" | tee -a printed; }
`

var recipeFence = regexp.MustCompile("(?ms)^```(sh|text)\n(.*?)^```$")

// runRecipe runs the commands of a recipe's README in a copy of the files that they name, and returns that folder. The
// program must print the README's text block. Commands after that block remove the recipe, and run even after a failure.
// renames are pairs of old and new text, for the names that would be shared with other tests.
func runRecipe(t *testing.T, ns *harness.Namespace, name string, renames ...string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for _, folder := range []string{"examples/" + name, "config/samples"} {
		copyRenamed(t, filepath.Join("../..", folder), filepath.Join(dir, folder), strings.NewReplacer(renames...))
	}
	must(t, os.Mkdir(filepath.Join(dir, "clients"), 0o700))
	python, err := filepath.Abs("../../clients/python")
	must(t, err)
	must(t, os.Symlink(python, filepath.Join(dir, "clients/python")))

	readme, err := os.ReadFile(filepath.Join(dir, "examples", name, "README.md"))
	must(t, err)
	var commands, want, removal string
	for _, block := range recipeFence.FindAllStringSubmatch(string(readme), -1) {
		switch {
		case block[1] == "text":
			want += block[2]
		case want == "":
			commands += block[2]
		default:
			removal += block[2]
		}
	}
	env := append(os.Environ(), "NAMESPACE="+ns.Name, "AGENT_KUBECONFIG="+ns.Agent(t).Kubeconfig)
	run := func(script string) {
		t.Helper()
		shell := exec.Command("bash", "-euo", "pipefail", "-c", recipeShell+script)
		shell.Dir, shell.Env = dir, env
		if output, err := shell.CombinedOutput(); err != nil {
			t.Fatalf("%s%v\n%s", script, err, output)
		}
	}
	t.Cleanup(func() {
		// After a failure, some of what is to be removed may never have been made.
		if t.Failed() {
			removal = "set +e\n" + removal
		}
		run(removal)
	})
	run(commands)

	got, err := os.ReadFile(filepath.Join(dir, "printed"))
	must(t, err)
	if string(got) != want {
		t.Errorf("the recipe printed\n%s\nand its README says\n%s", got, want)
	}
	harness.Eventually(t, func() error { return onlyClosedSessions(t, ns) })
	return dir
}

func onlyClosedSessions(t *testing.T, ns *harness.Namespace) error {
	reasons := strings.Fields(ns.Kubectl(t, "get", "toolsessions", "-o", "jsonpath={.items[*].status.reason}"))
	if !slices.Equal(slices.Compact(reasons), []string{"Closed"}) {
		return fmt.Errorf("the reasons of the sessions are %q, want only Closed", reasons)
	}
	return nil
}

func copyRenamed(t *testing.T, from, to string, renames *strings.Replacer) {
	t.Helper()
	must(t, fs.WalkDir(os.DirFS(from), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(filepath.Join(to, path), 0o700)
		}
		text, err := os.ReadFile(filepath.Join(from, path))
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(to, path), []byte(renames.Replace(string(text))), 0o600)
	}))
}

func TestDataAnalysisExample(t *testing.T) {
	t.Parallel()
	dir := runRecipe(t, harness.NewNamespace(t), "data-analysis")
	plot, err := os.ReadFile(filepath.Join(dir, "revenue.png"))
	must(t, err)
	if _, err := png.Decode(bytes.NewReader(plot)); err != nil {
		t.Errorf("the plot is no PNG: %v", err)
	}
}

func TestCodingAgentExample(t *testing.T) {
	t.Parallel()
	runRecipe(t, harness.NewNamespace(t), "coding-agent")
}

func TestEvalExample(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	runRecipe(t, ns, "eval")
	got := strings.Fields(ns.Kubectl(t, "get", "toolsessions", "-o", "jsonpath={.items[*].spec.keep}"))
	if !slices.Equal(got, []string{"Nothing", "Nothing"}) {
		t.Errorf("the sessions keep %q, want two that keep Nothing", got)
	}
}

func TestAuthenticatedAPIExample(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	// The API's namespace, the policy, its label and the Secret become this test's own.
	runRecipe(t, ns, "authenticated-api", "helpdesk", ns.Name+"-api", "namespace default", "namespace "+ns.Name)
}
