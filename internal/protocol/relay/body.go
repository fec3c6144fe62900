package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"sync/atomic"
)

// largeBody is where the cost of a new connection for the next request is less than that of copying.
const largeBody = 1 << 20

// ErrServed says that a response has been dealt with, and its connection closed.
var ErrServed = errors.New("the response was relayed")

// Upstream is the connection of one HTTP request. It can be taken back from its http.Transport, to have the kernel
// move a large body.
type Upstream struct {
	Conn
	// EndedEarly, unless nil, runs when a large body has come up short, before the client can tell.
	EndedEarly func()
	taken      atomic.Bool
}

func (u *Upstream) Read(p []byte) (int, error) {
	if u.taken.Load() {
		return 0, ErrServed
	}
	return u.Conn.Read(p)
}

// Close does nothing once the connection has been taken back.
func (u *Upstream) Close() error {
	if u.taken.Load() {
		return nil
	}
	return u.Conn.Close()
}

// ServeLarge sends a download of known, large length to the client and returns ErrServed. For any other response it
// does nothing, and returns nil. It is for a ReverseProxy's ModifyResponse.
func (u *Upstream) ServeLarge(ctx context.Context, w http.ResponseWriter, response *http.Response) error {
	server, plain := u.Conn.Conn.(*net.TCPConn)
	download := response.Request.Method == http.MethodGet && response.Request.Body == nil &&
		(response.StatusCode == http.StatusOK || response.StatusCode == http.StatusPartialContent)
	if !plain || !download || response.ContentLength < largeBody {
		return nil
	}
	header := w.Header().Clone()
	maps.Copy(header, response.Header)
	header.Set("Connection", "close")
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	u.taken.Store(true)
	closeBoth := func() {
		client.Close()
		server.Close()
	}
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()

	// An error sticks to the buffer, and Flush returns it. The body gives what the transport had read ahead.
	fmt.Fprintf(buffered, "HTTP/1.1 %d %s\r\n", response.StatusCode, http.StatusText(response.StatusCode))
	_ = header.Write(buffered)
	fmt.Fprint(buffered, "\r\n")
	ahead, _ := io.ReadAll(response.Body)
	_, _ = buffered.Write(ahead)
	if to := TCP(client); to != nil && buffered.Flush() == nil {
		missing := response.ContentLength - int64(len(ahead))
		// After an error, the client sees a body that ends early.
		_ = pump(to, server, func(bytes int64) error {
			missing -= bytes
			return u.Received(bytes)
		}, missing)
		if missing > 0 && u.EndedEarly != nil {
			u.EndedEarly()
		}
	}
	return ErrServed
}
