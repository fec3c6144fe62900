package gateway

import (
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/toolcell/toolcell/internal/front/refusal"
)

// stallTimeout ends a request whose caller neither sends its body nor reads its answer. E2B's SDKs keep a stream of input
// alive every 50 s.
const stallTimeout = 75 * time.Second

// unreadBodyTimeout keeps a caller without a key from holding a connection by a body that never comes.
const unreadBodyTimeout = time.Second

// exchange is one request and its answer.
type exchange struct {
	http.ResponseWriter
	request    *http.Request
	connection *http.ResponseController

	// What the log and the metrics say of it.
	operation, caller string
	began             time.Time
	status            int
	refused           *refusal.Error
}

// Unwrap lets an http.ResponseController through.
func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

func (x *exchange) WriteHeader(status int) {
	if x.status == 0 {
		x.status = status
	}
	x.ResponseWriter.WriteHeader(status)
}

func (x *exchange) Write(data []byte) (int, error) {
	defer expectProgress(x.connection.SetWriteDeadline)()
	return x.ResponseWriter.Write(data)
}

// Flush is what the libraries for Connect and MCP look for.
func (x *exchange) Flush() {
	defer expectProgress(x.connection.SetWriteDeadline)()
	_ = x.connection.Flush() // If the caller has gone, the request's context ends.
}

// expectProgress sets a deadline for one read or write. It must not stay, since a stream can be quiet for long.
func expectProgress(setDeadline func(time.Time) error) (done func()) {
	_ = setDeadline(time.Now().Add(stallTimeout)) // It fails only on a connection that is closed.
	return func() { _ = setDeadline(time.Time{}) }
}

// boundTheRest is for what the server does after the handler: it reads a body that was refused unread, and then flushes the answer.
func (x *exchange) boundTheRest() {
	_ = x.connection.SetReadDeadline(time.Now().Add(unreadBodyTimeout))
	expectProgress(x.connection.SetWriteDeadline)
}

// watchForStalls returns a body whose errors are refusals.
func (x *exchange) watchForStalls(body io.ReadCloser) io.ReadCloser {
	return watchedBody{body, x.connection}
}

type watchedBody struct {
	io.ReadCloser
	connection *http.ResponseController
}

func (b watchedBody) Read(into []byte) (int, error) {
	done := expectProgress(b.connection.SetReadDeadline)
	n, err := b.ReadCloser.Read(into)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		// The deadline stays, or the server would wait for the rest of the body before it answers.
		return n, refusal.New(http.StatusRequestTimeout, "no more of the request's body came for %s", stallTimeout)
	}
	if done(); err != nil && !errors.Is(err, io.EOF) {
		return n, refusal.New(http.StatusBadRequest, "the request's body broke off")
	}
	return n, err
}
