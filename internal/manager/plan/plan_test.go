package plan_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// execution lays YAML over the spec of a minimal execution.
func execution(t *testing.T, spec string) *v1alpha1.ToolExecution {
	e := &v1alpha1.ToolExecution{Spec: v1alpha1.ToolExecutionSpec{Sandbox: &v1alpha1.Sandbox{Image: "python", Command: []string{"python3"}}}}
	e.Name = "self"
	if err := yaml.UnmarshalStrict([]byte(spec), &e.Spec); err != nil {
		t.Fatal(err)
	}
	return e
}

func job(e *v1alpha1.ToolExecution, inherited ...wire.File) (*wire.Job, *plan.Failure) {
	p, refusal := plan.For(e, nil, nil)
	if refusal != nil {
		return nil, refusal
	}
	return p.Job(&e.Spec.Call, inherited)
}

func TestRefusals(t *testing.T) {
	kib := func(n int) string { return strings.Repeat("x", n<<10) }
	for name, c := range map[string]struct{ spec, want string }{
		"a Tool that does not exist":                     {`{sandbox: null, toolRef: {name: py}}`, `ToolNotFound: there is no Tool "py"`},
		"a malformed image":                              {`sandbox: {image: "A B"}`, "InvalidInput: spec.sandbox.image"},
		"an empty command":                               {`sandbox: {command: [""]}`, "InvalidInput: spec.sandbox.command"},
		"Docker's spelling of memory":                    {`sandbox: {limits: {memory: 256m}}`, "InvalidInput: spec.sandbox.limits.memory"},
		"too little memory":                              {`sandbox: {limits: {memory: 1Mi}}`, "minimum of 32Mi"},
		"a size that no receipt holds":                   {`sandbox: {limits: {scratch: 15.001Ti}}`, "maximum of 8Ti"},
		"too much output":                                {`sandbox: {limits: {output: 2Mi}}`, "maximum of 1Mi"},
		"a CPU that is no number":                        {`sandbox: {limits: {cpu: [1]}}`, "InvalidInput: spec.sandbox.limits.cpu"},
		"no CPU":                                         {`sandbox: {limits: {cpu: 0}}`, "minimum of 10m"},
		"input with stdin":                               {`call: {input: 1, stdin: ""}`, "InvalidInput: spec.call.input"},
		"a file above the directory":                     {`call: {files: [{name: ../x}]}`, "InvalidInput: spec.call.files[0].name"},
		"an absolute file":                               {`call: {files: [{name: a}, {name: /etc/x}]}`, "spec.call.files[1].name"},
		"bad base64":                                     {`call: {files: [{name: a, base64: "!"}]}`, "spec.call.files[0].base64"},
		"a file in the one place for the script":         {`{sandbox: {command: [sh, -c, "cc ./script $1"]}, call: {script: x, files: [{name: script}]}}`, `must be saved as "script"`},
		"a command that would ignore the renamed script": {`{sandbox: {command: [sh, -ec, make]}, call: {script: x, files: [{name: script}]}}`, `must be saved as "script"`},
		"a file that is a directory":                     {`call: {files: [{name: a}, {name: a/b/c}]}`, `"a" is a file`},
		"an argument that is too long":                   {`call: {args: [` + kib(128) + `]}`, "spec.call.args[0]"},
		"a NUL in the environment":                       {`call: {env: [{name: A, value: "\0"}]}`, "spec.call.env[0].value"},
		"parts that are too much added":                  {`call: {script: ` + kib(100) + `, input: ` + kib(100) + `}`, "192 KiB"},
		"an object with no room left":                    {`call: {input: "` + strings.Repeat("<", 250<<10) + `"}`, "no room for a result"},
		"a malformed pattern":                            {`call: {outputs: ["["]}`, "spec.call.outputs[0]"},
		"a pattern above the directory":                  {`call: {outputs: ["../*"]}`, "spec.call.outputs[0]"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, got := job(execution(t, c.spec)); got == nil || !strings.Contains(string(got.Reason)+": "+got.Message, c.want) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestJobs(t *testing.T) {
	file := func(name, text string) wire.File { return wire.File{Name: name, Data: []byte(text)} }
	for name, c := range map[string]struct {
		spec      string
		inherited []wire.File
		want      func(*wire.Job)
	}{
		"an empty call has the defaults": {`{}`, nil, func(*wire.Job) {}},
		"the script precedes the arguments": {`{sandbox: {scriptName: m.py}, call: {script: "$$", args: [a]}}`, nil, func(j *wire.Job) {
			j.Argv, j.Files, j.Script = []string{"python3", "m.py", "a"}, []wire.File{file("m.py", "$$")}, "m.py"
		}},
		"the script gives way to files and folders": {`{sandbox: {scriptName: m.py}, call: {script: "1", files: [{name: call-m.py/a, text: "2"}]}}`, []wire.File{file("m.py", "3")}, func(j *wire.Job) {
			j.Argv, j.Script = []string{"python3", "call-call-m.py"}, "call-call-m.py"
			j.Files = []wire.File{file("call-call-m.py", "1"), file("call-m.py/a", "2"), file("m.py", "3")}
		}},
		"only the script loses its BOM and CRs": {`call: {script: "\ufeffa\r\nb\r", stdin: "\r\n", files: [{name: a, text: "\ufeff\r\n"}]}`, nil, func(j *wire.Job) {
			j.Argv, j.Script, j.Stdin = []string{"python3", "script"}, "script", []byte("\r\n")
			j.Files = []wire.File{file("a", "\ufeff\r\n"), file("script", "a\nb\r")}
		}},
		"a script may end its lines with CR alone": {`call: {script: "a\rb\r"}`, nil, func(j *wire.Job) {
			j.Argv, j.Script, j.Files = []string{"python3", "script"}, "script", []wire.File{file("script", "a\nb\n")}
		}},
		"input goes to stdin":           {`call: {input: {a: 1}}`, nil, func(j *wire.Job) { j.Stdin = []byte(`{"a":1}`) }},
		"no outputs is not the default": {`call: {outputs: []}`, nil, func(j *wire.Job) { j.Outputs = []string{} }},
		"given values replace the defaults": {`{sandbox: {limits: {cpu: 0.25, processes: 3}}, call: {timeoutSeconds: 2, env: [{name: A}]}}`, nil, func(j *wire.Job) {
			j.Limits.CPUMillis, j.Limits.Processes, j.TimeoutMillis, j.Env = 250, 3, 2000, []string{"A="}
		}},
		"the last file of a name wins": {`call: {files: [{name: a, base64: Mw==}]}`, []wire.File{file("b", "1"), file("a", "1"), file("b", "2")}, func(j *wire.Job) {
			j.Files = []wire.File{file("a", "3"), file("b", "2")}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			want := &wire.Job{Argv: []string{"python3"}, Stdin: []byte{}, TimeoutMillis: 30000, Limits: wire.Limits{
				CPUMillis: 500, MemoryBytes: 256 << 20, ScratchBytes: 64 << 20, OutputBytes: 256 << 10, Processes: 64,
			}}
			c.want(want)
			got, refusal := job(execution(t, c.spec), c.inherited...)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(refusal, diff)
			}
		})
	}
	if call := new(v1alpha1.Call); plan.StartTimeout(call) != 5*time.Minute || plan.QueueTimeout(call) != time.Hour {
		t.Error("the default waits differ from the API's documentation")
	}
}

func TestInherit(t *testing.T) {
	finished := func(omitted int64, files ...v1alpha1.OutputFile) *v1alpha1.ToolExecution {
		return &v1alpha1.ToolExecution{Status: v1alpha1.ToolExecutionStatus{Phase: v1alpha1.PhaseFailed, Files: files, FilesOmitted: omitted}}
	}
	for name, c := range map[string]struct {
		from             string
		source           *v1alpha1.ToolExecution
		files            int
		awaited, refusal string
	}{
		"kept and empty files are taken":     {"a", finished(0, v1alpha1.OutputFile{Name: "x", Size: 1, Base64: []byte{1}}, v1alpha1.OutputFile{Name: "y"}), 2, "", ""},
		"an unfinished source is awaited":    {"a", &v1alpha1.ToolExecution{}, 0, "a", ""},
		"a missing source is refused":        {"a", nil, 0, "", "there is no execution"},
		"it cannot wait for itself":          {"self", &v1alpha1.ToolExecution{}, 0, "", "itself"},
		"an incomplete list is refused":      {"a", finished(3), 0, "", "left 3 files out"},
		"a file not kept is refused":         {"a", finished(0, v1alpha1.OutputFile{Name: "x", Size: 1}), 0, "", "raise its limits.output"},
		"no limit would keep a file of 3 MB": {"a", finished(0, v1alpha1.OutputFile{Name: "x", Size: 3e6}), 0, "", "have it write less"},
		"a name that leads out is refused":   {"a", finished(0, v1alpha1.OutputFile{Name: "../x"}), 0, "", "not a relative path"},
		"too many bytes are refused":         {"a", finished(0, v1alpha1.OutputFile{Name: "x", Size: 5 << 20, Base64: make([]byte, 5<<20)}), 0, "", "4 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			files, awaited, refusal := plan.Inherit(execution(t, `call: {filesFrom: [{execution: `+c.from+`}]}`), []*v1alpha1.ToolExecution{c.source})
			if len(files) != c.files || awaited != c.awaited || (refusal == nil) != (c.refusal == "") || (refusal != nil && !strings.Contains(refusal.Message, c.refusal)) {
				t.Errorf("got %d files, %q, %+v", len(files), awaited, refusal)
			}
		})
	}
}

func TestAPlanSurvivesItsTerms(t *testing.T) {
	want, _ := plan.For(execution(t, `sandbox: {runtimeClassName: gvisor, limits: {memory: 1.5Gi}}`), nil, nil)
	if got, err := plan.FromTerms(want.Terms()); err != nil || !cmp.Equal(got, want, cmpopts.IgnoreUnexported(plan.Plan{}), cmpopts.IgnoreFields(plan.Shape{}, "Resources")) || got.Shape.SpelledLimits().Memory != "1536Mi" {
		t.Errorf("got %+v, %v", got, err)
	}
}

// The terms and the job are as version 0.1.0 wrote them. A job that is rebuilt otherwise would fail its hash.
func TestACallCommittedByAnEarlierVersionGivesTheSameJob(t *testing.T) {
	const limits = `{"cpuMillis":500,"memoryBytes":268435456,"scratchBytes":67108864,"outputBytes":262144,"processes":64}`
	const terms = `{"shape":{"image":"python","limits":` + limits + `},"command":["sh"],"scriptName":"script","timeoutSeconds":30}`
	const stored = `{"argv":["sh","script"],"files":[{"name":"script","data":"YQ0K"}],"outputs":null,"timeoutMillis":30000,"limits":` + limits + `}`
	p, err := plan.FromTerms(terms)
	if err != nil {
		t.Fatal(err)
	}
	job, refusal := p.Job(&v1alpha1.Call{Script: new("a\r\n")}, []wire.File{{Name: "script", Data: []byte("inherited")}})
	if refusal != nil || plan.Sum(terms, job) != wire.Sum([]byte(terms+stored)) {
		t.Errorf("got %+v, %v", job, refusal)
	}
}

func TestInputSumCoversTheCanonicalCall(t *testing.T) {
	got, refusal := plan.InputSum(&v1alpha1.Call{Script: new("a<b"), Input: []byte(`{"b": 1.0, "a": "\u00e9"}`), Outputs: []string{}})
	if want := wire.Sum([]byte(`{"input":{"a":"é","b":1},"outputs":[],"script":"a<b"}`)); got != want {
		t.Errorf("got %s, %v", got, refusal)
	}
}
