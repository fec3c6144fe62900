package e2e

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

func TestCallReachesTheToolUnchanged(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	for _, c := range []struct {
		name   string
		call   *harness.Builder
		stdout string
	}{
		{"nothing in a script is expanded", harness.Shell(`echo '$$ $(HOME)'`), "$$ $(HOME)\n"},
		{"a script with a 140 KiB comment runs", harness.Shell("#" + strings.Repeat("x", 140<<10) + "\necho ran"), "ran\n"},
		{
			"nothing in args or env is expanded or split",
			harness.Shell(`printf '[%s]' "$@" "$A" "${EMPTY-unset}"`).Args("a b", "", "$$ $(A)", "*").Env("A", "$(HOME) $$\né").Env("EMPTY", ""),
			"[a b][][$$ $(A)][*][$(HOME) $$\né][]",
		},
		{
			"JSON goes in on stdin and comes back on stdout",
			harness.Python("import json, sys\nprint(json.dumps({'got': json.load(sys.stdin)}, sort_keys=True))").Input(`{"a": [1, 2.5, null, true], "q": "<é>"}`),
			`{"got": {"a": [1, 2.5, null, true], "q": "<\u00e9>"}}` + "\n",
		},
		{"a null input is written as null", harness.Command(harness.BusyboxImage, "cat").Input("null"), "null"},
		{"stdin is exact", harness.Command(harness.BusyboxImage, "cat").Stdin("1.0 12345678901234567890\r\n "), "1.0 12345678901234567890\r\n "},
		{"with no call, stdin is empty and closed", harness.Command(harness.BusyboxImage, "wc", "-c"), "0\n"},
		{"a script imports a module from files", harness.Python("import helper\nprint(helper.answer)").File("helper.py", "answer = 42"), "42\n"},
		{"a binary file arrives in its folder", harness.Shell("xxd -p in/a.bin").Base64File("in/a.bin", "AP9/"), "00ff7f\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			harness.Expect(t, ns.Run(t, c.call)).Completed().Stdout(c.stdout).Stderr("")
		})
	}
}

// Either the API server or the manager may refuse a call. Both must name the field, and neither may use a Pod.
func TestBadCallIsRefused(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	call := func() *harness.Builder { return harness.Shell("echo ran") }
	for _, c := range []struct {
		name string
		call *harness.Builder
		says []string
	}{
		{"a file above the working directory", call().File("../x", "x"), []string{"spec.call.files[0].name", "relative path"}},
		{"a file with an absolute name", call().File("/etc/x", "x"), []string{"spec.call.files[0].name", "relative path"}},
		{"one file name twice", call().File("x", "1").File("x", "2"), []string{"spec.call.files[1]", "Duplicate"}},
		{"bad base64", call().Base64File("x", "not base64!"), []string{"spec.call.files[0].base64"}},
		{"a 200 KiB argument", call().Args(strings.Repeat("x", 200<<10)), []string{"spec.call.args[0]"}},
		{"input with stdin", call().Input("{}").Stdin("x"), []string{"spec.call.input", "spec.call.stdin"}},
		{"memory in Docker's spelling", call().Limits(v1alpha1.Limits{Memory: "256m"}), []string{"limits.memory", "did you mean 256Mi"}},
		{"memory that would hang a parser", call().Limits(v1alpha1.Limits{Memory: "1e-99999999"}), []string{"limits.memory", "such as 256Mi"}},
		{"negative memory", call().Limits(v1alpha1.Limits{Memory: "-1Gi"}), []string{"limits.memory", "positive"}},
		{"a CPU that would hang a parser", call().Limits(v1alpha1.Limits{CPU: "1e-99999999"}), []string{"limits.cpu", "such as 500m"}},
		{"no processes", call().Limits(v1alpha1.Limits{Processes: new(int32(0))}), []string{"limits.processes", "greater than or equal to 1"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var message string
			if name, err := ns.TryCreate(t, c.call); err != nil {
				message = err.Error()
			} else {
				refused := ns.Wait(t, name)
				harness.Expect(t, refused).Failed(v1alpha1.ReasonInvalidInput).
					Condition(v1alpha1.ConditionStarted, metav1.ConditionFalse).That(refused.Status.Receipt == nil, "no receipt")
				message = refused.Status.Message
			}
			for _, part := range c.says {
				if !strings.Contains(message, part) {
					t.Errorf("the refusal lacks %q: %.500s", part, message)
				}
			}
		})
	}
	t.Run("the manager carries on", func(t *testing.T) {
		harness.Expect(t, ns.Run(t, call())).Completed().Stdout("ran\n")
	})
}
