package runner

import (
	"net/http"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// badGateway is an answer of the gateway's own, in the form that the proxy gives its answers.
func badGateway(why string) *http.Response {
	return &http.Response{StatusCode: http.StatusBadGateway, Status: "502 Bad Gateway", Header: http.Header{
		wire.DecisionHeader: {string(wire.Failed)}, wire.WhyHeader: {why},
	}}
}

const proxyIsAway = "the egress proxy does not answer"

func unreachable() *http.Response { return badGateway(proxyIsAway) }

// failedAnswer is the answer to a request that got no response. If the tool has left, that is the cause.
func failedAnswer(r *http.Request, why string) *http.Response {
	if r.Context().Err() != nil {
		why = wire.ToolLeft
	}
	return badGateway(why)
}

// refuse tallies a refusal, and tells the tool.
func (g *gateway) refuse(w http.ResponseWriter, target string, answer *http.Response) {
	g.traffic.count(target, answer.Header)
	writeRefusal(w, answer)
}

func writeRefusal(w http.ResponseWriter, answer *http.Response) {
	http.Error(w, "Toolcell: "+answer.Header.Get(wire.WhyHeader), answer.StatusCode)
}
