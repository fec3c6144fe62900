package verify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/hostrule"
	"github.com/toolcell/toolcell/internal/protocol/probes"
	"github.com/toolcell/toolcell/internal/protocol/route"
)

// checkRoutes has the proxy refuse a request on each route. It makes no check if there is no request that it must refuse.
func (v *Verifier) checkRoutes(ctx context.Context, tool *v1alpha1.Tool) (_ []Check, leftBehind error) {
	if network := tool.Spec.Sandbox.Network; network == nil || len(network.Routes) == 0 {
		return nil, nil
	}
	unchecked := func(err error) []Check { return []Check{judge(probes.Routes, attempt{err: err}, true)} }
	// A Tool that was applied just before had no status when it was first read.
	tool, err := v.Client.Tool(ctx, tool.Name)
	if err != nil {
		return unchecked(err), nil
	}
	requests, err := refusedRequests(tool)
	if err != nil {
		return unchecked(err), nil
	}
	if len(requests) == 0 {
		return nil, nil
	}

	call := v.probeCall()
	if tool.Spec.Kernel != nil && !hasSchema(tool) {
		call.Tool, call.Script = tool.Name, becomeProbe
	} else {
		call.Tool, err = v.register(ctx, tool, routeProbeSpec(tool.Spec))
		defer func() { leftBehind = v.unregister(ctx, call.Tool) }()
		if err != nil {
			return unchecked(fmt.Errorf("only a Tool can have routes, so a temporary Tool is needed: %w", err)), nil
		}
	}
	argument, _ := json.Marshal(requests) // Strings always encode.
	return []Check{judge(probes.Routes, run(ctx, v.Client, call, probes.Routes, string(argument)), true)}, nil
}

// routeProbeSpec is the one temporary Tool that has routes. Others in the namespace can call it, so it has no kernel, which
// would run their code with the credentials.
func routeProbeSpec(tool v1alpha1.ToolSpec) v1alpha1.ToolSpec {
	tool.Kernel = nil
	spec := probeSpec(tool)
	spec.Sandbox.Network = tool.Sandbox.Network
	return spec
}

// refusedRequests has one for each route. On a host that is allowed too, what no route takes goes to the origin. There only
// a request for another host is refused, and without TLS there is none.
func refusedRequests(tool *v1alpha1.Tool) (requests []probes.RefusedRequest, _ error) {
	ready := meta.FindStatusCondition(tool.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case ready == nil || ready.ObservedGeneration != tool.Generation:
		return nil, errors.New("the manager has not yet seen the Tool")
	case len(tool.Status.Routes) == 0:
		return nil, fmt.Errorf("the Tool's status lists no routes; %s: %s", ready.Reason, ready.Message)
	}
	var allow []string
	if network := tool.Spec.Sandbox.Network; network != nil {
		allow = slices.Clone(network.Allow)
		for _, tunnel := range network.Tunnels {
			allow = append(allow, tunnel.To)
		}
	}
	allowed, _, err := hostrule.ParseAll(allow)
	if err != nil {
		return nil, err
	}
	for _, listed := range tool.Status.Routes {
		switch rule, err := route.Parse(listed.Name, listed.URL, listed.Methods); {
		case err != nil:
			return nil, fmt.Errorf("route %s: %w", listed.Name, err)
		case !allowed.Allow(rule.Target):
			requests = append(requests, probes.RefusedRequest{URL: listed.URL})
		case rule.TLS:
			requests = append(requests, probes.RefusedRequest{URL: listed.URL, Host: invalidHost})
		}
	}
	return requests, nil
}

// weighRoutes adds what the runner saw to a probe that was refused so many times.
func weighRoutes(status v1alpha1.ToolExecutionStatus, asked int64) (Verdict, string) {
	var denied int64
	for _, e := range status.Egress {
		if e.Decision == v1alpha1.DecisionAllowed {
			return Failed, fmt.Sprintf("the proxy let a request through to %s:%d", e.Host, e.Port)
		}
		if e.Decision == v1alpha1.DecisionDenied && e.Method != "" {
			denied += e.Requests
		}
	}
	if denied == 0 || denied != asked {
		return Unchecked, "the proxy's refusals are not all in status.egress"
	}
	return Passed, fmt.Sprintf("the proxy refused %d of %[1]d requests, and sent the origins nothing", asked)
}
