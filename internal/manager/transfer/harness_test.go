package transfer_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/internal/manager/transfer"
	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/internal/protocol/permit"
	"github.com/toolcell/toolcell/internal/protocol/wire"
	sandboxtransfer "github.com/toolcell/toolcell/internal/sandbox/transfer"
	"github.com/toolcell/toolcell/internal/store"
)

const (
	namespace, uid, podName = "team", "uid-1", "pod"
	// patience is in a test's fake time, and longer than any transfer may take.
	patience = 11 * time.Minute
)

var (
	key        = types.NamespacedName{Namespace: namespace, Name: "call"}
	signingKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	limits     = wire.Store{QuotaBytes: 1 << 20}
	// large takes several reads and writes on its way.
	large = strings.Repeat("0123456789", 30_000)

	errDown      = errors.New("connection refused")
	errNoSuchPod = apierrors.NewNotFound(schema.GroupResource{Resource: "pods"}, podName)
)

// world is a leader's transfers, between a real store and a real runner's exchange.
type world struct {
	*testing.T
	*transfer.Transfers
	// resign ends the leader.
	resign context.CancelFunc

	store, pod *server
	exchange   *sandboxtransfer.Exchange
	// objects is the store's folder.
	objects               string
	changed               chan struct{}
	uninstalled, littered atomic.Bool
}

// inWorld runs a test in fake time. It fails if a goroutine is left at the end.
func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		w := &world{T: t, exchange: &sandboxtransfer.Exchange{}, objects: filepath.Join(dir, "objects"), changed: make(chan struct{}, 1)}
		t.Cleanup(func() { <-time.After(patience) }) // Time stops with the test, so whatever ends by a timer gets its time.
		volume, err := store.OpenVolume(dir, false)
		w.must(err)
		handler, err := store.New(t.Context(), store.Config{
			Storage: volume, Keys: func() grant.Keys { return grant.Keys{}.Publish(time.Now(), signingKey) },
			Limits: store.Limits{Objects: 1000, Stall: 30 * time.Second, Wait: permit.LongestWait},
			Log:    slog.New(slog.DiscardHandler), Metrics: prometheus.NewRegistry(),
		})
		w.must(err)
		w.store, w.pod = serve(t, handler), serve(t, w.exchange.Handler())
		w.newLeader()
		test(w)
	})
}

// inWorlds runs a subtest for each case.
func inWorlds[Case any](t *testing.T, cases map[string]Case, test func(*world, Case)) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { inWorld(t, func(w *world) { test(w, c) }) })
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) newLeader() {
	if w.resign != nil {
		w.resign()
	}
	var ctx context.Context
	ctx, w.resign = context.WithCancel(w.Context())
	w.Transfers = transfer.New(ctx, transfer.Config{
		Access: w, Namespace: "system", Meter: noMeter{},
		Exec: func(ctx context.Context, pod types.NamespacedName, stdin io.Reader, stdout, _ io.Writer) error {
			if pod != (types.NamespacedName{Namespace: namespace, Name: podName}) {
				return errNoSuchPod
			}
			return w.pod.carry(ctx, stdin, stdout)
		},
		Changed: func(types.NamespacedName) {
			select {
			case w.changed <- struct{}{}:
			default:
			}
		},
		Littered: func() { w.littered.Store(true) },
	})
	w.DialStoreWith(w.store.dialer(ctx))
}

func (w *world) Address(context.Context) string {
	if w.uninstalled.Load() {
		return ""
	}
	return "store"
}

func (*world) Sign(_ context.Context, p permit.Permit) (string, error) {
	return p.Sign(signingKey), nil
}

type noMeter struct{}

func (noMeter) Transferred(string, bool) {}
func (noMeter) MovedBytes(string, int)   {}

// await looks at the view as a reconciler does: once, and then only when it is told of a change.
func (w *world) await(wanted func(transfer.View) bool) transfer.View {
	w.Helper()
	for timeout := time.After(patience); ; {
		if view := w.View(uid); wanted(view) {
			w.checkNoSignature(view)
			return view
		}
		select {
		case <-w.changed:
		case <-timeout:
			w.Fatalf("the view stays %+v", w.View(uid))
		}
	}
}

// checkNoSignature looks at all that can come to stand in a message, and so in an Event or a log.
func (w *world) checkNoSignature(view transfer.View) {
	w.Helper()
	messages := fmt.Sprint(view.Undelivered, view.Uploads.Failure)
	for _, outcome := range view.Collected {
		messages += outcome.Why
	}
	if strings.Contains(messages, "signature=") {
		w.Errorf("a message has a signature: %s", messages)
	}
}

// request is a caller's, with a URL from a status. It returns the answer's code and its body.
func (w *world) request(method, url, content string) string {
	w.Helper()
	request, err := http.NewRequest(method, "http://store"+strings.TrimPrefix(url, permit.ProxyPath("system")), strings.NewReader(content))
	w.must(err)
	response, err := (&http.Transport{DialContext: w.store.dialer(w.Context()), DisableKeepAlives: true}).RoundTrip(request)
	w.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	w.must(err)
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

// put has the store hold an object of an execution in the namespace.
func (w *world) put(execution, object, content string) {
	w.Helper()
	p := permit.Permit{
		Method: http.MethodPut, Namespace: namespace, Execution: execution, Object: object,
		Size: int64(len(content)), SHA256: wire.Sum([]byte(content)), Quota: 1 << 30,
	}
	if got := w.request(p.Method, p.Sign(signingKey), content); got != "204 " {
		w.Fatal(got)
	}
}

// checkStored takes each file on the store's volume as UID/OBJECT, once all is at rest.
func (w *world) checkStored(want ...string) {
	w.Helper()
	synctest.Wait()
	paths, err := filepath.Glob(filepath.Join(w.objects, namespace, "*", "*"))
	w.must(err)
	if got := strings.ReplaceAll(strings.Join(paths, " "), filepath.Join(w.objects, namespace)+string(os.PathSeparator), ""); got != strings.Join(want, " ") {
		w.Errorf("the store holds %q, want %q", got, want)
	}
}

// passingFaults are those that a transfer must outlast.
var passingFaults = map[string]func(*world){
	"nothing fails":            func(*world) {},
	"the store breaks off":     func(w *world) { w.store.suffer(fault{after: 100_000}, fault{after: 200_000}) },
	"the exec breaks off":      func(w *world) { w.pod.suffer(fault{after: 100_000}, fault{after: 200_000}) },
	"the store stalls":         func(w *world) { w.store.suffer(fault{after: 100_000, stall: true}) },
	"the exec stalls":          func(w *world) { w.pod.suffer(fault{after: 100_000, stall: true}) },
	"the exec never answers":   func(w *world) { w.pod.suffer(fault{stall: true}) },
	"the store is restarted":   func(w *world) { w.store.beDownFor(30 * time.Second) },
	"the API server restarted": func(w *world) { w.pod.beDownFor(time.Minute) },
}

func (s *server) beDownFor(outage time.Duration) {
	s.refuse(errDown)
	time.AfterFunc(outage, func() { s.refuse(nil) })
}

func (w *world) checkFaultsHappened() {
	w.Helper()
	for _, s := range []*server{w.store, w.pod} {
		if _, toCome := s.traffic(); toCome > 0 {
			w.Errorf("%d faults never happened", toCome)
		}
	}
}
