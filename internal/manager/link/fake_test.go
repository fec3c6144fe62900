package link_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

var pod = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "a", UID: "pod-1"}}

// fake is a Transport to a runner that answers with its state, and otherwise says what the test tells it to.
type fake struct {
	*link.Links
	t     *testing.T
	wakes chan struct{}

	mu                sync.Mutex
	instance, podUID  string
	attachErr, logErr error
	attached          io.Writer
	detach            context.CancelFunc
	seq               int64
	log               bytes.Buffer
	orders            []wire.Order
}

// simulate runs a test on a fake clock. It fails if a goroutine outlives the links' context.
func simulate(t *testing.T, test func(*testing.T, *fake)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{t: t, instance: "one", podUID: string(pod.UID), wakes: make(chan struct{}, 1)}
		f.Links = link.New(t.Context(), f)
		test(t, f)
	})
}

func (f *fake) with(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fake) Attach(ctx context.Context, _ types.NamespacedName, stdin io.Reader, stdout io.Writer) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	f.with(func() {
		if err = f.attachErr; err == nil {
			f.attached, f.detach = stdout, cancel
		}
	})
	if err != nil {
		return err
	}
	go func() {
		for order := range wire.Orders(stdin) {
			var answer *wire.Frame
			f.with(func() {
				if order.Instance == f.instance {
					f.orders = append(f.orders, order)
				} else {
					answer = &wire.Frame{Instance: f.instance, State: &wire.State{PodUID: f.podUID, LastSeq: f.seq}}
				}
			})
			if answer != nil {
				_ = wire.WriteFrame(stdout, *answer) // The attach may have ended.
			}
		}
	}()
	<-ctx.Done()
	f.with(func() { f.attached = nil })
	return errors.New("connection reset")
}

func (f *fake) Log(_ context.Context, _ types.NamespacedName, to io.Writer) (err error) {
	var log []byte
	f.with(func() { log, err = bytes.Clone(f.log.Bytes()), f.logErr })
	if err == nil {
		_, err = to.Write(log)
	}
	return err
}

// A route says where a frame arrives.
type route struct{ attach, log bool }

var both, logOnly, nowhere = route{true, true}, route{log: true}, route{}

func (f *fake) emit(r route, frames ...wire.Frame) {
	for _, frame := range frames {
		w := io.Discard
		f.with(func() {
			f.seq++
			frame.Seq, frame.Instance = f.seq, cmp.Or(frame.Instance, f.instance)
			if r.log {
				_ = wire.WriteFrame(&f.log, frame)
			}
			if r.attach && f.attached != nil {
				w = f.attached
			}
		})
		_ = wire.WriteFrame(w, frame)
	}
}

func (f *fake) follow(want link.Want) {
	want.Wake = func() {
		select {
		case f.wakes <- struct{}{}:
		default:
		}
	}
	f.Follow(pod, want)
}

// await looks at the view only when woken, as a reconciler does.
func (f *fake) await(holds func(link.View) bool) link.View {
	f.t.Helper()
	for timeout := time.After(45 * time.Second); ; {
		if view := f.View(pod.UID); holds(view) {
			return view
		}
		select {
		case <-f.wakes:
		case <-timeout:
			f.t.Fatalf("the view stays %+v", f.View(pod.UID))
		}
	}
}

// during lets the fake clock run, and returns the orders that the runner had meanwhile.
func (f *fake) during(d time.Duration) (orders []wire.Order) {
	<-time.After(d)
	synctest.Wait()
	f.with(func() { orders, f.orders = f.orders, nil })
	return orders
}
