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

const jobID = "job-1"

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
	attaches          int
	// silent has the current attach carry nothing in either direction, and frozen every attach.
	silent, frozen bool
}

// simulate runs a test on a fake clock. It fails if a goroutine outlives the links' context.
func simulate(t *testing.T, test func(*testing.T, *fake)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{t: t, instance: "one", podUID: string(pod.UID), wakes: make(chan struct{}, 1)}
		f.Links = link.New(t.Context(), f, f.wake)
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
			f.attached, f.detach, f.silent = stdout, cancel, f.frozen
			f.attaches++
		}
	})
	if err != nil {
		return err
	}
	go func() {
		for order := range wire.Orders(stdin) {
			var answer bytes.Buffer
			f.with(func() { f.answer(order, &answer) })
			if answer.Len() > 0 {
				_, _ = answer.WriteTo(stdout) // The attach may have ended.
			}
		}
	}()
	<-ctx.Done()
	f.with(func() { f.attached = nil })
	return errors.New("connection reset")
}

func (f *fake) answer(order wire.Order, to *bytes.Buffer) {
	switch {
	case f.silent:
	case order.Instance != f.instance:
		state := wire.State{PodUID: f.podUID}
		if f.seq > 0 {
			state.Jobs = []wire.JobState{{ID: jobID, LastSeq: f.seq}}
		}
		_ = wire.WriteFrame(to, wire.Frame{Instance: f.instance, State: &state})
	case order.Ping:
		_ = wire.WriteHeartbeat(to)
	default:
		f.orders = append(f.orders, order)
	}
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
			frame.Instance, frame.JobID = cmp.Or(frame.Instance, f.instance), cmp.Or(frame.JobID, jobID)
			if frame.Declined == "" && frame.JobID == jobID {
				f.seq++
				frame.Seq = f.seq
			}
			if r.log {
				_ = wire.WriteFrame(&f.log, frame)
			}
			if r.attach && f.attached != nil && !f.silent {
				w = f.attached
			}
		})
		_ = wire.WriteFrame(w, frame)
	}
}

func (f *fake) wake(types.UID) {
	select {
	case f.wakes <- struct{}{}:
	default:
	}
}

// follow asks about the job, of whichever runner answers.
func (f *fake) follow(want link.JobWant) { f.followCommitted("", want) }

func (f *fake) followCommitted(instance string, want link.JobWant) {
	want.ID = jobID
	f.Follow(pod, link.Want{Instance: instance, Job: want})
}

func (f *fake) view() link.View { return f.View(pod.UID, jobID) }

// await looks at the view only when woken, as a reconciler does.
func (f *fake) await(holds func(link.View) bool) link.View {
	f.t.Helper()
	for timeout := time.After(45 * time.Second); ; {
		if view := f.view(); holds(view) {
			return view
		}
		select {
		case <-f.wakes:
		case <-timeout:
			f.t.Fatalf("the view stays %+v", f.view())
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
