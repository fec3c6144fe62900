package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// Errors to test for with errors.Is. The API server's own stay readable by k8s.io/apimachinery/pkg/api/errors.
var (
	ErrNotInstalled = errors.New("the cluster has no Toolcell CRDs; install Toolcell, or check kubectl's context")
	ErrNoManager    = errors.New("no Toolcell manager took the execution up; check that Deployment toolcell-manager in toolcell-system runs, and serves this namespace")
	ErrInvalidCall  = errors.New("the call is not valid")
	ErrDeleted      = errors.New("the execution was deleted before it finished")
	// ErrUseDenied is for a namespace that asks for the verb "use" on a Tool. Only an administrator can mend it.
	ErrUseDenied = errors.New("the caller may not use the Tool")
	// ErrFileGone and ErrStoreUnreachable end a transfer.
	ErrFileGone         = errors.New("the file is gone from the store")
	ErrStoreUnreachable = errors.New("the store of large files did not answer; check that Deployment toolcell-store in toolcell-system runs")
)

const firstDelay, longestDelay = 20 * time.Millisecond, time.Second

// explain adds the remedy to an error of the API server's.
func (c *Client) explain(err error) error {
	var status apierrors.APIStatus
	if !errors.As(err, &status) || errors.As(err, new(explained)) {
		return err
	}
	details := status.Status().Details
	switch {
	// An unknown path is answered with no word of an object.
	case apierrors.IsNotFound(err) && (apierrors.IsUnexpectedServerError(err) || details == nil || details.Name == ""):
		return ErrNotInstalled
	case apierrors.IsNotFound(err) && details.Kind == "namespaces":
		return explained{fmt.Errorf("%w; create it, or choose another", err)}
	case isUseDenied(err):
		return explained{useDenied{err}}
	case apierrors.IsForbidden(err) && deniedByRBAC(status.Status()):
		return explained{fmt.Errorf("%w; bind the ClusterRole toolcell-agent to it in namespace %s", err, c.namespace)}
	}
	return err
}

type explained struct{ error }

func (e explained) Unwrap() error { return e.error }

// invalidCall is ErrInvalidCall, in the words of its cause.
type invalidCall struct{ error }

func (e invalidCall) Unwrap() []error { return []error{ErrInvalidCall, e.error} }

// deniedByRBAC tells a missing role from a quota or an admission policy, which are Forbidden too.
func deniedByRBAC(status metav1.Status) bool {
	return strings.Contains(status.Message, " cannot ") && strings.Contains(status.Message, " resource ")
}

func ignoreGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// transient says that the same request may work in a moment.
func transient(err error) bool {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		code := status.Status().Code
		return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError
	}
	return errors.As(err, new(*net.OpError)) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) || utilnet.IsTimeout(err)
}

// mayHaveArrived says that a request which failed could have been carried out.
func mayHaveArrived(err error) bool {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		return status.Status().Code >= http.StatusInternalServerError
	}
	return err != nil && !failedToDial(err)
}

func failedToDial(err error) bool {
	var network *net.OpError
	return errors.As(err, &network) && network.Op == "dial"
}

// retry repeats a request that is safe to repeat.
func (c *Client) retry(ctx context.Context, request func() error) error {
	deadline := time.Now().Add(c.RetryTimeout)
	for delay := firstDelay; ; delay = min(2*delay, longestDelay) {
		err := request()
		if !transient(err) || time.Now().After(deadline) {
			return c.explain(err)
		}
		if ended := sleep(ctx, delay); ended != nil {
			return fmt.Errorf("%w, after: %w", ended, err)
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
