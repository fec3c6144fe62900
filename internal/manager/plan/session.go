package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gowebpki/jcs"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

const (
	defaultLifetimeSeconds, defaultIdleSeconds = 3600, 300
	// maxSessionEnvBytes is small because the variables are part of the terms, which each call stores while it runs.
	maxSessionEnvBytes = 64 << 10
)

// Session is the part of a plan that a session adds. Its calls have it too.
type Session struct {
	Keep        v1alpha1.Keep `json:"keep"`
	IdleSeconds int32         `json:"idleSeconds"`
	// CallName is empty in the session's own plan.
	CallName string `json:"callName,omitempty"`
}

// ForSession plans a session. tool is the one that it names, or nil if there is none.
func ForSession(session *v1alpha1.ToolSession, tool *v1alpha1.Tool, policies Policies) (*Plan, *Failure) {
	spec := session.Spec
	switch {
	case tool == nil:
		return nil, toolNotFound(spec.ToolRef.Name, session.Namespace)
	case tool.Spec.Sessions == nil:
		return nil, invalid("Tool %q allows no sessions; call it without one, or give it spec.sessions: {}", tool.Name)
	}
	p, refusal := fromTool(tool, policies)
	if refusal != nil {
		return nil, refusal
	}
	p.Session = &Session{Keep: KeepOf(session), IdleSeconds: ptr.Deref(spec.IdleSeconds, defaultIdleSeconds)}
	env, refusal := variables("spec.env", spec.Env)
	if size := len(strings.Join(env, "")); refusal == nil && size > maxSessionEnvBytes {
		refusal = invalid("spec.env: the variables total %d bytes, and the limit is 64 KiB; send large data as a file of a call", size)
	}
	if refusal != nil {
		return nil, refusal
	}
	p.Env = append(p.Env, env...)
	if _, cut := p.Lifetime(session, policies); cut != nil {
		return nil, cut
	}
	if refusal := p.Fit(Bounds{}, policies); refusal != nil {
		return nil, refusal
	}
	return p, nil
}

// KeepOf has the default that the API server would have filled in.
func KeepOf(session *v1alpha1.ToolSession) v1alpha1.Keep {
	if session.Spec.Keep == v1alpha1.KeepNothing {
		return v1alpha1.KeepNothing
	}
	return v1alpha1.KeepEverything
}

// IsClosing says that a session has been asked to end. That includes a deletion that someone's finalizer holds up.
func IsClosing(session *v1alpha1.ToolSession) bool {
	return session.Spec.Close || session.DeletionTimestamp != nil
}

// Lifetime is how long a session of this plan may last. If its spec asks for more, cut says what stands against that.
func (p *Plan) Lifetime(session *v1alpha1.ToolSession, policies Policies) (_ time.Duration, cut *Failure) {
	asked := session.Spec.LifetimeSeconds
	seconds := ptr.Deref(asked, defaultLifetimeSeconds)
	if seconds > p.MaxLifetimeSeconds {
		seconds, cut = p.MaxLifetimeSeconds, invalid("spec.lifetimeSeconds: Tool %q allows at most %d", session.Spec.ToolRef.Name, p.MaxLifetimeSeconds)
	}
	for _, policy := range policies {
		if most := policy.Spec.MaxSessionSeconds; most != nil && seconds > *most {
			seconds, cut = *most, denied(policy.Name, "maxSessionSeconds", fmt.Sprintf("lifetimeSeconds may be at most %d", *most))
		}
	}
	if asked == nil {
		cut = nil
	}
	return time.Duration(seconds) * time.Second, cut
}

// UnderPolicies returns a session's plan as today's policies allow it, or why they do not. Its Pod cannot change, so only
// its timeout, its private addresses and its routes can follow them.
func (p *Plan) UnderPolicies(policies Policies) (*Plan, *Failure) {
	current := *p
	current.TimeoutSeconds = int32(policies.lowest(int(p.TimeoutSeconds), func(s *v1alpha1.ToolPolicySpec) *int32 { return s.MaxTimeoutSeconds }))
	if p.Network != nil {
		current.Network = new(*p.Network)
		current.Network.PrivateCIDRs = policies.privateCIDRs()
		var names []string
		for _, route := range p.Network.Routes {
			names = append(names, route.Name)
		}
		if refusal := current.useRoutes(names, policies); refusal != nil {
			return nil, refusal
		}
	}
	if refusal := policies.admit(&current); refusal != nil {
		return nil, refusal
	}
	return &current, nil
}

