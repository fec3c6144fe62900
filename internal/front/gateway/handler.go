package gateway

import (
	"bytes"
	"cmp"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/toolcell/toolcell/internal/front/budget"
	"github.com/toolcell/toolcell/internal/front/e2b"
	"github.com/toolcell/toolcell/internal/front/identity"
	"github.com/toolcell/toolcell/internal/front/mcp"
	"github.com/toolcell/toolcell/internal/front/refusal"
	"github.com/toolcell/toolcell/pkg/client"
)

const (
	// maxBodyBytes bounds any request but an upload. It is what MCP on stdio takes in one line.
	maxBodyBytes = 16 << 20
	// bodiesInMemory bounds those together. Each is held a few times over while it is decoded.
	bodiesInMemory = 48 << 20
)

type handler struct {
	origins       []string
	authenticator *identity.Authenticator
	limits        *limits
	memory        *budget.Budget
	e2b           *e2b.API
	routes        *http.ServeMux
	recorder      *recorder
}

func newHandler(config Config) *handler {
	h := &handler{
		origins: config.AllowedOrigins, authenticator: identity.NewAuthenticator(config.Cluster), limits: newLimits(config.Options),
		memory: budget.New(bodiesInMemory), e2b: e2b.New(config.E2B, config.Key), routes: http.NewServeMux(),
		recorder: newRecorder(config.Log, config.Metrics),
	}
	config.MCP.Version = config.Version
	h.routes.Handle("/mcp", mcp.NewHTTPHandler(config.MCP, func(r *http.Request) *client.Client { return identity.CallerOf(r.Context()).Client }))
	h.e2b.Register(h.routes)
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, operation := h.routes.Handler(r)
	x := h.recorder.begin(w, r, operation)
	defer h.recorder.end(x)
	defer x.boundTheRest()
	x.Header().Set("X-Content-Type-Options", "nosniff")
	x.Header().Set("Cache-Control", "no-store")
	if err := h.serve(x, x.request); err != nil {
		e2b.Refuse(x, x.request, err)
	}
}

// serve makes the checks in order, and reads no body until they have passed.
func (h *handler) serve(x *exchange, r *http.Request) error {
	if answered, err := h.checkOrigin(x, r); answered || err != nil {
		return err
	}
	r, err := h.authenticate(r)
	if err != nil {
		return err
	}
	x.caller = identity.CallerOf(r.Context()).Name
	release, err := h.limits.admit(x.caller)
	if err != nil {
		return err
	}
	defer release()

	r.Body = x.watchForStalls(r.Body)
	if !e2b.IsUpload(r) {
		release, err := h.holdBody(x, r)
		if err != nil {
			return err
		}
		defer release()
	}
	h.routes.ServeHTTP(x, r)
	return nil
}

// holdBody limits a body that will be held in memory. It reads it too, so that a refusal is the gateway's own and not a
// decoder's, unless the body is a stream that is answered as it comes.
func (h *handler) holdBody(x *exchange, r *http.Request) (release func(), _ error) {
	if r.ContentLength > maxBodyBytes {
		return nil, refusal.TooLarge(maxBodyBytes)
	}
	charged := h.memory.Charge(http.MaxBytesReader(x.ResponseWriter, r.Body, maxBodyBytes))
	if e2b.IsInputStream(r) {
		r.Body = io.NopCloser(charged)
		return charged.Release, nil
	}
	whole, err := io.ReadAll(charged)
	if err != nil {
		charged.Release()
		return nil, err
	}
	r.Body = io.NopCloser(bytes.NewReader(whole))
	return charged.Release, nil
}

// checkOrigin keeps out web pages that have not been allowed, which could otherwise reach a gateway on loopback or in a
// private network through a visitor's browser. It answers the question that a browser asks first, which carries no key.
func (h *handler) checkOrigin(w http.ResponseWriter, r *http.Request) (answered bool, _ error) {
	origins := r.Header.Values("Origin")
	if len(origins) == 0 {
		return false, nil
	}
	if len(origins) > 1 || !slices.Contains(h.origins, origins[0]) {
		return false, refusal.New(http.StatusForbidden, "web pages of this origin may not call the gateway; its operator can allow one with --allow-origin")
	}
	w.Header().Set("Access-Control-Allow-Origin", origins[0])
	w.Header().Set("Access-Control-Expose-Headers", "*")
	if r.Method != http.MethodOptions {
		return false, nil
	}
	w.Header().Set("Access-Control-Allow-Methods", "GET, POST, PUT, DELETE")
	w.Header().Set("Access-Control-Allow-Headers", "*, Authorization") // The wildcard leaves that one out.
	w.WriteHeader(http.StatusNoContent)
	return true, nil
}

// authenticate returns the request with its caller, and with its sandbox if it is to one.
func (h *handler) authenticate(r *http.Request) (*http.Request, error) {
	ctx, key := r.Context(), cmp.Or(r.Header.Get("X-API-Key"), bearerToken(r))
	if e2b.IsForSandbox(r) {
		var err error
		if ctx, key, err = h.e2b.OpenAccessToken(r); err != nil {
			return nil, err
		}
	}
	source, _, _ := net.SplitHostPort(r.RemoteAddr)
	caller, err := h.authenticator.Authenticate(ctx, key, source)
	if err != nil {
		return nil, err
	}
	return r.WithContext(identity.WithCaller(ctx, caller)), nil
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}
