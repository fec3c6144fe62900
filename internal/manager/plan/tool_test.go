package plan_test

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// registered lays YAML over the spec of a minimal Function.
func registered(t *testing.T, spec string) *v1alpha1.Tool {
	tool := &v1alpha1.Tool{Spec: v1alpha1.ToolSpec{Sandbox: v1alpha1.Sandbox{Image: "python", Command: []string{"python3"}}}}
	tool.Name = "py"
	if err := yaml.UnmarshalStrict([]byte(spec), &tool.Spec); err != nil {
		t.Fatal(err)
	}
	return tool
}

func callTool(t *testing.T, tool, call string) (*wire.Job, *plan.Failure) {
	e := execution(t, `{sandbox: null, toolRef: {name: py}, call: `+call+`}`)
	p, refusal := plan.For(e, registered(t, tool), nil)
	if refusal != nil {
		return nil, refusal
	}
	return p.Job(&e.Spec.Call, nil)
}

// refusedWith expects a refusal whose "reason: message" contains want, or none if want is empty.
func refusedWith(t *testing.T, got *plan.Failure, want string) {
	t.Helper()
	if (got == nil) != (want == "") || (got != nil && !strings.Contains(string(got.Reason)+": "+got.Message, want)) {
		t.Errorf("got %+v, want %q", got, want)
	}
}

func TestCallsToATool(t *testing.T) {
	const strict = `inputSchema: {required: [q], properties: {q: {maxLength: 2}}}`
	for name, c := range map[string]struct{ tool, call, want string }{
		"a Function takes input and timeouts": {strict, `{input: {q: a}, timeoutSeconds: 30, startTimeoutSeconds: 1, queueTimeoutSeconds: 1}`, ""},
		"input is checked":                    {strict, `{input: {q: abc}}`, "InvalidInput: the input does not fit the schema: at /q"},
		"stdin is checked":                    {strict, `{stdin: '{"q":"abc","q":"a"}'}`, "duplicate key at /q"},
		"no input is an empty object":         {strict, `{}`, "missing property 'q'"},
		"a Function takes only JSON":          {`{}`, `{stdin: hello}`, "not one JSON value"},
		"a Function takes no script":          {`{}`, `{script: ""}`, "InvalidInput: spec.call.script"},
		"a Function takes no arguments":       {`{}`, `{args: [a]}`, "spec.call.args"},
		"a Function takes no variables":       {`{}`, `{env: [{name: A}]}`, "spec.call.env"},
		"a Function takes no files":           {`{}`, `{files: [{name: a}]}`, "spec.call.files:"},
		"a Function inherits no files":        {`{}`, `{filesFrom: [{execution: a}]}`, "spec.call.filesFrom"},
		"a Function takes no outputs":         {`{}`, `{outputs: []}`, "spec.call.outputs"},
		"a call cannot raise the timeout":     {`timeoutSeconds: 5`, `{timeoutSeconds: 6}`, `Tool "py" allows at most 5`},
		"an Interpreter takes anything":       {`type: Interpreter`, `{script: x, stdin: hello, args: [a], env: [{name: A}], files: [{name: a}], outputs: []}`, ""},
		"an Interpreter's schema holds":       {`{type: Interpreter, ` + strict + `}`, `{input: {}}`, "(required)"},
		"a broken Tool is not the caller's":   {`inputSchema: {type: text}`, `{}`, "ToolInvalid"},
	} {
		t.Run(name, func(t *testing.T) {
			_, got := callTool(t, c.tool, c.call)
			refusedWith(t, got, c.want)
		})
	}
}

func TestAFunctionRunsItsOwnScriptOnExactInput(t *testing.T) {
	job, refusal := callTool(t, `{script: code, timeoutSeconds: 90, inputSchema: {}, env: [{name: A, value: $(B)}, {name: B, valueFrom: {}}]}`, `{stdin: "1.0"}`)
	if refusal != nil || !slices.Equal(job.Argv, []string{"python3", "script"}) || string(job.Files[0].Data) != "code" ||
		string(job.Stdin) != "1.0" || !slices.Equal(job.Env, []string{"A=$(B)", "B"}) || job.TimeoutMillis != 90000 {
		t.Errorf("got %+v, %v", job, refusal)
	}
}

func TestInvalidTools(t *testing.T) {
	for name, c := range map[string]struct{ tool, field string }{
		"a malformed image":           {`sandbox: {image: "A B"}`, "sandbox.image"},
		"a malformed input schema":    {`inputSchema: {type: text}`, "inputSchema is not a JSON Schema"},
		"a malformed output schema":   {`outputSchema: {required: a}`, "outputSchema is not a JSON Schema"},
		"a NUL in a variable":         {`env: [{name: A, value: "\0"}]`, "env[0].value:"},
		"a Secret without a schema":   {`env: [{name: A, valueFrom: {}}]`, "env[0].valueFrom"},
		"a Secret for an Interpreter": {`{type: Interpreter, inputSchema: {}, env: [{name: A, valueFrom: {}}]}`, "env[0].valueFrom"},
		"a Secret the runner drops":   {`{inputSchema: {}, env: [{name: KUBERNETES_A, valueFrom: {}}]}`, "env[0].name"},
		"a CPU request over a limit":  {`pod: {requests: {cpu: 1}}`, "pod.requests.cpu"},
		"too large a memory request":  {`pod: {requests: {memory: 1Gi}}`, "pod.requests.memory"},
		"data at the root":            {`pod: {data: [{mountPath: /}]}`, "pod.data[0].mountPath"},
		"data behind two dots":        {`pod: {data: [{mountPath: /a/../work}]}`, "pod.data[0].mountPath"},
		"data over the runner":        {`pod: {data: [{mountPath: /workbench}, {mountPath: /.toolcell/runner}]}`, "pod.data[1].mountPath"},
	} {
		t.Run(name, func(t *testing.T) {
			_, got := plan.ForTool(registered(t, c.tool), nil)
			refusedWith(t, got, `ToolInvalid: Tool "py", spec.`+c.field)
		})
	}
}

func TestTheRevisionFollowsWhatRuns(t *testing.T) {
	base, _ := plan.ForTool(registered(t, `{}`), nil)
	for edit, renews := range map[string]bool{`{warm: 3, description: a}`: false, `script: a`: true} {
		if p, _ := plan.ForTool(registered(t, edit), nil); (p.Shape.Revision != base.Shape.Revision) != renews {
			t.Errorf("%s: got revision %s from %s", edit, p.Shape.Revision, base.Shape.Revision)
		}
	}
}
