package e2b

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"

	"connectrpc.com/connect"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/refusal"
	"github.com/toolcell/toolcell/pkg/client"
)

// Refuse answers with an error, in the form that the SDKs show for that request.
func Refuse(w http.ResponseWriter, r *http.Request, err error) {
	if IsForSandbox(r) {
		err = explainEnd(err)
	}
	refused := refusal.Note(r.Context(), err)
	switch {
	case isForContexts(r) || r.URL.Path == "/execute":
		refused.Write(w, "text/plain; charset=utf-8", []byte(refused.Message)) // Here the SDKs show the body as it is.
	case !isRPC(r):
		refused.Write(w, "application/json", encode(refused))
	case refused.Status == http.StatusUnauthorized || refused.Status == http.StatusForbidden:
		// Connect would have a stream answer 200 even so, which no proxy or audit would take for a refusal.
		refused.Write(w, "application/json", encode(map[string]any{"code": rpcCode(refused), "message": refused.Message}))
	default:
		_ = connect.NewErrorWriter(rpcOptions).Write(w, r, connect.NewError(rpcCode(refused), refused)) // It fails only if the caller has gone.
	}
}

func rpcError(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	// The library's own are about the request's form, unless they wrap what the gateway has refused.
	if own, ok := errors.AsType[*connect.Error](err); ok && !errors.As(err, new(*refusal.Error)) && !errors.As(err, new(*http.MaxBytesError)) {
		return own
	}
	refused := refusal.Note(ctx, explainEnd(err))
	return connect.NewError(rpcCode(refused), refused)
}

var rpcCodes = map[int]connect.Code{
	http.StatusBadRequest:            connect.CodeInvalidArgument,
	http.StatusUnauthorized:          connect.CodeUnauthenticated,
	http.StatusForbidden:             connect.CodePermissionDenied,
	http.StatusNotFound:              connect.CodeNotFound,
	http.StatusRequestTimeout:        connect.CodeDeadlineExceeded,
	http.StatusConflict:              connect.CodeAlreadyExists,
	http.StatusGone:                  connect.CodeAborted,
	http.StatusRequestEntityTooLarge: connect.CodeInvalidArgument,
	http.StatusLocked:                connect.CodeFailedPrecondition,
	http.StatusTooManyRequests:       connect.CodeResourceExhausted,
	refusal.StatusCallerLeft:         connect.CodeCanceled,
	http.StatusNotImplemented:        connect.CodeUnimplemented,
	http.StatusBadGateway:            connect.CodeUnavailable,
	http.StatusServiceUnavailable:    connect.CodeUnavailable,
	http.StatusGatewayTimeout:        connect.CodeDeadlineExceeded,
	http.StatusInsufficientStorage:   connect.CodeFailedPrecondition,
}

func rpcCode(refused *refusal.Error) connect.Code {
	return cmp.Or(rpcCodes[refused.Status], connect.CodeInternal)
}

// explainEnd answers for a sandbox that has ended as E2B's proxy does. The SDKs look for the status, and for "was not found".
func explainEnd(err error) error {
	if ended, ok := errors.AsType[*client.SessionEndedError](err); ok {
		return refusal.New(http.StatusBadGateway, "the sandbox was not found: %v", ended)
	}
	return err
}

func badRequest(format string, args ...any) error {
	return refusal.New(http.StatusBadRequest, format, args...)
}

// didNotFit matches the runner's words for files that had no room. No reason of its own tells them from files that are wrong.
var didNotFit = regexp.MustCompile(`no space left on device|there is room for only`)

// failureOf explains an execution that did not do its work.
func failureOf(r *client.Result) error {
	status := &r.Status
	if status.SessionEnded {
		return &client.SessionEndedError{Name: r.Spec.SessionRef.Name, Reason: status.Reason, Message: status.Message}
	}
	if status.Reason == v1alpha1.ReasonInvalidInput && didNotFit.MatchString(status.Message) {
		return refusal.New(http.StatusInsufficientStorage, "there is no space left for the upload%s", adviceWhenFull)
	}
	if status.Reason == v1alpha1.ReasonQueueTimedOut && len(r.Spec.Call.Command) > 0 {
		return refusal.New(http.StatusLocked, "a sandbox runs 16 commands at once, and none of them ended in time for this operation; "+
			"kill some, or start long ones with & so that they keep no place")
	}
	return refusal.New(statusOfReason(status.Reason), "%s: %s", status.Reason, status.Message)
}

// statusOfReason gives none that the SDKs retry, unless the code has not run and a retry may help.
func statusOfReason(reason v1alpha1.Reason) int {
	switch reason {
	case v1alpha1.ReasonInvalidInput, v1alpha1.ReasonCommandNotFound, v1alpha1.ReasonToolInvalid:
		return http.StatusBadRequest
	case v1alpha1.ReasonPolicyDenied:
		return http.StatusForbidden
	case v1alpha1.ReasonToolNotFound:
		return http.StatusNotFound
	case v1alpha1.ReasonQueueTimedOut, v1alpha1.ReasonQuotaExceeded:
		return http.StatusTooManyRequests
	case v1alpha1.ReasonTimedOut:
		return http.StatusGatewayTimeout
	case v1alpha1.ReasonStoreFull, v1alpha1.ReasonOutOfDisk:
		return http.StatusInsufficientStorage
	}
	return http.StatusInternalServerError
}
