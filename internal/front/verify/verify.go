package verify

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/hostrule"
	"github.com/toolcell/toolcell/internal/protocol/probes"
	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/pkg/client"
)

// Label marks the executions, the sessions and the Tools that a Verifier makes.
const Label = "toolcell.dev/verify"

// invalidHost is a name that nothing has.
const invalidHost = "verify.toolcell.invalid"

// becomeProbe is a cell that turns the kernel's own process into the probe, with every guard that it has.
const becomeProbe = `import os, sys; os.execv("` + wire.Runner + `", ["runner", "` + probes.Role + `", *sys.argv[1:]])`

var probeCommand = []string{wire.Runner, probes.Role}

// checks are in the order that they are shown. Each has its probe's name.
var checks = []string{probes.Privilege, probes.Network, probes.Memory, probes.Processes, probes.Timeout}

// Verifier works in its Client's namespace.
type Verifier struct {
	Client *client.Client
	// Objects does what an agent may not: it writes temporary Tools, and reads the manager's Deployment. It also makes dry runs.
	Objects dynamic.Interface
	// StartTimeout bounds a probe's wait in the queue, and then its start.
	StartTimeout time.Duration
	// SkipSessions leaves out the checks of a Tool's sessions.
	SkipSessions bool
	// SkipFiles leaves out the checks of the store.
	SkipFiles bool
}

// Verify makes every check on a Tool, which need not be registered. What keeps a check from being made is in its
// Check. The error says that a temporary Tool or a session was left behind.
func (v *Verifier) Verify(ctx context.Context, tool *v1alpha1.Tool) (Suite, error) {
	checks, err := v.inFreshPods(ctx, tool)
	ofRoutes, routesErr := v.checkRoutes(ctx, tool)
	checks, err = append(checks, ofRoutes...), errors.Join(err, routesErr)
	if tool.Spec.Sessions == nil || v.SkipSessions {
		return Suite{Name: tool.Name, Checks: checks}, err
	}
	inSessions, sessionErr := v.inSessions(ctx, tool)
	return Suite{Name: tool.Name, Checks: append(checks, inSessions...)}, errors.Join(err, sessionErr)
}

// probeCall is what the calls of all probes have in common.
func (v *Verifier) probeCall() client.Call {
	return client.Call{
		StartTimeout: v.StartTimeout, QueueTimeout: v.StartTimeout, Labels: map[string]string{Label: "true"},
		// Go starts threads by the node's cores, and they count against the process limit.
		Env: map[string]string{"GOMAXPROCS": "1"},
	}
}

func hasSchema(tool *v1alpha1.Tool) bool {
	return len(tool.Spec.InputSchema) > 0 || len(tool.Spec.OutputSchema) > 0
}

func (v *Verifier) inFreshPods(ctx context.Context, tool *v1alpha1.Tool) ([]Check, error) {
	spec, base := probeSpec(tool.Spec), v.probeCall()
	inline := spec.Sandbox
	// Only a Tool can have these, and no probe in a fresh Pod depends on them.
	inline.ScratchPaths = nil
	base.Sandbox = &inline
	if spec.Kernel != nil {
		base.Sandbox, base.Script = nil, becomeProbe
	}
	if spec.TimeoutSeconds != nil {
		base.Timeout = time.Duration(*spec.TimeoutSeconds) * time.Second
	}

	// The first probe shows whether the sandbox starts, and its receipt gives the limits in force.
	var first attempt
	whyCopy := "an inline sandbox cannot have the Tool's pod settings"
	switch {
	case spec.Kernel != nil && hasSchema(tool):
		whyCopy = "a probe does not fit the Tool's schemas"
	case spec.Kernel != nil:
		// Only a Tool can have a kernel, and this one runs whatever script it is sent.
		base.Tool, base.Timeout = tool.Name, 0
		first, whyCopy = run(ctx, v.Client, base, probes.Privilege, "/work"), ""
	case spec.Pod == nil:
		first, whyCopy = run(ctx, v.Client, base, probes.Privilege, "/work"), ""
		if first.err == nil && first.status.Reason == v1alpha1.ReasonPolicyDenied {
			whyCopy = "the inline sandbox is refused (" + first.status.Message + ")"
		}
	}
	if whyCopy == "" {
		return v.remaining(ctx, base, tool.Spec, first), nil
	}
	name, err := v.register(ctx, tool, spec)
	if err != nil {
		first = attempt{err: fmt.Errorf("%s, so a temporary Tool is needed: %w", whyCopy, err)}
	} else {
		base.Sandbox, base.Tool = nil, name
		first = run(ctx, v.Client, base, probes.Privilege, "/work")
	}
	results := v.remaining(ctx, base, tool.Spec, first)
	return results, v.unregister(ctx, name)
}

