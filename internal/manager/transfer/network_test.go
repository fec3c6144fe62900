package transfer_test

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"testing"
)

// A fault befalls the way to a server once so many bytes have passed, in whichever direction.
type fault struct {
	after int
	// stall has the bytes stop. Otherwise the connection breaks.
	stall bool
}

// server is an HTTP server in memory, with a way to it that can fail.
type server struct {
	conns  chan net.Conn
	closed chan struct{}

	mu      sync.Mutex
	refusal error
	// faults happen one after the other. passed counts the bytes since the last, and total all of them.
	faults        []fault
	passed, total int
}

func serve(t *testing.T, handler http.Handler) *server {
	s := &server{conns: make(chan net.Conn), closed: make(chan struct{})}
	web := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = web.Serve(s) }() // It ends with the test.
	t.Cleanup(func() { web.Close() })
	return s
}

func (s *server) Accept() (net.Conn, error) {
	select {
	case conn := <-s.conns:
		return conn, nil
	case <-s.closed:
		return nil, net.ErrClosed
	}
}

func (s *server) Close() error   { close(s.closed); return nil }
func (s *server) Addr() net.Addr { return &net.UnixAddr{} }

// refuse fails every connection, open or new, until it is called with nil.
func (s *server) refuse(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusal = err
}

func (s *server) refused() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refusal
}

func (s *server) suffer(faults ...fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults, s.passed = faults, 0
}

func (s *server) traffic() (bytes, faultsToCome int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.total, len(s.faults)
}

// pass returns the fault that these bytes meet, if any.
func (s *server) pass(bytes int) *fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.passed, s.total = s.passed+bytes, s.total+bytes
	switch {
	case s.refusal != nil:
		return &fault{}
	case len(s.faults) == 0 || s.passed <= s.faults[0].after:
		return nil
	}
	met := s.faults[0]
	s.faults, s.passed = s.faults[1:], 0
	return &met
}

// carry joins a client's streams to a new connection, until either side hangs up or ctx ends.
func (s *server) carry(ctx context.Context, from io.Reader, to io.Writer) error {
	if err := s.refused(); err != nil {
		return err
	}
	ours, theirs := net.Pipe()
	defer ours.Close()
	select {
	case s.conns <- theirs:
	case <-s.closed:
		return net.ErrClosed
	}
	ended := make(chan error, 2)
	relay := func(to io.Writer, from io.Reader) {
		for buffer := make([]byte, 16<<10); ; {
			n, err := from.Read(buffer)
			if met := s.pass(n); met != nil {
				if !met.stall {
					ended <- errors.New("the connection broke")
				}
				return
			}
			if err == nil {
				_, err = to.Write(buffer[:n])
			}
			if err != nil {
				ended <- nil
				return
			}
		}
	}
	go relay(ours, from)
	go relay(to, ours)
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *server) dialer(ctx context.Context) func(context.Context, string, string) (net.Conn, error) {
	return func(context.Context, string, string) (net.Conn, error) {
		if err := s.refused(); err != nil {
			return nil, err
		}
		ours, theirs := net.Pipe()
		go func() {
			defer theirs.Close()
			_ = s.carry(ctx, theirs, theirs) // The client sees its connection end.
		}()
		return ours, nil
	}
}