// ForCall plans a call in the session that has this plan.
func (p *Plan) ForCall(execution *v1alpha1.ToolExecution, policies Policies) (*Plan, *Failure) {
	call, refusal := p.UnderPolicies(policies)
	if refusal != nil {
		return nil, refusal
	}
	call.Session = new(*p.Session)
	call.Session.CallName = execution.Name
	if wanted := execution.Spec.Call.TimeoutSeconds; wanted != nil {
		if *wanted > p.TimeoutSeconds {
			return nil, invalid("spec.call.timeoutSeconds: its session allows at most %d, as its Tool did", p.TimeoutSeconds)
		}
		call.TimeoutSeconds = *wanted
		if refusal := policies.admit(call); refusal != nil {
			return nil, refusal
		}
	}
	if refusal := call.checkRoomForResult(execution); refusal != nil {
		return nil, refusal
	}
	return call, nil
}

// HoldTime is the longest that the plan's execution or session can need its Pod, from the commit on.
func (p *Plan) HoldTime() time.Duration {
	if p.Session != nil {
		return p.MaxLifetime()
	}
	return p.Timeout()
}

// MaxLifetime is 0 for a Tool without sessions.
func (p *Plan) MaxLifetime() time.Duration { return time.Duration(p.MaxLifetimeSeconds) * time.Second }

// SessionJob is the job that opens a session of this plan.
func (p *Plan) SessionJob(lifetime time.Duration) *wire.Job {
	job := p.jobWithoutCall()
	job.TimeoutMillis = lifetime.Milliseconds()
	job.Session = &wire.Session{
		Reset:      p.Session.Keep == v1alpha1.KeepNothing,
		IdleMillis: int64(p.Session.IdleSeconds) * 1000,
		Scratch:    slices.Concat([]string{wire.WorkDir, "/tmp", "/dev/shm", "/dev/mqueue"}, p.Shape.ScratchPaths),
		Launcher:   wire.Launcher,
	}
	return job
}

// RunsBeside says whether a call starts at once, and does not wait for the one before it.
func RunsBeside(call *v1alpha1.Call, keep v1alpha1.Keep) bool {
	return len(call.Command) > 0 && keep == v1alpha1.KeepEverything
}

// joinSession makes a job a call in the plan's session, or refuses the fields that only such a call can have.
func (p *Plan) joinSession(job *wire.Job, call *v1alpha1.Call) *Failure {
	switch {
	case p.Session == nil && call.Command != nil:
		return invalid("spec.call.command: only a call in a session has a command of its own; set sessionRef, or use script or args")
	case p.Session == nil && call.WorkingDir != "":
		return invalid("spec.call.workingDir: only a call in a session has one; set sessionRef, or remove it")
	case p.Session == nil:
		return nil
	case call.Command != nil && call.Script != nil:
		return invalid("spec.call.command runs in place of a script; set one of them, or bring the script as one of files")
	case call.Command != nil && (len(call.Command) == 0 || call.Command[0] == ""):
		return invalid("spec.call.command: must begin with a program, such as [sh, -c, make test]")
	case strings.Contains(call.WorkingDir, "\x00"):
		return invalid("spec.call.workingDir: holds a NUL, which no path can")
	}
	job.Call = &wire.Call{Name: p.Session.CallName, Beside: RunsBeside(call, p.Session.Keep), WorkingDir: call.WorkingDir}
	if call.Script != nil {
		job.Call.ScriptArg, job.Call.KeepScriptName = len(job.Argv), p.needsScriptName()
	}
	if call.Command != nil {
		job.Argv = slices.Clone(call.Command)
	}
	return checkArguments("spec.call.command", call.Command)
}

// SessionInputSum is the SHA-256, as canonical JSON, of what a session's creator chose for its calls.
func SessionInputSum(session *v1alpha1.ToolSession) string {
	spec := session.Spec
	canonical, err := jcs.Transform(encode(struct {
		Keep        v1alpha1.Keep     `json:"keep"`
		Env         []v1alpha1.EnvVar `json:"env,omitempty"`
		IdleSeconds *int32            `json:"idleSeconds,omitempty"`
	}{KeepOf(session), spec.Env, spec.IdleSeconds}))
	if err != nil {
		panic(err) // Strings and small numbers always have that form.
	}
	return wire.Sum(canonical)
}