// remaining makes the checks after the first, and returns them all.
func (v *Verifier) remaining(ctx context.Context, base client.Call, spec v1alpha1.ToolSpec, first attempt) []Check {
	results := make([]Check, len(checks))
	networked := spec.Sandbox.Network != nil
	arguments, err := argumentsFor(spec, first)
	ofCaller := v.checkCaller(ctx, first)
	var running sync.WaitGroup
	start := func(check func()) {
		running.Go(check)
		// Pods with one UID share a process limit, which one of the probes uses up.
		if spec.Pod != nil && spec.Pod.RunAsUser != nil {
			running.Wait()
		}
	}
	for i, name := range checks {
		switch {
		case name == probes.Privilege || !first.ran():
			results[i] = judge(name, first, networked)
		case err != nil:
			results[i] = judge(name, attempt{err: err}, networked)
		default:
			start(func() {
				results[i] = judge(name, runLater(ctx, v.Client, base, name, arguments[name], first), networked)
			})
		}
	}
	var ofStore []Check
	// A call of a Function brings no files.
	if first.ran() && !v.SkipFiles && spec.Type != v1alpha1.ToolTypeFunction {
		start(func() { ofStore = v.checkStore(ctx, base, first.status.Receipt.Limits) })
	}
	running.Wait()
	return slices.Concat(results, ofStore, ofCaller)
}

// runLater runs a probe that follows the first. The timeout probe's argument is whichever timeout it is given.
func runLater(ctx context.Context, in runner, call client.Call, name, argument string, first attempt) attempt {
	if name != probes.Timeout {
		return run(ctx, in, call, name, argument)
	}
	return probeTimeout(first, func(seconds int32) attempt {
		call.Timeout = time.Duration(seconds) * time.Second
		return run(ctx, in, call, name, strconv.Itoa(int(seconds)))
	})
}

// runner is a Client or a Session.
type runner interface {
	Run(context.Context, client.Call) (*client.Result, error)
}

func run(ctx context.Context, in runner, call client.Call, name, argument string) attempt {
	call.Args = []string{name, argument}
	began := time.Now()
	result, err := in.Run(ctx, call)
	if err != nil {
		return attempt{err: err}
	}
	return attempt{execution: result.Name, status: result.Status, took: time.Since(began)}
}

// probeSpec keeps all that shapes a Tool's Pod, and nothing of its code, its Secrets or its routes. Only a kernel keeps its
// variables, which its preload may need.
func probeSpec(tool v1alpha1.ToolSpec) v1alpha1.ToolSpec {
	spec := v1alpha1.ToolSpec{
		Description: "A temporary Tool of kubectl toolcell verify. Do not call it.",
		Type:        v1alpha1.ToolTypeInterpreter, Sandbox: tool.Sandbox, Pod: tool.Pod,
	}
	if network := tool.Sandbox.Network; network != nil {
		spec.Sandbox.Network = network.DeepCopy()
		spec.Sandbox.Network.Routes = nil
	}
	if tool.Kernel != nil {
		spec.Kernel, spec.Env = tool.Kernel, tool.Env
	} else {
		spec.Sandbox.Command = probeCommand
	}
	// Filling a large memory limit takes time, so the probes get the longer of the default and the Tool's.
	if ptr.Deref(tool.TimeoutSeconds, 0) > 30 {
		spec.TimeoutSeconds = tool.TimeoutSeconds
	}
	return spec
}

// Temporary says that a Tool is one that a Verifier made. The label alone must not exempt a Tool from its checks.
func Temporary(tool v1alpha1.Tool) bool {
	return tool.Labels[Label] != "" && slices.Equal(tool.Spec.Sandbox.Command, probeCommand)
}

func argumentsFor(spec v1alpha1.ToolSpec, first attempt) (map[string]string, error) {
	receipt := first.status.Receipt
	if receipt == nil || receipt.Limits.Processes == nil {
		return nil, errors.New("the first probe's receipt gives no limits")
	}
	memory, err := receipt.Limits.Memory.Bytes()
	return map[string]string{
		probes.Network:   deniedTarget(spec.Sandbox.Network),
		probes.Memory:    strconv.FormatInt(memory, 10),
		probes.Processes: strconv.Itoa(int(*receipt.Limits.Processes)),
	}, err
}

// deniedTarget is something that the proxy must refuse without asking a resolver.
func deniedTarget(network *v1alpha1.Network) string {
	if network == nil {
		return ""
	}
	name := hostrule.Target{Host: invalidHost, Port: 443}
	if rules, _, err := hostrule.ParseAll(network.Allow); err == nil && !rules.Allow(name) {
		return name.String()
	}
	// No grant covers loopback. To the proxy, this address is itself.
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(wire.ProxyPort))
}
