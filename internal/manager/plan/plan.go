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
	"github.com/toolcell/toolcell/internal/protocol/wire"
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

// The job formats. With cleanScripts, a script gets LF line ends and a free name, and is known to the runner. With
// largeFiles, the runner also takes stored files and archives.
const cleanScripts, largeFiles = 1, 2

// Plan is all that decides a run, apart from the call. The commit stores it in status.terms, where a later version
// of the manager may read it: add fields, and never change one's meaning.
type Plan struct {
	Shape          Shape    `json:"shape"`
	Command        []string `json:"command"`
	ScriptName     string   `json:"scriptName"`
	TimeoutSeconds int32    `json:"timeoutSeconds"`
	Network        *Network `json:"network,omitempty"`
	// Store is nil on a cluster without one, and in the plan of a Tool or a session.
	Store *wire.Store `json:"store,omitempty"`
	// JobFormat says how the job is built, so that one committed before an upgrade is rebuilt to the same hash.
	JobFormat int `json:"jobFormat,omitempty"`
	// givenLimits are those that a user set.
	givenLimits v1alpha1.Limits

	// ToolGeneration is 0 for an inline sandbox, which has none of the fields below.
	ToolGeneration int64           `json:"toolGeneration,omitempty"`
	Function       bool            `json:"function,omitempty"`
	Script         *string         `json:"script,omitempty"`
	Env            []string        `json:"env,omitempty"`
	OutputSchema   json.RawMessage `json:"outputSchema,omitempty"`
	Kernel         *wire.Kernel    `json:"kernel,omitempty"`
	Prestart       bool            `json:"prestart,omitempty"`
	// MaxLifetimeSeconds is 0 for a Tool without sessions. Session is nil unless the plan is for one, or for a call in one.
	MaxLifetimeSeconds int32    `json:"maxLifetimeSeconds,omitempty"`
	Session            *Session `json:"session,omitempty"`
	// InputSchema has done its work by the commit.
	InputSchema json.RawMessage `json:"-"`
}

// Shape is the part of a plan that its Pod is built from. It holds nothing of the call.
type Shape struct {
	Image            string      `json:"image"`
	Limits           wire.Limits `json:"limits"`
	RuntimeClassName string      `json:"runtimeClassName,omitempty"`
	Networked        bool        `json:"networked,omitempty"`
	ScratchPaths     []string    `json:"scratchPaths,omitempty"`
	// Sessions says that the Pod may come to serve one.
	Sessions bool `json:"sessions,omitempty"`
	// Resources and NamespaceIDs have done their work by the commit.
	Resources    Resources `json:"-"`
	NamespaceIDs IDRange   `json:"-"`

	Pod *v1alpha1.PodSettings `json:"pod,omitempty"`
	// Secrets are the variables that the kubelet fills in.
	Secrets []v1alpha1.ToolEnvVar `json:"secrets,omitempty"`
	// Revision changes with the Tool, so that an edit also renews the image and the Secrets of its warm Pods.
	Revision string `json:"revision,omitempty"`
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

// For plans an execution. tool is the one that it names, or nil if there is none. The plan is for a namespace
// without bounds, until Fit is told of some.
func For(execution *v1alpha1.ToolExecution, tool *v1alpha1.Tool, policies Policies) (*Plan, *Failure) {
	p, refusal := fromSpec(execution, tool, policies)
	if refusal != nil {
		return nil, refusal
	}
	if wanted := execution.Spec.Call.TimeoutSeconds; wanted != nil {
		if p.ToolGeneration > 0 && *wanted > p.TimeoutSeconds {
			return nil, invalid("spec.call.timeoutSeconds: Tool %q allows at most %d", tool.Name, p.TimeoutSeconds)
		}
		p.TimeoutSeconds = *wanted
	}
	if refusal := p.Fit(Bounds{}, policies); refusal != nil {
		return nil, refusal
	}
	if refusal := p.checkRoomForResult(execution); refusal != nil {
		return nil, refusal
	}
	return p, nil
}

func (p *Plan) checkRoomForResult(execution *v1alpha1.ToolExecution) *Failure {
	size := EncodedSize(execution) + EncodedSize(p.Terms())
	if uploads := CountUploads(&execution.Spec.Call); uploads > 0 && len(execution.Status.Uploads) == 0 {
		size += uploads * uploadURLBytes
		for _, f := range execution.Spec.Call.Files {
			size += EncodedSize(f.Name)
		}
	}
	if size > MaxObjectBytes-statusReserve {
		return invalid("the execution takes %d KiB as JSON, which leaves no room for a result; a call may total 192 KiB", size>>10)
	}
	return nil
}

func toolNotFound(name, namespace string) *Failure {
	return Fail(v1alpha1.ReasonToolNotFound, "there is no Tool %q in namespace %s; list them with kubectl get tools", name, namespace)
}

func fromSpec(execution *v1alpha1.ToolExecution, tool *v1alpha1.Tool, policies Policies) (*Plan, *Failure) {
	switch spec := execution.Spec; {
	case spec.Sandbox != nil && len(spec.Sandbox.ScratchPaths) > 0:
		return nil, invalid("spec.sandbox.scratchPaths: only a Tool has them; register one, or write in /work or /tmp")
	case spec.Sandbox != nil && spec.Sandbox.Limits != nil && spec.Sandbox.Limits.Disk != "":
		return nil, invalid("spec.sandbox.limits.disk: only a Tool has a disk; register one, or raise limits.scratch and limits.memory")
	case spec.Sandbox != nil && spec.Sandbox.Network != nil && len(spec.Sandbox.Network.Routes) > 0:
		return nil, invalid("spec.sandbox.network.routes: only a registered Tool may name a route; call one that does, with toolRef")
	case spec.Sandbox != nil:
		p, err := fromSandbox(spec.Sandbox, policies)
		if err != nil {
			return nil, invalid("spec.sandbox.%v", err)
		}
		return p, nil
	case tool == nil:
		return nil, toolNotFound(spec.ToolRef.Name, execution.Namespace)
	}
	return fromTool(tool, policies)
}

// fromSandbox's errors begin with the field at fault.
func fromSandbox(s *v1alpha1.Sandbox, policies Policies) (*Plan, error) {
	if _, err := reference.ParseNormalizedNamed(s.Image); err != nil {
		return nil, fmt.Errorf("image: %q is not an image reference: %w", s.Image, err)
	}
	if len(s.Command) == 0 || s.Command[0] == "" || strings.Contains(strings.Join(s.Command, ""), "\x00") {
		return nil, fmt.Errorf("command: must name a program, and hold no NUL")
	}
	limits, err := resolveLimits(s.Limits, policies)
	if err != nil {
		return nil, fmt.Errorf("limits.%w", err)
	}
	network, err := resolveNetwork(s.Network, policies)
	if err != nil {
		return nil, fmt.Errorf("network.%w", err)
	}
	return &Plan{
		Network:        network,
		JobFormat:      largeFiles,
		givenLimits:    ptr.Deref(s.Limits, v1alpha1.Limits{}),
		Shape:          Shape{Networked: network != nil, Image: s.Image, Limits: limits, RuntimeClassName: s.RuntimeClassName},
		Command:        s.Command,
		ScriptName:     cmp.Or(s.ScriptName, defaultScriptName),
		TimeoutSeconds: int32(policies.lowest(defaultTimeoutSeconds, func(s *v1alpha1.ToolPolicySpec) *int32 { return s.MaxTimeoutSeconds })),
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
