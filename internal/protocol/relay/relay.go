package relay

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"os"
	"sync"
	"time"
)

const (
	// A Meter hears of the bytes after a stride of them, or after beat. The stride grows with what was metered,
	// so that many connections cannot each move a long one unseen.
	minStride, maxStride = 16 << 10, 4 << 20
	beat                 = time.Second
)

// A Meter is told how many bytes have moved, even if none. Its error ends the relay.
type Meter func(bytes int64) error

// Join copies both ways until both sides have finished, one fails, or ctx ends. It closes both connections.
// first runs before anything is copied from the client, while the server's bytes already flow. breaking runs before the
// connections are closed, unless both sides have finished.
func Join(ctx context.Context, client, server *net.TCPConn, sent, received Meter, first func() error, breaking func()) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	closeBoth := sync.OnceFunc(func() {
		if ctx.Err() != nil {
			breaking()
		}
		client.Close()
		server.Close()
	})
	defer closeBoth()
	context.AfterFunc(ctx, closeBoth)

	copyAll := func(to, from *net.TCPConn, meter Meter) {
		// The first stride is metered before it is passed on. So a call in a session that has had a short answer has its bytes
		// too, even if it ends at once.
		_, err := io.CopyBuffer(Conn{Conn: to, Sent: meter}, io.LimitReader(from, minStride), make([]byte, 4<<10))
		if err == nil {
			err = pump(to, from, meter, math.MaxInt64)
		}
		if err != nil {
			cancel()
		} else if ctx.Err() == nil {
			_ = to.CloseWrite() // The other side may be gone already.
		}
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		copyAll(client, server, received)
	}()
	if first() != nil {
		cancel()
	} else {
		copyAll(server, client, sent)
	}
	<-done
}

// pump copies to the end of from, or until it has moved limit bytes.
func pump(to, from *net.TCPConn, meter Meter, limit int64) error {
	for stride := int64(minStride); limit > 0; {
		if err := from.SetReadDeadline(time.Now().Add(beat)); err != nil {
			return err
		}
		n, err := io.CopyN(to, from, min(stride, limit))
		stride, limit = min(stride+n, maxStride), limit-n
		switch refusal := meter(n); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, os.ErrDeadlineExceeded):
			return err
		case refusal != nil:
			return refusal
		}
	}
	return nil
}

// Conn is a connection whose traffic is metered, for bytes that a program has to look at.
type Conn struct {
	net.Conn
	Sent, Received Meter
}

func (c Conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if refusal := c.Received(int64(n)); refusal != nil {
		return n, refusal
	}
	return n, err
}

// Write meters first, since an answer to these bytes can end a call before the write has returned.
func (c Conn) Write(p []byte) (int, error) {
	if refusal := c.Sent(int64(len(p))); refusal != nil {
		return 0, refusal
	}
	return c.Conn.Write(p)
}
