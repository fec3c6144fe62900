package transfer

import (
	"context"
	"net"
	"net/http"
)

// DialStoreWith replaces the network, on which the fake time of a test would not pass.
func (t *Transfers) DialStoreWith(dial func(context.Context, string, string) (net.Conn, error)) {
	t.store.client.Transport.(*http.Transport).DialContext = dial
}
