package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/toolcell/toolcell/test/harness"
)

const helloSample = samples + "hello.yaml"

var restricted = map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}

func TestSampleRunsOnce(t *testing.T) {
	t.Parallel()
	for name, labels := range map[string]map[string]string{"in a plain namespace": nil, "in a restricted namespace": restricted} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := harness.NewNamespace(t, labels)
			ns.Kubectl(t, "apply", "-f", helloSample)
			ns.Kubectl(t, "wait", "tex/hello", "--for=condition=Finished", "--timeout=2m")
			first := ns.Get(t, "hello")
			harness.Expect(t, first).Completed().Stdout("42\n")

			if said := ns.Kubectl(t, "apply", "-f", helloSample); !strings.Contains(said, "unchanged") {
				t.Errorf("the second apply said %q, want unchanged", said)
			}
			if table := ns.Kubectl(t, "get", "tex", "--field-selector=status.phase=Succeeded"); !strings.Contains(table, "Completed") {
				t.Errorf("kubectl get does not show the reason:\n%s", table)
			}
			if diff := cmp.Diff(first, ns.Get(t, "hello")); diff != "" {
				t.Errorf("the execution changed after the second apply:\n%s", diff)
			}
		})
	}
}

func TestSamplesSurviveAnEditor(t *testing.T) {
	t.Parallel()
	for name, save := range map[string]func(string) string{
		"CRLF and a BOM": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"a leading separator and no final newline": func(text string) string { return "---\n" + strings.TrimSuffix(text, "\n") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := harness.NewNamespace(t)
			for _, sample := range []string{"hello.yaml", "db-query.yaml", "db-query-call.yaml"} {
				text, err := os.ReadFile(samples + sample)
				saved := filepath.Join(t.TempDir(), sample)
				if err := errors.Join(err, os.WriteFile(saved, []byte(save(string(text))), 0o600)); err != nil {
					t.Fatal(err)
				}
				ns.Kubectl(t, "apply", "-f", saved)
			}
			ns.Kubectl(t, "wait", "tex", "--all", "--for=condition=Finished", "--timeout=2m")
			harness.Expect(t, ns.Get(t, "hello")).Completed().Stdout("42\n")
			harness.Expect(t, ns.Get(t, "best-sellers")).Completed().Stdout(bestSellers)
		})
	}
}

func TestImageWithoutShell(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t, restricted)
	harness.Expect(t, ns.Run(t, wordcount())).Completed().Stdout("{\"words\": 3}\n")
}

func wordcount() *harness.Builder {
	return harness.Command(harness.WordcountImage, "/wordcount").Input(`{"text": "one two three"}`)
}
