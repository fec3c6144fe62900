package proxy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// cutMemory is how long a runner can ask why a connection was cut.
const cutMemory = time.Minute

// cut is why the proxy ended a connection that it had allowed.
type cut struct{ error }

// cutOf returns why a connection's context has ended, if that was a cut.
func cutOf(ctx context.Context) error {
	if why, ok := errors.AsType[cut](context.Cause(ctx)); ok {
		return why
	}
	return nil
}

// cuts tells runners why their connections were cut. A tunnel has no room for that, as all of its bytes are the tool's.
type cuts struct {
	// contexts holds each connection's by a random ID. No grant is needed to ask, since its expiry may be the cause.
	contexts sync.Map
}

// follow returns the URL that tells of a connection's cut, and what to call when the connection has ended.
func (c *cuts) follow(ctx context.Context, r *http.Request) (url string, ended func()) {
	id := rand.Text()
	c.contexts.Store(id, ctx)
	return fmt.Sprint("http://", r.Context().Value(http.LocalAddrContextKey), wire.CutsPath, id), func() {
		if cutOf(ctx) == nil {
			c.contexts.Delete(id)
		} else {
			time.AfterFunc(cutMemory, func() { c.contexts.Delete(id) })
		}
	}
}

func (c *cuts) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if ctx, known := c.contexts.Load(strings.TrimPrefix(r.URL.Path, wire.CutsPath)); known {
		if why := cutOf(ctx.(context.Context)); why != nil {
			w.Header().Set(wire.WhyHeader, why.Error())
			return
		}
	}
	http.NotFound(w, r)
}
