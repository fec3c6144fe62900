package api

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// checkMutableFieldsCanChange makes the writes that the manager and a client make, and checks that the rest survives.
func checkMutableFieldsCanChange(t *testing.T, execution *v1alpha1.ToolExecution) {
	t.Helper()
	want := execution.Spec.DeepCopy()
	want.Cancel, want.TTLSecondsAfterFinished = true, new(int32(-1))

	execution.Status.Phase = v1alpha1.PhaseRunning
	if err := server.Status().Update(t.Context(), execution); err != nil {
		t.Fatalf("writing the status: %v", err)
	}
	if err := patchSpec(t, execution, "cancel: true, ttlSecondsAfterFinished: -1"); err != nil {
		t.Fatalf("patching the mutable fields: %v", err)
	}
	if diff := cmp.Diff(want, &readExecution(t, execution).Spec); diff != "" {
		t.Errorf("spec (-want +got):\n%s", diff)
	}
}

func TestInputOfEveryTypeIsKeptAndFixed(t *testing.T) {
	for _, input := range []string{
		`null`, `true`, `false`, `0`, `-1.5`, `""`, `"text"`, `[]`, `[1,null,"a",{"b":null}]`, `{}`, `{"a":null,"b":{"c":[1.5]}}`,
	} {
		t.Run(input, func(t *testing.T) {
			execution := createExecution(t, withCall("input: "+input))
			if got := string(execution.Spec.Call.Input); got != input {
				t.Fatalf("input was stored as %q", got)
			}
			execution.Labels = map[string]string{"written": "whole"}
			if err := server.Update(t.Context(), execution); err != nil {
				t.Fatalf("updating a label: %v", err)
			}
			checkMutableFieldsCanChange(t, execution)

			for _, other := range [][]byte{[]byte(`"other"`), []byte(`{"a":1}`), nil} {
				changed := readExecution(t, execution)
				changed.Spec.Call.Input = other
				wantRefusal(t, server.Update(t.Context(), changed), "spec.call", "cannot change")
			}
		})
	}
}

// KUBERNETES_VERSION=1.32.3 reaches the part of the rule that names each field.
func TestEveryFieldBesideANullInputIsFixed(t *testing.T) {
	crd, err := os.ReadFile("../../config/crd/bases/toolcell.dev_toolexecutions.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for field := range reflect.TypeFor[v1alpha1.Call]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "input" && !regexp.MustCompile(`oldSelf\.\?`+name+`\b`).Match(crd) {
			t.Errorf("the rule that fixes a call leaves out %s", name)
		}
	}
	for _, patch := range []string{"script: b", "script: null", "args: [a]", "files: [{name: a, text: a}]", "timeoutSeconds: 6", "input: 1"} {
		wantRefusal(t, patchSpec(t, createExecution(t, withCall("input: null, script: a")), "call: {"+patch+"}"), "cannot change")
	}
}

func TestEmptyValuesSurviveAGoClient(t *testing.T) {
	execution := createExecution(t, withCall(`outputs: [], args: [], script: "", stdin: "", env: [{name: A, value: ""}, {name: B}]`))
	if err := server.Update(t.Context(), execution); err != nil {
		t.Fatal(err)
	}
	if outputs := readExecution(t, execution).Spec.Call.Outputs; outputs == nil {
		t.Error("outputs: [] vanished, and would mean the default files")
	}
}

func TestWhatRunsCannotChange(t *testing.T) {
	const toolRef = "toolRef: {name: a}"
	for _, c := range []struct{ name, spec, patch string }{
		{"the script", withCall("script: a"), "call: {script: b}"},
		{"a call that was left out", sandbox, "call: {script: b}"},
		{"the call, by removal", withCall("script: a"), "call: null"},
		{"an input that was left out", withCall("script: a"), "call: {input: 1}"},
		{"a value deep in the input", withCall("input: {a: {b: 1}}"), "call: {input: {a: {b: 2}}}"},
		{"a file's content", withCall("files: [{name: a, text: a}]"), "call: {files: [{name: a, text: b}]}"},
		{"the order of args", withCall("args: [a, b]"), "call: {args: [b, a]}"},
		{"the timeout", withCall("timeoutSeconds: 5"), "call: {timeoutSeconds: 6}"},
		{"the image", sandbox, "sandbox: {image: other}"},
		{"the memory", withLimits("memory: 64Mi"), "sandbox: {limits: {memory: 1Gi}}"},
		{"the CPU, which has no schema", withLimits("cpu: 0.5"), "sandbox: {limits: {cpu: 4}}"},
		{"a CPU that was left out", withLimits("memory: 64Mi"), "sandbox: {limits: {cpu: 4}}"},
		{"a network that was left out", sandbox, "sandbox: {network: {}}"},
		{"the Tool", toolRef, "toolRef: {name: b}"},
		{"the session", toolRef + ", sessionRef: {name: a}", "sessionRef: {name: b}"},
		{"the session, by removal", toolRef + ", sessionRef: {name: a}", "sessionRef: null"},
		{"a session that was left out", toolRef, "sessionRef: {name: a}"},
		{"the command", toolRef + ", call: {command: [a]}", "call: {command: [b]}"},
		{"a Tool, for a sandbox", toolRef, "toolRef: null, " + sandbox},
		{"a sandbox, for a Tool", sandbox, "sandbox: null, " + toolRef},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantRefusal(t, patchSpec(t, createExecution(t, c.spec), c.patch), "cannot change")
		})
	}
}

func TestCancelIsOneWay(t *testing.T) {
	execution := createExecution(t, sandbox+", cancel: false")
	for _, patch := range []string{"cancel: null", "cancel: true", "cancel: true", "ttlSecondsAfterFinished: 0"} {
		if err := patchSpec(t, execution, patch); err != nil {
			t.Fatalf("%s: %v", patch, err)
		}
	}
	for _, patch := range []string{"cancel: false", "cancel: null"} {
		wantRefusal(t, patchSpec(t, execution, patch), "spec.cancel", "cannot be undone")
	}
}
