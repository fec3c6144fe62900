package result

import (
	"fmt"
	"strings"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// NetworkFailure describes a seal check that did not pass.
func NetworkFailure(why wire.Stop) *plan.Failure {
	if why.Cause == wire.NoProxy {
		return plan.Fail(v1alpha1.ReasonProxyUnavailable, "the seal cannot be checked without the egress proxy, and %s; check Deployment toolcell-egress-proxy", why.Detail)
	}
	return plan.Fail(v1alpha1.ReasonNetworkNotIsolated, "the Pod's network is not closed: %s", why.Detail)
}

// addEgress adds the runner's latest tallies. The message names the refusals and the cuts, since HTTPS clients hide a proxy's words.
func addEgress(s Status, frames []wire.Frame) Status {
	var latest wire.Frame
	for _, f := range frames {
		if f.Egress != nil && f.Seq > latest.Seq {
			latest = f
		}
	}
	if latest.Egress == nil {
		return s
	}
	tallies := latest.Egress.Tallies
	s.Egress, s.EgressOmitted = nil, latest.Egress.Omitted
	var refusals []string
	for _, t := range tallies[:min(len(tallies), wire.MaxTallies)] {
		egress := v1alpha1.Egress{
			Host: plainText(t.Host, 253), Port: t.Port, Decision: v1alpha1.DecisionFailed,
			Route: plainText(t.Route, 63), Method: plainText(t.Method, 16), Cut: t.Cut,
			Requests: t.Requests, BytesSent: t.BytesSent, BytesReceived: t.BytesReceived,
		}
		if t.Decision == wire.Allowed || t.Decision == wire.Denied {
			egress.Decision = v1alpha1.Decision(t.Decision)
		}
		switch destination := fmt.Sprintf("egress to %s:%d", egress.Host, t.Port); {
		case t.Decision != wire.Allowed:
			refusals = append(refusals, fmt.Sprintf("%s %s (%s)", destination, strings.ToLower(string(egress.Decision)), t.Why))
		case t.Cut > 0:
			refusals = append(refusals, fmt.Sprintf("%s was cut (%s)", destination, t.Why))
		}
		s.Egress = append(s.Egress, egress)
	}
	s.Message = Message(strings.Join(append([]string{s.Message}, refusals...), "; "))
	return s
}

// plainText keeps a name to characters that JSON does not expand, so that the list has a small, known size.
func plainText(name string, most int) string {
	return strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' || strings.ContainsRune(`"\<>&`, r) {
			return '?'
		}
		return r
	}, name[:min(len(name), most)])
}
