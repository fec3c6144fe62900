package transfer

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// Exec runs the transfer helper in a Pod, until that exits or ctx ends.
type Exec func(ctx context.Context, pod types.NamespacedName, stdin io.Reader, stdout, stderr io.Writer) error

// ThroughAPIServer uses SPDY, which takes input three times as fast as WebSocket, and falls back where that is not passed through.
func ThroughAPIServer(config *rest.Config, core typedcorev1.CoreV1Interface) Exec {
	return func(ctx context.Context, pod types.NamespacedName, stdin io.Reader, stdout, stderr io.Writer) error {
		options := &corev1.PodExecOptions{Container: sandboxpod.Container, Command: wire.TransferCommand(), Stdin: true, Stdout: true, Stderr: true}
		url := core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("exec").
			VersionedParams(options, scheme.ParameterCodec).URL()
		spdy, spdyErr := remotecommand.NewSPDYExecutor(config, http.MethodPost, url)
		websocket, websocketErr := remotecommand.NewWebSocketExecutor(config, http.MethodGet, url.String())
		if err := errors.Join(spdyErr, websocketErr); err != nil {
			return err
		}
		executor, err := remotecommand.NewFallbackExecutor(spdy, websocket, func(err error) bool {
			// The library has no type for this error. The API server's own refusals have one.
			return strings.Contains(err.Error(), "unable to upgrade connection") || strings.Contains(err.Error(), "Upgrade request required")
		})
		if err != nil {
			return err
		}
		return executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout, Stderr: stderr})
	}
}
