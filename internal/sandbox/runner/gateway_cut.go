package runner

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/relay"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// cutPatience is how long the end of a broken connection is kept from the tool, while the proxy is asked about it.
const cutPatience = time.Second

// cutReporter returns what to call if the connection of an answer breaks. It asks the proxy whether that was a cut, and tallies it.
func (g *gateway) cutReporter(asked string, answer http.Header) func() {
	tally, address := tallyOf(asked, answer), answer.Get(wire.CutHeader)
	return sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(g.ctx, cutPatience)
		defer cancel()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return
		}
		response, err := (&http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: 16 << 10}).RoundTrip(request)
		if err != nil {
			return // The replica is gone, or is of a release that names no address.
		}
		response.Body.Close()
		if why := response.Header.Get(wire.WhyHeader); why != "" {
			g.traffic.countCut(reported(tally, wire.Report{Route: tally.Route, Method: tally.Method, Decision: wire.Allowed, Why: why}))
		}
	})
}

// whenCutShort has a response call broken if its body fails before its end.
func whenCutShort(response *http.Response, broken func()) {
	// The body of an upgrade is a connection, and must stay one.
	if response.StatusCode != http.StatusSwitchingProtocols {
		response.Body = watchedBody{response.Body, broken}
	}
}

type watchedBody struct {
	io.ReadCloser
	broken func()
}

func (b watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, relay.ErrServed) {
		b.broken()
	}
	return n, err
}
