package cli

import (
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

func TestDescribeShowsTheCallerAndEachRoute(t *testing.T) {
	s := serve(t, status{Phase: v1alpha1.PhaseSucceeded, Caller: "ann", Egress: []v1alpha1.Egress{
		{Host: "api.example", Port: 443, Route: "tickets", Method: "GET", Decision: v1alpha1.DecisionAllowed, Requests: 3, Cut: 1},
		{Host: "b.example", Port: 80, Decision: v1alpha1.DecisionDenied, Requests: 2},
	}}).alreadyCalled()
	got := strings.Join(strings.Fields(plugin(t.Context(), t, s.url, Environment{}, "describe", "call").stdout), " ")
	for _, want := range []string{"Caller: ann", "Allowed GET api.example:443 (route tickets): 3 requests (1 cut), 0 bytes", "Denied b.example:80: 2 requests, 0 bytes"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}
