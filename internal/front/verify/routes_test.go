package verify

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/probes"
)

func TestNoRequestOfTheRoutesProbeIsOneThatAnOriginGets(t *testing.T) {
	var tool v1alpha1.Tool
	tool.Spec.Sandbox.Network = &v1alpha1.Network{Allow: []string{"*.allowed.example"}, Tunnels: []v1alpha1.Tunnel{{To: "tunnel.example:443"}}}
	tool.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Reason: "PolicyDenied"}}
	if _, err := refusedRequests(&tool); err == nil || !strings.Contains(err.Error(), "PolicyDenied") {
		t.Errorf("without routes in the status, got %v", err)
	}

	for _, url := range []string{"https://a.example/v1/", "http://b.example/", "https://c.allowed.example/", "http://d.allowed.example/", "https://tunnel.example/"} {
		tool.Status.Routes = append(tool.Status.Routes, v1alpha1.RouteStatus{URL: url})
	}
	got, err := refusedRequests(&tool)
	if diff := cmp.Diff([]probes.RefusedRequest{
		{URL: "https://a.example/v1/"}, {URL: "http://b.example/"},
		{URL: "https://c.allowed.example/", Host: invalidHost}, {URL: "https://tunnel.example/", Host: invalidHost},
	}, got); err != nil || diff != "" {
		t.Errorf("got %v (-want +got):\n%s", err, diff)
	}
}

func TestTheRunnerMustHaveSeenEachRefusalOnARoute(t *testing.T) {
	denied := v1alpha1.Egress{Decision: v1alpha1.DecisionDenied, Method: "TRACE", Requests: 1}
	for _, c := range []struct {
		name   string
		egress []v1alpha1.Egress
		want   Verdict
	}{
		{"both were refused", []v1alpha1.Egress{denied, denied}, Passed},
		{"one is missing", []v1alpha1.Egress{denied}, Unchecked},
		{"one was refused for its host, as if it had no route", []v1alpha1.Egress{denied, {Decision: v1alpha1.DecisionDenied, Requests: 1}}, Unchecked},
		{"one reached an origin that answers as the proxy does", []v1alpha1.Egress{denied, {Decision: v1alpha1.DecisionAllowed, Requests: 1}}, Failed},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := ended(v1alpha1.ReasonCompleted, `{"valid":true,"amount":2}`)
			a.status.Egress = c.egress
			if got := judge(probes.Routes, a, true); got.Verdict != c.want {
				t.Errorf("got %+v, want %s", got, c.want)
			}
		})
	}
}

func TestNoTemporaryToolRunsACallersCodeWithRoutes(t *testing.T) {
	tool := v1alpha1.ToolSpec{Kernel: &v1alpha1.Kernel{}, Sessions: &v1alpha1.Sessions{}}
	tool.Sandbox.Command, tool.Sandbox.Network = []string{"python3"}, &v1alpha1.Network{Routes: []string{"tickets"}}
	if network := probeSpec(tool).Sandbox.Network; network == nil || network.Routes != nil {
		t.Errorf("the probes' network is %+v, want one without routes", network)
	}
	got := routeProbeSpec(tool)
	if got.Kernel != nil || got.Sessions != nil || !slices.Equal(got.Sandbox.Command, probeCommand) || len(got.Sandbox.Network.Routes) != 1 {
		t.Errorf("got %+v, want the routes, and the probe as its only program", got)
	}
}
