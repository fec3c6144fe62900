package e2e

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/toolcell/toolcell/test/harness"
)

const helloSample = "../../config/samples/hello.yaml"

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

func TestImageWithoutShell(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t, restricted)
	harness.Expect(t, ns.Run(t, wordcount())).Completed().Stdout("{\"words\": 3}\n")
}

func wordcount() *harness.Builder {
	return harness.Command(harness.WordcountImage, "/wordcount").Input(`{"text": "one two three"}`)
}
