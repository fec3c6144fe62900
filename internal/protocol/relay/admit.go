package relay

import (
	"net"
	"net/http"
	"sync"
)

// Admit returns an http.Server's ConnState that closes a connection when its source has limit others.
// A handler's own limits miss those that send no request. Hijacked connections are for the handler to count.
func Admit(limit int) func(net.Conn, http.ConnState) {
	var mu sync.Mutex
	open := map[string]int{}
	return func(conn net.Conn, state http.ConnState) {
		source, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
		if net.ParseIP(source).IsLoopback() {
			source = "" // A local client can pick any of these addresses.
		}
		mu.Lock()
		defer mu.Unlock()
		switch state {
		case http.StateNew:
			if open[source]++; open[source] > limit {
				conn.Close()
			}
		case http.StateHijacked, http.StateClosed:
			if open[source]--; open[source] == 0 {
				delete(open, source)
			}
		case http.StateActive, http.StateIdle:
		}
	}
}
