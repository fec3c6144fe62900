package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

const samples = "../../config/samples/"

// Not parallel: on a busy node, the plot would outlast its sample's timeout.
func TestInterpreterSamples(t *testing.T) {
	ns := harness.NewNamespace(t, restricted)
	ns.Kubectl(t, "apply", "-f", samples+"python.yaml", "-f", samples+"shell.yaml", "-f", samples+"plot.yaml")
	ns.Kubectl(t, "wait", "tool/python", "tool/shell", "--for=condition=Ready", "--timeout=2m")
	plot := ns.Create(t, harness.Call("python").Script("import matplotlib.pyplot as p\np.plot([1, 2])\np.savefig('a.png')\nprint(6*7)"))
	shell := ns.Create(t, harness.Call("shell").Script(`echo $1 $A; sort - more`).Args("arg").Env("A", "env").Stdin("b\n").File("more", "a\n"))
	harness.Expect(t, ns.Wait(t, plot)).Completed().Stdout("42\n").Files("a.png")
	harness.Expect(t, ns.Wait(t, shell)).Completed().Stdout("arg env\na\nb\n")
	harness.Expect(t, ns.Wait(t, "plot")).Completed().Files("plot.png")
}

func sqlQuery(sql string) *harness.Builder {
	return harness.Call("db-query").Input(fmt.Sprintf(`{"query": %q}`, sql))
}

const bestSellers = `{"rows": [{"name": "mug", "sold": 10}, {"name": "kettle", "sold": 3}], "truncated": true}` + "\n"

func TestDatabaseSample(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t, restricted)
	ns.Kubectl(t, "apply", "-f", samples+"db-query.yaml", "-f", samples+"db-query-call.yaml")
	harness.Expect(t, ns.Wait(t, "best-sellers")).Completed().Stdout(bestSellers)

	longest := fmt.Sprintf("%-1024s", "SELECT count(*) AS n FROM products")
	t.Run("a query of 1,024 characters runs", func(t *testing.T) {
		t.Parallel()
		harness.Expect(t, ns.Run(t, sqlQuery(longest))).Completed().Stdout(`{"rows": [{"n": 4}], "truncated": false}` + "\n")
	})
	t.Run("a longer one is refused before any Pod exists", func(t *testing.T) {
		t.Parallel()
		refusedWithoutPod(t, ns, sqlQuery(longest+" "), v1alpha1.ReasonInvalidInput).MessageHas("/query").MessageHas("at most 1024")
	})
	for _, c := range []struct{ name, sql, says string }{
		{"a write fails", "DELETE FROM orders", "not authorized\nThe database is read-only"},
		{"a wrong column is named", "SELECT price FROM products", "no such column: price"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			harness.Expect(t, ns.Run(t, sqlQuery(c.sql))).Failed(v1alpha1.ReasonNonZeroExit).Stdout("").StderrHas(c.says).StderrHas("price_cents")
		})
	}
}

func TestPolicySampleBoundsOnlyLabelledNamespaces(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	ns.Kubectl(t, "apply", "-f", samples+"policy.yaml", "-f", samples+"python.yaml", "-f", samples+"shell.yaml", "-f", samples+"db-query.yaml")
	t.Cleanup(func() { ns.Kubectl(t, "delete", "-f", samples+"policy.yaml") })
	harness.AwaitPolicies(t)
	slow := ns.CreateTool(t, harness.ShellTool().Timeout(301))
	harness.Expect(t, ns.Run(t, harness.Shell("true"))).Completed()

	ns.Kubectl(t, "label", "namespace", ns.Name, "toolcell.dev/policy=registered-tools")
	ns.WaitTool(t, slow, v1alpha1.ReasonPolicyDenied)
	deniedBy(t, ns, harness.Shell("true"), "registered-tools", "inline")
	harness.Expect(t, ns.Run(t, harness.Call("shell").Script("true"))).Completed()
	ns.Kubectl(t, "wait", "tool/python", "tool/db-query", "--for=condition=Ready", "--timeout=2m")
}

func TestWordcountExampleRunsByDigest(t *testing.T) {
	t.Parallel()
	const example = "../../examples/wordcount/"
	ns := harness.NewNamespace(t, restricted)
	byTag := ns.Run(t, wordcount())
	harness.Expect(t, byTag).Completed()
	pinned := byTag.Status.Receipt.ImageID

	deniedBy(t, ns, wordcount(), ns.Policy(t, v1alpha1.ToolPolicySpec{RequireDigest: true}), "requireDigest")

	manifest, err := os.ReadFile(example + "tool.yaml")
	if err != nil {
		t.Fatal(err)
	}
	tool := regexp.MustCompile(`\S+@sha256:\w{64}`).ReplaceAllLiteralString(string(manifest), pinned)
	if _, err := ns.TryKubectl(tool, "apply", "-f", "-", "-f", example+"call.yaml"); err != nil {
		t.Fatal(err)
	}
	byDigest := ns.Wait(t, "count")
	harness.Expect(t, byDigest).Completed().Stdout("{\"words\": 3}\n").
		That(strings.Contains(pinned, "@sha256:") && byDigest.Status.Receipt.ImageID == pinned, "the image %s", pinned)
}
