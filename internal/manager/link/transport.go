package link

import (
	"context"
	"errors"
	"io"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

// Transport reaches a runner. Both methods return a NotFound error if its Pod does not exist.
type Transport interface {
	// Attach connects the runner's stdin and stdout until either side ends.
	Attach(ctx context.Context, pod types.NamespacedName, stdin io.Reader, stdout io.Writer) error
	// Log copies the container log so far.
	Log(ctx context.Context, pod types.NamespacedName, to io.Writer) error
}

// APIServer is the Transport that goes through the API server and the kubelet.
type APIServer struct {
	Config *rest.Config
	Core   typedcorev1.CoreV1Interface
}

// Attach uses WebSocket, and falls back to SPDY where that is not passed through.
func (a APIServer) Attach(ctx context.Context, pod types.NamespacedName, stdin io.Reader, stdout io.Writer) error {
	url := a.Core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("attach").
		VersionedParams(&corev1.PodAttachOptions{Container: sandboxpod.Container, Stdin: true, Stdout: true}, scheme.ParameterCodec).URL()
	websocket, websocketErr := remotecommand.NewWebSocketExecutor(a.Config, http.MethodGet, url.String())
	spdy, spdyErr := remotecommand.NewSPDYExecutor(a.Config, http.MethodPost, url)
	if err := errors.Join(websocketErr, spdyErr); err != nil {
		return err
	}
	executor, err := remotecommand.NewFallbackExecutor(websocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return err
	}
	return executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout})
}

// Log reads at most a little more than a link would keep.
func (a APIServer) Log(ctx context.Context, pod types.NamespacedName, to io.Writer) error {
	options := &corev1.PodLogOptions{Container: sandboxpod.Container, LimitBytes: new(int64(2 * maxFrameBytes))}
	log, err := a.Core.Pods(pod.Namespace).GetLogs(pod.Name, options).Stream(ctx)
	if err != nil {
		return err
	}
	defer log.Close()
	_, err = io.Copy(to, log)
	return err
}
