package verify

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/probes"
	"github.com/toolcell/toolcell/pkg/client"
)

const (
	// sessionPrefix begins the name of each check that is made in a session.
	sessionPrefix = "session-"
	resetCheck    = "reset"
)

// sessionProbes share one session, in this order. The memory probe is last, since it can end the session.
var sessionProbes = []string{probes.Privilege, probes.Network, probes.Processes, probes.Timeout, probes.Memory}

// inSessions makes the checks in sessions of the Tool itself, or of a temporary one if a probe does not fit its schemas.
// It holds one session at a time, which any policy that allows sessions has room for.
func (v *Verifier) inSessions(ctx context.Context, tool *v1alpha1.Tool) (results []Check, leftBehind error) {
	target, spec := tool.Name, probeSpec(tool.Spec)
	open := func(keep v1alpha1.Keep) (*client.Session, error) { return v.openSession(ctx, target, keep) }
	if hasSchema(tool) {
		spec.Sessions = tool.Spec.Sessions
		var err error
		if target, err = v.register(ctx, tool, spec); err != nil {
			open = func(v1alpha1.Keep) (*client.Session, error) {
				return nil, fmt.Errorf("a probe does not fit the Tool's schemas, so a temporary Tool is needed: %w", err)
			}
		}
		defer func() { leftBehind = errors.Join(leftBehind, v.unregister(ctx, target)) }()
	}

	session, err := open(v1alpha1.KeepEverything)
	if err == nil {
		results = v.probeSession(ctx, session, spec)
		leftBehind = closeSession(ctx, session)
		session, err = open(v1alpha1.KeepNothing)
	}
	if err == nil {
		results = append(results, v.checkReset(ctx, session, spec))
		leftBehind = errors.Join(leftBehind, closeSession(ctx, session))
	}
	for _, name := range slices.Concat(sessionProbes, []string{resetCheck})[len(results):] {
		results = append(results, unopened(name, err))
	}
	for i := range results {
		results[i].Name = sessionPrefix + results[i].Name
	}
	return results, leftBehind
}

func (v *Verifier) openSession(ctx context.Context, tool string, keep v1alpha1.Keep) (*client.Session, error) {
	session, err := v.Client.OpenSession(ctx, client.SessionOptions{
		Tool: tool, Keep: keep, StartTimeout: v.StartTimeout, QueueTimeout: v.StartTimeout, Labels: map[string]string{Label: "true"},
	})
	if ended, ok := errors.AsType[*client.SessionEndedError](err); apierrors.IsForbidden(err) || (ok && ended.Reason == v1alpha1.ReasonPolicyDenied) {
		err = fmt.Errorf("%w; or leave sessions out, with --sessions=false", err)
	}
	return session, err
}

func closeSession(ctx context.Context, session *client.Session) error {
	if err := session.Close(ctx); err != nil {
		return fmt.Errorf("a session is left; end it with kubectl toolcell session close %s: %w", session.Name(), err)
	}
	return nil
}

// unopened is a check whose session did not start.
func unopened(name string, err error) Check {
	check := Check{Name: name, Verdict: Unchecked, Detail: err.Error()}
	if ended, ok := errors.AsType[*client.SessionEndedError](err); ok && name == probes.Network && ended.Reason == v1alpha1.ReasonNetworkNotIsolated {
		check.Verdict = Failed
	}
	return check
}

// probeSession runs the probes as commands, one after another, since they share the session's limits.
func (v *Verifier) probeSession(ctx context.Context, session runner, spec v1alpha1.ToolSpec) (results []Check) {
	call := v.probeCall()
	call.Command = probeCommand
	first := run(ctx, session, call, probes.Privilege, "/work")
	arguments, err := argumentsFor(spec, first)
	for _, name := range sessionProbes {
		a := first
		switch {
		case name == probes.Privilege || !first.ran():
		case err != nil:
			a = attempt{err: err}
		default:
			a = runLater(ctx, session, call, name, arguments[name], first)
		}
		results = append(results, judge(name, a, spec.Sandbox.Network != nil))
	}
	return results
}

// checkReset has one call leave traces, and the next look for them. With a kernel it does so again from cells, which
// start in another way.
func (v *Verifier) checkReset(ctx context.Context, session runner, spec v1alpha1.ToolSpec) (check Check) {
	command, cell := v.probeCall(), v.probeCall()
	command.Command, cell.Script = probeCommand, becomeProbe
	calls := []client.Call{command}
	if spec.Kernel != nil {
		calls = append(calls, cell)
	}
	folders := append([]string{"/work", "/tmp", "/dev/shm"}, spec.Sandbox.ScratchPaths...)
	for _, call := range calls {
		traces, _ := json.Marshal(probes.Traces{Marker: "verify-" + rand.Text(), Folders: folders}) // Strings always encode.
		for _, probe := range []string{probes.Leave, probes.Find} {
			took := check.Took
			check = judge(probe, run(ctx, session, call, probe, string(traces)), false)
			if check.Name, check.Took = resetCheck, took+check.Took; check.Verdict != Passed {
				return check
			}
		}
	}
	return check
}
