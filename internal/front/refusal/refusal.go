// Package refusal turns an error into what the gateway tells its caller: an HTTP status, and words that hold neither a
// token nor an address in the cluster.
package refusal

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/toolcell/toolcell/pkg/client"
)

// StatusCallerLeft is what proxies record for a request whose client has gone.
const StatusCallerLeft = 499

// Error is an answer that is no success. Its JSON is the form that E2B's SDKs show.
type Error struct {
	Status  int    `json:"code"`
	Message string `json:"message"`
	// Cause is for the log. It is set where Message could not say it.
	Cause error `json:"-"`
}

func (e *Error) Error() string { return e.Message }

// New formats a message.
func New(status int, format string, args ...any) *Error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// BadKey is the one answer to every credential that is not good, so that it tells nothing about why.
func BadKey() *Error {
	return New(http.StatusUnauthorized, "the key is missing, wrong or expired; make one with: kubectl toolcell key SERVICEACCOUNT")
}

// TooLarge is for a body beyond a limit.
func TooLarge(limit int64) *Error {
	return New(http.StatusRequestEntityTooLarge, "the request's body is larger than the limit of %d bytes", limit)
}

// Of explains any error.
func Of(err error) *Error {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return TooLarge(tooLarge.Limit)
	}
	switch {
	case apierrors.IsUnauthorized(err):
		return BadKey()
	case apierrors.IsForbidden(err):
		return New(http.StatusForbidden, "%v", err)
	case errors.Is(err, client.ErrInvalidCall):
		return New(http.StatusBadRequest, "%.2000v", err)
	case errors.Is(err, client.ErrNoManager), errors.Is(err, client.ErrNotInstalled):
		return New(http.StatusServiceUnavailable, "%v", err)
	case errors.Is(err, client.ErrStoreUnreachable):
		return &Error{http.StatusServiceUnavailable, client.ErrStoreUnreachable.Error(), err}
	case errors.Is(err, client.ErrDeleted):
		return New(http.StatusGone, "%v", client.ErrDeleted)
	case errors.Is(err, context.Canceled):
		return New(StatusCallerLeft, "the request was cancelled")
	case errors.Is(err, context.DeadlineExceeded):
		return New(http.StatusGatewayTimeout, "the request's time was up")
	}
	return &Error{http.StatusInternalServerError, "the gateway could not complete the request; its log has the cause", err}
}

// Write answers a request with the refusal's status, and a body that stands for it.
func (e *Error) Write(w http.ResponseWriter, contentType string, body []byte) {
	switch e.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="toolcell"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(e.Status)
	_, _ = w.Write(body) // It fails only if the caller has gone.
}

type noteKey struct{}

// WithNote returns a context in which Note records a request's refusal, for its log line and its metrics. An answer that
// has begun, such as a stream, cannot show one by its status.
func WithNote(ctx context.Context, noted **Error) context.Context {
	return context.WithValue(ctx, noteKey{}, noted)
}

// Note is Of, and records the refusal as the outcome of the request.
func Note(ctx context.Context, err error) *Error {
	refused := Of(err)
	if noted, ok := ctx.Value(noteKey{}).(**Error); ok {
		*noted = refused
	}
	return refused
}
