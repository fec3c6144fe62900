package scale

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/streaming/pkg/httpstream/wsstream"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// output is what every tool prints: lines of text that compress no better than real output does.
var output = func() (text []byte) {
	random := rand.New(rand.NewPCG(1, 1))
	for len(text) < outputBytes {
		text = fmt.Appendf(text, "%016x %016x %016x\n", random.Uint64(), random.Uint64(), random.Uint64())
	}
	return text[:outputBytes]
}()

// stuckImage keeps a Pod pending, so that its call holds a slot for as long as a benchmark lasts.
const stuckImage = "toolcell.local/stuck:dev"

// node stands in for the scheduler, a kubelet and the runners. The manager reaches the API server through it,
// so that it can answer each attach itself.
type node struct {
	api        client.WithWatch
	kubeconfig string
	uids       sync.Map // by Pod name

	// noWatchList refuses streaming lists, as an API server without that feature does.
	noWatchList atomic.Bool
	// lists counts the plain lists of executions.
	lists atomic.Int64
	// requests counts all that the manager asks of the API server, and podCreations its attempts to create a Pod.
	requests, podCreations atomic.Int64
}

func startNode(b *testing.B, cluster *cluster) *node {
	n := &node{api: cluster.api, kubeconfig: filepath.Join(b.TempDir(), "kubeconfig")}
	server := httptest.NewUnstartedServer(n.routes(b, cluster.config))
	server.EnableHTTP2 = true
	server.StartTLS()
	b.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	check(b, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"scale": {Server: server.URL, CertificateAuthorityData: authority}},
		Contexts:       map[string]*clientcmdapi.Context{"scale": {Cluster: "scale"}},
		CurrentContext: "scale",
	}, n.kubeconfig))

	ctx := b.Context()
	pods, err := n.api.Watch(ctx, &corev1.PodList{})
	check(b, err)
	var kubelet sync.WaitGroup
	b.Cleanup(kubelet.Wait)
	kubelet.Go(func() {
		for change := range pods.ResultChan() {
			if err := n.syncPod(ctx, change); client.IgnoreNotFound(err) != nil && ctx.Err() == nil {
				b.Errorf("the simulated kubelet: %v", err)
			}
		}
	})
	return n
}

func (n *node) routes(b *testing.B, config *rest.Config) http.Handler {
	target, err := url.Parse(config.Host)
	check(b, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(config)
	check(b, err)
	// Stopping a manager breaks its watches, which is no news.
	proxy.ErrorLog = log.New(io.Discard, "", 0)

	routes := http.NewServeMux()
	routes.Handle("/", proxy)
	routes.HandleFunc("/api/v1/namespaces/{namespace}/pods/{name}/attach", n.attach)
	routes.HandleFunc("/apis/toolcell.dev/v1alpha1/toolexecutions", func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case !query.Has("watch"):
			n.lists.Add(1)
		case query.Has("sendInitialEvents") && n.noWatchList.Load():
			http.Error(w, "sendInitialEvents is forbidden for watch unless the WatchList feature gate is enabled", http.StatusUnprocessableEntity)
			return
		}
		proxy.ServeHTTP(w, r)
	})
	routes.HandleFunc("POST /api/v1/namespaces/{namespace}/pods", func(w http.ResponseWriter, r *http.Request) {
		n.podCreations.Add(1)
		proxy.ServeHTTP(w, r)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n.requests.Add(1)
		routes.ServeHTTP(w, r)
	})
}

// syncPod starts a new Pod at once, unless it has stuckImage, and removes one that is being deleted.
func (n *node) syncPod(ctx context.Context, change watch.Event) error {
	pod, ok := change.Object.(*corev1.Pod)
	switch {
	case !ok:
		return fmt.Errorf("the watch failed: %v", change.Object)
	case change.Type == watch.Modified && pod.DeletionTimestamp != nil:
		return n.api.Delete(ctx, pod, client.GracePeriodSeconds(0))
	case change.Type != watch.Added || slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Image == stuckImage }):
		return nil
	}
	n.uids.Store(pod.Name, string(pod.UID))
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: "simulated"}}
	if err := n.api.SubResource("binding").Create(ctx, pod, binding); err != nil {
		return err
	}
	pending := pod.DeepCopy()
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: sandboxpod.Container, Ready: true, ContainerID: "simulated://" + string(pod.UID),
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}},
	}}
	return n.api.Status().Patch(ctx, pod, client.MergeFrom(pending))
}

func (n *node) attach(w http.ResponseWriter, r *http.Request) {
	uid, ok := n.uids.Load(r.PathValue("name"))
	if !ok {
		http.NotFound(w, r)
		return
	}
	conn := wsstream.NewConn(map[string]wsstream.ChannelProtocolConfig{remotecommand.StreamProtocolV5Name: {
		Binary:   true,
		Channels: []wsstream.ChannelType{wsstream.ReadChannel, wsstream.WriteChannel, wsstream.IgnoreChannel, wsstream.WriteChannel, wsstream.IgnoreChannel},
	}})
	_, streams, err := conn.Open(w, r.WithContext(logr.NewContext(r.Context(), logr.Discard())))
	if err != nil {
		return
	}
	defer conn.Close()
	runner(uid.(string), streams[remotecommand.StreamStdIn], streams[remotecommand.StreamStdOut])
}

// runner answers a job with the output, and runs nothing.
func runner(podUID string, stdin io.Reader, stdout io.Writer) {
	var jobs []wire.JobState
	for order := range wire.Orders(stdin) {
		var frames []wire.Frame
		switch {
		case order.Exit:
			return
		case order.Ping:
			if wire.WriteHeartbeat(stdout) != nil {
				return
			}
		case order.Job != nil && len(jobs) == 0:
			frames = []wire.Frame{
				{Seq: 1, Accepted: true},
				{Seq: 2, Output: &wire.Output{Stream: wire.Stdout, Data: output}},
				{Seq: 3, End: &wire.End{Started: true, StdoutBytes: outputBytes}},
			}
			jobs = []wire.JobState{{ID: order.JobID, LastSeq: int64(len(frames))}}
		default:
			frames = []wire.Frame{{State: &wire.State{PodUID: podUID, Jobs: jobs}}}
		}
		for _, frame := range frames {
			frame.Instance, frame.JobID = podUID, order.JobID
			if wire.WriteFrame(stdout, frame) != nil {
				return
			}
		}
	}
}
