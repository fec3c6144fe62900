package runner_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// ports returns the address of a server that answers, and of one that has stopped.
func ports(t *testing.T) (open, closed string) {
	live, gone := httptest.NewServer(nil), httptest.NewServer(nil)
	t.Cleanup(live.Close)
	gone.Close()
	return live.Listener.Addr().String(), gone.Listener.Addr().String()
}

// vouchFor starts a proxy that vouches for a canary, or for none while that is empty.
func vouchFor(t *testing.T, first string) (proxy string, canary *atomic.Value) {
	canary = &atomic.Value{}
	canary.Store(first)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		address := canary.Load().(string)
		if address == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, address)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), canary
}

func (c *cell) verdict(order wire.SealOrder) wire.Seal {
	c.send(wire.Order{Seal: &order})
	return *c.await(func(f wire.Frame) bool {
		return f.State != nil && f.State.Seal != nil && (f.State.Seal.Sealed || f.State.Seal.Cause != "")
	}).State.Seal
}

func networked(script string) *wire.Job {
	job := shell(script)
	job.Network = &wire.Network{Grant: "the-grant"}
	return job
}

func TestTheSealCheck(t *testing.T) {
	open, closed := ports(t)
	for name, c := range map[string]struct {
		canary, kubelet string
		want            wire.Cause
	}{
		"it passes when only the proxy answers": {closed, closed, ""},
		"the kubelet can be waived":             {closed, "", ""},
		"an open canary is no seal":             {open, closed, wire.Unsealed},
		"an open kubelet is no seal":            {closed, open, wire.Unsealed},
		"a dead canary is no seal":              {"", closed, wire.NoProxy},
	} {
		t.Run(name, func(t *testing.T) {
			proxy, _ := vouchFor(t, c.canary)
			cell := startIn(t, onLoopback)
			got := cell.verdict(wire.SealOrder{Proxy: proxy, Kubelet: c.kubelet})
			if got.Cause != c.want || got.Sealed != (c.want == "") || got.KubeletWaived != (c.kubelet == "") {
				t.Fatalf("got %+v", got)
			}
			cell.send(wire.Order{Job: networked("true")})
			if !got.Sealed {
				cell.await(func(f wire.Frame) bool { return f.Accepted })
				cell.send(wire.Order{Cancel: true})
			}
			if o := cell.end(); o.Started != got.Sealed {
				t.Errorf("got %+v", o)
			}
		})
	}
}

func TestANetworkNeedsASealCheck(t *testing.T) {
	if o := start(t).run(networked("true")); o.Started || o.Cause != wire.Unsealed {
		t.Errorf("got %+v", o)
	}
}

func TestABrokenSealKillsTheToolButAnAbsentProxyDoesNot(t *testing.T) {
	open, closed := ports(t)
	proxy, canary := vouchFor(t, closed)
	c := startIn(t, onLoopback)
	c.verdict(wire.SealOrder{Proxy: proxy})
	c.send(wire.Order{Job: networked("env; sleep 999")})
	c.await(func(f wire.Frame) bool { return f.Output != nil })
	canary.Store("")
	c.await(func(f wire.Frame) bool { return f.State != nil && f.State.Seal.Cause == wire.NoProxy })
	canary.Store(open)
	o := c.end()
	if o.Cause != wire.Unsealed || o.Signal == 0 || !strings.Contains(o.stdout, "http_proxy=http://127.0.0.1:") || strings.Contains(o.stdout, "the-grant") {
		t.Errorf("got %+v", o)
	}
}
