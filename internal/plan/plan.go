package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/distribution/reference"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/wire"
)

const (
	defaultScriptName     = "script"
	defaultTimeoutSeconds = 30
)

// MaxObjectBytes is how large an encoded execution may grow. etcd takes 1.5 MiB a request; the rest is room for
// what the API server adds.
const MaxObjectBytes = 3<<19 - 16<<10

// statusReserve is the room that a call must leave for its result.
const statusReserve = 64 << 10

// Plan is all that decides a run, apart from the call. The commit stores it in status.terms, where a later version
// of the manager may read it: add fields, and never change one's meaning.
type Plan struct {
	Shape          Shape    `json:"shape"`
	Command        []string `json:"command"`
	ScriptName     string   `json:"scriptName"`
	TimeoutSeconds int32    `json:"timeoutSeconds"`
}

// Shape is the part of a plan that its Pod is built from. It holds nothing of the call.
type Shape struct {
	Image            string      `json:"image"`
	Limits           wire.Limits `json:"limits"`
	RuntimeClassName string      `json:"runtimeClassName,omitempty"`
}

// Failure is a reason and its message, as they appear in status.
type Failure struct {
	Reason  v1alpha1.Reason
	Message string
}

// Fail formats a Failure.
func Fail(reason v1alpha1.Reason, format string, args ...any) *Failure {
	return &Failure{reason, fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *Failure {
	return Fail(v1alpha1.ReasonInvalidInput, format, args...)
}

// For plans an execution.
func For(execution *v1alpha1.ToolExecution) (*Plan, *Failure) {
	spec := execution.Spec
	if spec.Sandbox == nil {
		return nil, Fail(v1alpha1.ReasonToolNotFound, "there is no Tool %q in namespace %s", spec.ToolRef.Name, execution.Namespace)
	}
	if spec.Sandbox.Network != nil {
		return nil, Fail(v1alpha1.ReasonPolicyDenied, "no ToolPolicy grants a network; remove sandbox.network")
	}
	p, err := fromSandbox(spec.Sandbox)
	if err != nil {
		return nil, invalid("spec.sandbox.%v", err)
	}
	p.TimeoutSeconds = ptr.Deref(spec.Call.TimeoutSeconds, p.TimeoutSeconds)

	if size := EncodedSize(execution) + EncodedSize(p.Terms()); size > MaxObjectBytes-statusReserve {
		return nil, invalid("the execution takes %d KiB as JSON, which leaves no room for a result; a call may total 192 KiB", size>>10)
	}
	return p, nil
}

// fromSandbox's errors begin with the field at fault.
func fromSandbox(s *v1alpha1.Sandbox) (*Plan, error) {
	if _, err := reference.ParseNormalizedNamed(s.Image); err != nil {
		return nil, fmt.Errorf("image: %q is not an image reference: %w", s.Image, err)
	}
	if len(s.Command) == 0 || s.Command[0] == "" || strings.Contains(strings.Join(s.Command, ""), "\x00") {
		return nil, fmt.Errorf("command: must name a program, and hold no NUL")
	}
	limits, err := resolveLimits(s.Limits)
	if err != nil {
		return nil, fmt.Errorf("limits.%w", err)
	}
	return &Plan{
		Shape:          Shape{Image: s.Image, Limits: limits, RuntimeClassName: s.RuntimeClassName},
		Command:        s.Command,
		ScriptName:     cmp.Or(s.ScriptName, defaultScriptName),
		TimeoutSeconds: defaultTimeoutSeconds,
	}, nil
}

// Timeout bounds the tool's run.
func (p *Plan) Timeout() time.Duration { return time.Duration(p.TimeoutSeconds) * time.Second }

// StartTimeout bounds the time from leaving the queue to the tool's start.
func StartTimeout(call *v1alpha1.Call) time.Duration {
	return time.Duration(ptr.Deref(call.StartTimeoutSeconds, 300)) * time.Second
}

// QueueTimeout bounds the time from creation to leaving the queue.
func QueueTimeout(call *v1alpha1.Call) time.Duration {
	return time.Duration(ptr.Deref(call.QueueTimeoutSeconds, 3600)) * time.Second
}

// Terms encodes the plan for status.terms.
func (p *Plan) Terms() string { return string(encode(p)) }

// FromTerms reads a committed plan back.
func FromTerms(terms string) (*Plan, error) {
	p := &Plan{}
	return p, json.Unmarshal([]byte(terms), p)
}

// Sum identifies a run: the plan, and the job with its call and inherited files.
func Sum(terms string, job *wire.Job) string { return wire.Sum(append([]byte(terms), encode(job)...)) }

// EncodedSize is the length of a value as the API server stores it.
func EncodedSize(value any) int { return len(encode(value)) }

// encode is for values that were decoded from JSON or built here, which always encode.
func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
