package proxy

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"time"
)

// ServeCanary accepts connections and closes them, until the listener is closed. Nothing but a sandbox's own
// NetworkPolicy keeps the sandbox from this port, so a connection that fails shows that the policy is in force.
func ServeCanary(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(50 * time.Millisecond)
		default:
			conn.Close()
		}
	}
}

// vouch tries this replica's canary, since a dead one would look like a seal, and answers with its address.
// That is the Pod's own: through the Service, a runner could be sent to a replica that nobody vouched for.
func (p *Proxy) vouch(w http.ResponseWriter, r *http.Request) {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	canary := netip.AddrPortFrom(local.AddrPort().Addr().Unmap(), p.CanaryPort).String()
	conn, err := net.DialTimeout("tcp", canary, time.Second)
	if err != nil {
		http.Error(w, "its canary is not listening", http.StatusServiceUnavailable)
		return
	}
	conn.Close()
	_, _ = io.WriteString(w, canary) // A runner that does not get it tries again.
}
