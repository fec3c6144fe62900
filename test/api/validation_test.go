package api

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

const sandbox = "sandbox: {image: busybox, command: [sh]}"

func withCall(call string) string { return sandbox + ", call: {" + call + "}" }

func withLimits(limits string) string {
	return "sandbox: {image: busybox, command: [sh], limits: {" + limits + "}}"
}

func TestInvalidExecutionIsRefused(t *testing.T) {
	kib := func(n int) string { return strings.Repeat("x", n<<10) }
	for _, c := range []struct{ name, spec, field, says string }{
		{"neither toolRef nor sandbox", "", "spec", "exactly one of toolRef and sandbox"},
		{"both toolRef and sandbox", sandbox + ", toolRef: {name: a}", "spec", "exactly one of toolRef and sandbox"},
		{"a sandbox without a command", "sandbox: {image: busybox}", "spec.sandbox.command", "Required"},
		{"an empty command", "sandbox: {image: busybox, command: []}", "spec.sandbox.command", "at least 1"},
		{"a script name with a folder", "sandbox: {image: busybox, command: [sh], scriptName: ../x}", "spec.sandbox.scriptName", "should match"},
		{"memory in Docker's spelling", withLimits("memory: 256m"), "limits.memory", "did you mean 256Mi"},
		{"memory that would hang a parser", withLimits(`memory: "1e-99999999"`), "limits.memory", "such as 256Mi"},
		{"negative memory", withLimits("memory: -1Gi"), "limits.memory", "positive"},
		{"scratch in an unknown unit", withLimits("scratch: 64MB"), "limits.scratch", "such as 256Mi"},
		{"no processes", withLimits("processes: 0"), "limits.processes", "greater than or equal to 1"},
		{"a file above the working directory", withCall("files: [{name: a/../../x, text: x}]"), "files[0].name", "relative path"},
		{"a file with an absolute name", withCall("files: [{name: /etc/x, text: x}]"), "files[0].name", "relative path"},
		{"a file name that ends in a slash", withCall("files: [{name: a/, text: x}]"), "files[0].name", "relative path"},
		{"one file name twice", withCall("files: [{name: x, text: a}, {name: x, text: b}]"), "files[1]", "Duplicate"},
		{"a file without content", withCall("files: [{name: x}]"), "files[0]", "exactly one of text and base64"},
		{"a file with two contents", withCall("files: [{name: x, text: a, base64: YQ==}]"), "files[0]", "exactly one of text and base64"},
		{"a variable name with an equals sign", withCall("env: [{name: A=B}]"), "env[0].name", "should match"},
		{"a 200 KiB argument", withCall("args: [" + kib(200) + "]"), "args[0]", "131071"},
		{"parts that fit alone but not together", withCall("script: " + kib(70) + ", stdin: " + kib(70) + ", files: [{name: a, text: " + kib(70) + "}]"), "spec.call", "192 KiB"},
		{"a timeout of zero", withCall("timeoutSeconds: 0"), "timeoutSeconds", "greater than or equal to 1"},
		{"a TTL below -1", sandbox + ", ttlSecondsAfterFinished: -2", "ttlSecondsAfterFinished", "greater than or equal to -1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := tryCreate(t, c.spec)
			wantRefusal(t, err, c.field, c.says)
		})
	}
}

func TestValidExecutionIsAccepted(t *testing.T) {
	for name, spec := range map[string]string{
		"a Tool's name alone":       "toolRef: {name: python}",
		"file names with dots":      withCall("files: [{name: .env, text: a}, {name: a..b/...c, base64: YQ==}]"),
		"an empty file":             withCall(`files: [{name: __init__.py, text: ""}]`),
		"a script of the full size": withCall("script: " + strings.Repeat("x", v1alpha1.MaxCallBytes)),
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := tryCreate(t, spec); err != nil {
				t.Errorf("%.500v", err)
			}
		})
	}
}

func TestLimitsAreTakenAsPeopleTypeThem(t *testing.T) {
	for _, c := range []struct {
		limits        string
		millis, bytes int64
	}{
		{"cpu: 0.5, memory: 256Mi", 500, 256 << 20},
		{"cpu: 1, memory: 1.5Gi", 1000, 3 << 29},
		{"cpu: 250m, memory: 512M", 250, 512e6},
		{`cpu: "2", memory: "67108864"`, 2000, 64 << 20},
	} {
		t.Run(c.limits, func(t *testing.T) {
			execution := createExecution(t, withLimits(c.limits))
			limits := execution.Spec.Sandbox.Limits
			if millis, err := limits.CPU.Millis(); err != nil || millis != c.millis {
				t.Errorf("cpu is %d thousandths (%v), want %d", millis, err, c.millis)
			}
			if bytes, err := limits.Memory.Bytes(); err != nil || bytes != c.bytes {
				t.Errorf("memory is %d bytes (%v), want %d", bytes, err, c.bytes)
			}
			checkMutableFieldsCanChange(t, execution)
		})
	}
}

// A schema default would override a Tool's value.
func TestSchemaDefaultsNothingButAnEmptyCall(t *testing.T) {
	object, err := tryCreate(t, "toolRef: {name: python}")
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]any{"toolRef": map[string]any{"name": "python"}, "call": map[string]any{}}
	if diff := cmp.Diff(want, object.Object["spec"]); diff != "" {
		t.Errorf("spec (-want +got):\n%s", diff)
	}
}
