package runner

import (
	"fmt"
	"net/http"

	"github.com/toolcell/toolcell/internal/wire"
)

// ownAnswer is an answer of the gateway's own, in the form that the proxy gives its answers.
func ownAnswer(status int, decision wire.Decision, why string) *http.Response {
	return &http.Response{StatusCode: status, Status: fmt.Sprint(status, " ", http.StatusText(status)), Header: http.Header{
		wire.DecisionHeader: {string(decision)}, wire.WhyHeader: {why},
	}}
}

const proxyIsAway = "the egress proxy does not answer"

func unreachable() *http.Response { return ownAnswer(http.StatusBadGateway, wire.Failed, proxyIsAway) }

// failedAnswer is the answer to a request that got no response. If the tool has left, that is the cause.
func failedAnswer(r *http.Request, why string) *http.Response {
	if r.Context().Err() != nil {
		why = "the tool did not wait for the answer, and the request may have arrived"
	}
	return ownAnswer(http.StatusBadGateway, wire.Failed, why)
}

// refuse tallies a refusal, and tells the tool.
func (g *gateway) refuse(w http.ResponseWriter, target string, answer *http.Response) {
	g.tallies.count(target, answer.Header)
	writeRefusal(w, answer)
}

func writeRefusal(w http.ResponseWriter, answer *http.Response) {
	http.Error(w, "Toolcell: "+answer.Header.Get(wire.WhyHeader), answer.StatusCode)
}
