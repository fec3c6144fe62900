package relay_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/relay"
)

func TestServeLarge(t *testing.T) {
	content := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	for name, c := range map[string]struct {
		announced, sent int
		relayed         bool
	}{
		"a large body arrives exact":              {len(content), len(content), true},
		"a small body is left to the caller":      {1000, 1000, false},
		"a body that ends early is seen to do so": {len(content), 2 << 20, true},
	} {
		t.Run(name, func(t *testing.T) {
			origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Length", strconv.Itoa(c.announced))
				_, _ = w.Write(content[:c.sent])
			}))
			defer origin.Close()
			target, _ := url.Parse(origin.URL)

			var metered atomic.Int64
			relayed := make(chan bool, 1)
			upstream := &relay.Upstream{Conn: relay.Conn{
				Sent:     func(int64) error { return nil },
				Received: func(n int64) error { metered.Add(n); return nil },
			}}
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				served := false
				(&httputil.ReverseProxy{
					Rewrite: func(pr *httputil.ProxyRequest) { pr.SetURL(target) },
					Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(_ context.Context, network, address string) (_ net.Conn, err error) {
						upstream.Conn.Conn, err = net.Dial(network, address)
						return upstream, err
					}},
					ModifyResponse: func(response *http.Response) error { return upstream.ServeLarge(t.Context(), w, response) },
					ErrorHandler:   func(_ http.ResponseWriter, _ *http.Request, err error) { served = errors.Is(err, relay.ErrServed) },
				}).ServeHTTP(w, r)
				relayed <- served
			}))
			defer front.Close()

			response, err := http.Get(front.URL)
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			if !bytes.Equal(body, content[:c.sent]) || errors.Is(err, io.ErrUnexpectedEOF) != (c.sent < c.announced) {
				t.Errorf("got %d bytes and %v, want the first %d", len(body), err, c.sent)
			}
			if got := <-relayed; got != c.relayed || metered.Load() < int64(c.sent) {
				t.Errorf("relayed: %v, with %d bytes metered", got, metered.Load())
			}
		})
	}
}
