package proxy

import (
	"errors"
	"net"
	"sync"
	"syscall"

	"github.com/toolcell/toolcell/internal/protocol/relay"
)

// gatherer joins the writes of a response, for as long as its origin has more at hand. TLS writes 16 KiB at a time, and each
// frame costs the runner system calls, which count against the tool's CPU. Nothing is held while the origin is awaited.
type gatherer struct {
	net.Conn

	mu sync.Mutex
	// held is nil between responses.
	held []byte
	// waiting counts the reads that wait for an origin.
	waiting int
}

func (g *gatherer) begin() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held = relay.Buffers.Get()[:0]
}

func (g *gatherer) end() {
	g.mu.Lock()
	defer g.mu.Unlock()
	_ = g.flush() // The next write fails too.
	relay.Buffers.Put(g.held[:cap(g.held)])
	g.held = nil
}

func (g *gatherer) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.held)+len(p) > cap(g.held) {
		if err := g.flush(); err != nil {
			return 0, err
		}
	}
	if g.waiting > 0 || len(p) > cap(g.held) {
		return g.Conn.Write(p)
	}
	g.held = append(g.held, p...)
	return len(p), nil
}

func (g *gatherer) flush() (err error) {
	if len(g.held) > 0 {
		_, err = g.Conn.Write(g.held)
		g.held = g.held[:0]
	}
	return err
}

// wait takes 1 before a read that may block, and -1 after it.
func (g *gatherer) wait(change int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting += change
	_ = g.flush() // The next write fails too.
}

// follow returns the connection to an origin, which tells the gatherer when it has nothing to read.
func (g *gatherer) follow(origin *net.TCPConn) net.Conn {
	socket, _ := origin.SyscallConn() // It fails only for a connection that was never made.
	return followedOrigin{origin, socket, g}
}

type followedOrigin struct {
	net.Conn
	socket   syscall.RawConn
	gatherer *gatherer
}

func (o followedOrigin) Read(p []byte) (n int, err error) {
	// The socket does not block. The ordinary read below tells of its end, or that it has been closed.
	_ = o.socket.Read(func(fd uintptr) bool {
		n, err = syscall.Read(int(fd), p)
		return true
	})
	if n > 0 || (err != nil && !errors.Is(err, syscall.EAGAIN) && !errors.Is(err, syscall.EINTR)) {
		return max(n, 0), err
	}
	o.gatherer.wait(1)
	defer o.gatherer.wait(-1)
	return o.Conn.Read(p)
}
