package store

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

// exchange is a request and its answer, neither of which may stall. It ignores the errors of setting a deadline, which
// mean that the connection is closed.
type exchange struct {
	http.ResponseWriter
	request *http.Request
	control *http.ResponseController
	stall   time.Duration
	// code is the answer's, once it has begun.
	code int
}

func (x *exchange) WriteHeader(code int) {
	x.code = code
	_ = x.control.SetWriteDeadline(time.Now().Add(x.stall))
	x.ResponseWriter.WriteHeader(code)
}

func (x *exchange) Write(data []byte) (int, error) {
	_ = x.control.SetWriteDeadline(time.Now().Add(x.stall))
	return x.ResponseWriter.Write(data)
}

func (x *exchange) read(ctx context.Context, buffer []byte) (int, error) {
	_ = x.control.SetReadDeadline(time.Now().Add(x.stall))
	// Checked second, since that deadline may have replaced the one of interruptReadsAfter.
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	n, err := x.request.Body.Read(buffer)
	if err == io.EOF {
		_ = x.control.SetReadDeadline(time.Time{}) // The storage may take longer to finish.
	}
	return n, err
}

// interruptReadsAfter has a read return when ctx ends, until stop is called.
func (x *exchange) interruptReadsAfter(ctx context.Context) (stop func()) {
	interrupted := make(chan struct{})
	prevent := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = x.control.SetReadDeadline(time.Now())
	})
	return func() {
		if !prevent() {
			<-interrupted
			x.Header().Set("Connection", "close") // net/http has ended the context of every later request on it.
		}
	}
}

func (x *exchange) answer(value any) { x.sendJSON(http.StatusOK, value) }

func (x *exchange) sendJSON(code int, value any) {
	body, _ := json.Marshal(value) // Only strings and numbers.
	x.Header().Set("Content-Type", "application/json")
	x.Header().Set("Content-Length", strconv.Itoa(len(body)))
	x.WriteHeader(code)
	_, _ = x.Write(body) // Nobody is left to tell.
}

// refuse answers at once, and then discards the body for a while. To close a connection with unread bytes resets it,
// and a client that is still sending, or the API server's proxy, would report that in place of the refusal.
func (x *exchange) refuse(refusal *permit.Refusal) {
	if x.request.ContentLength == 0 {
		x.sendJSON(refusal.Code, refusal)
		return
	}
	_ = x.control.EnableFullDuplex()
	x.Header().Set("Connection", "close")
	x.sendJSON(refusal.Code, refusal)
	if x.control.Flush() == nil && refusal != errStalled {
		_ = x.control.SetReadDeadline(time.Now().Add(x.stall))
		_, _ = io.Copy(io.Discard, x.request.Body)
	}
}
