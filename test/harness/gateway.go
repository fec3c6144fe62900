package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/internal/front/identity"
)

const gatewayPort, gatewayReplicas = "8080", 2

// Key is the identity's token, as kubectl toolcell key prints it.
func (id *Identity) Key() string { return identity.Key(id.Config.BearerToken) }

// GatewayPods returns the replicas of the gateway in the cluster, once all are ready.
func GatewayPods(t testing.TB) (ready []corev1.Pod) {
	t.Helper()
	Eventually(t, func() error {
		var pods corev1.PodList
		err := Client(t).List(t.Context(), &pods, client.InNamespace(System.Name), client.MatchingLabels{"app.kubernetes.io/name": "toolcell-gateway"})
		ready = nil
		for _, pod := range pods.Items {
			if statuses := pod.Status.ContainerStatuses; pod.DeletionTimestamp == nil && len(statuses) > 0 && statuses[0].Ready {
				ready = append(ready, pod)
			}
		}
		if err == nil && len(ready) != gatewayReplicas {
			err = fmt.Errorf("%d replicas of the gateway are ready, want %d", len(ready), gatewayReplicas)
		}
		return err
	})
	return ready
}

// GatewayURL returns a URL on loopback that stands for an Ingress. Each request goes to another replica than the one before.
func GatewayURL(t testing.TB) string {
	t.Helper()
	var addresses []string
	for _, pod := range GatewayPods(t) {
		addresses = append(addresses, ForwardToGateway(t, &pod))
	}
	var turn atomic.Int64
	transport := &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 16}
	quiet := log.New(io.Discard, "", 0) // A client that hangs up is no error.
	ingress := httptest.NewServer(&httputil.ReverseProxy{Transport: transport, FlushInterval: -1, ErrorLog: quiet, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", addresses[turn.Add(1)%gatewayReplicas]
	}})
	t.Cleanup(func() {
		ingress.CloseClientConnections()
		ingress.Close()
		transport.CloseIdleConnections()
	})
	return ingress.URL
}

// ForwardToGateway returns an address on loopback whose connections reach one replica. Unlike kubectl port-forward, it
// survives a connection that is reset.
func ForwardToGateway(t testing.TB, pod *corev1.Pod) (address string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_ = forward(t.Context(), conn, pod) // The test sees a connection that is closed.
			}()
		}
	}()
	return listener.Addr().String()
}

func forward(ctx context.Context, conn net.Conn, pod *corev1.Pod) error {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, fmt.Sprintf("%s/api/v1/namespaces/%s/pods/%s/portforward", config.Host, pod.Namespace, pod.Name), nil)
	if err != nil {
		return err
	}
	tunnel, _, err := spdy.Negotiate(upgrader, &http.Client{Transport: transport}, request, portforward.PortForwardProtocolV1Name)
	if err != nil {
		return err
	}
	defer tunnel.Close()
	open := func(kind string) (io.ReadWriteCloser, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, gatewayPort)
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return tunnel.CreateStream(headers)
	}
	_, noErrorStream := open(corev1.StreamTypeError)
	data, err := open(corev1.StreamTypeData)
	if err := errors.Join(noErrorStream, err); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(data, conn) // However it ends, the replica is told.
		data.Close()
	}()
	_, err = io.Copy(conn, data)
	return err
}
