package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/pkg/client"
)

// Someone waits at a prompt, so these are far shorter than a program's.
const connectTimeout, retryTimeout = 4 * time.Second, time.Second

// transferRetryTimeout outlasts a restart of the store, since giving up would waste what has been sent.
const transferRetryTimeout = 30 * time.Second

// connect returns a client for the cluster and namespace that kubectl's flags choose.
func (a *app) connect() (*client.Client, error) {
	config, err := a.restConfig()
	if err != nil {
		return nil, err
	}
	namespace, _, err := a.kube.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, err
	}
	c, err := client.New(config, namespace)
	if err != nil {
		return nil, err
	}
	c.RetryTimeout, c.TransferRetryTimeout = retryTimeout, transferRetryTimeout
	return c, nil
}

func (a *app) restConfig() (*rest.Config, error) {
	config, err := a.kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	config.UserAgent = "kubectl-toolcell/" + a.version
	config.WarningHandler = rest.NewWarningWriter(a.errOut, rest.WarningWriterOptions{Deduplicate: true})
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return impatient{next} })
	return config, nil
}

// impatient bounds the time to get a connection, its handshake included, and leaves a watch as long as it needs.
type impatient struct{ next http.RoundTripper }

func (t impatient) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	unreachable := &net.OpError{Op: "dial", Net: "tcp", Err: os.ErrDeadlineExceeded}
	timer := time.AfterFunc(connectTimeout, func() { cancel(unreachable) })
	defer timer.Stop()
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { timer.Stop() }}
	response, err := t.next.RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, trace)))
	if err != nil {
		if cancel(err); errors.Is(context.Cause(ctx), unreachable) {
			err = unreachable
		}
		return nil, err
	}
	response.Body = releasing{response.Body, cancel}
	return response, nil
}

// releasing ends a request's context along with its body.
type releasing struct {
	io.ReadCloser
	release context.CancelCauseFunc
}

func (r releasing) Close() error {
	defer r.release(nil)
	return r.ReadCloser.Close()
}

// explain adds the remedies that are kubectl's to those that the client gives.
func explain(err error) error {
	var request *url.Error
	var status *apierrors.StatusError
	switch {
	case errors.As(err, &request):
		return fmt.Errorf("cannot reach the cluster: %w; check that it runs, and kubectl's context", err)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("%w; log in to the cluster again", err)
	case apierrors.IsNotFound(err) && errors.As(err, &status) && status.ErrStatus.Details != nil:
		if list := listCommands[status.ErrStatus.Details.Kind]; list != "" {
			return fmt.Errorf("%w; it may have expired, so list them with %s", err, list)
		}
	}
	return err
}

var listCommands = map[string]string{"toolexecutions": "kubectl get tex", "toolsessions": "kubectl toolcell session list"}
