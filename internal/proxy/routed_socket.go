package proxy

import (
	"io"
	"net"
	"time"
)

// closeGently reads what the client still sends, since closing a connection with unread bytes discards the unsent ones.
func closeGently(conn *net.TCPConn) {
	if conn.CloseWrite() == nil && conn.SetReadDeadline(time.Now().Add(farewell)) == nil {
		_, _ = io.Copy(io.Discard, conn)
	}
	conn.Close()
}

// heldOpen only says when it is closed, so that last reports can follow the tool's bytes.
type heldOpen struct {
	net.Conn
	closed func()
}

func (c heldOpen) Close() error {
	c.closed()
	return nil
}

// oneConnection is a listener that has one connection to give.
type oneConnection struct{ conn net.Conn }

func (l *oneConnection) Accept() (conn net.Conn, _ error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (*oneConnection) Close() error   { return nil }
func (*oneConnection) Addr() net.Addr { return &net.TCPAddr{} }
