package store

import (
	"errors"
	"fmt"
	"net/http"
	"syscall"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

var (
	errGone    = permit.Refuse(permit.Gone, "the file is gone: its execution was deleted, or the store's volume was lost")
	errDeleted = permit.Refuse(permit.Gone, "the file's execution was deleted during the upload")

	errDiskFull          = permit.Refuse(permit.Full, "the store's disk is full; delete finished executions, or give the store a larger volume")
	errTooLargeForBucket = permit.Refuse(permit.Full, "the file is too large for the store's bucket, which takes 290 GiB; split it")

	errStalled     = permit.Refuse(http.StatusRequestTimeout, "the upload stalled or broke off; send it again")
	errRepeated    = permit.Refuse(http.StatusTooManyRequests, "this file is already being uploaded several times over; try again when one of those has ended")
	errBusy        = permit.Refuse(http.StatusServiceUnavailable, "the store is busy with other uploads; try again, or add replicas")
	errUnavailable = permit.Refuse(http.StatusServiceUnavailable, "the store cannot use its volume or bucket; try again, and see the log of Deployment "+permit.Service)

	errNoSuchRequest = permit.Refuse(http.StatusMethodNotAllowed, "the store has no such request; run a store of the manager's version")
)

func refusef(code int, format string, args ...any) *permit.Refusal {
	return permit.Refuse(code, fmt.Sprintf(format, args...))
}

// refusalFor keeps the storage's own errors from the caller, since they name paths and hosts.
func refusalFor(err error) *permit.Refusal {
	if refusal, ok := errors.AsType[*permit.Refusal](err); ok {
		return refusal
	}
	switch {
	case errors.Is(err, errMissing):
		return errGone
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return errDiskFull
	}
	return errUnavailable
}
