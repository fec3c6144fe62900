package link

import (
	"cmp"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// maxFrameBytes bounds what one runner can make the manager hold. An honest one stays under it.
const maxFrameBytes = 10 << 20

// link is the state of one Pod's link. The goroutines that feed it are in run.go.
type link struct {
	transport Transport
	pod       types.NamespacedName
	uid       types.UID
	// orders and gaps tell the writer and the log reader to look again.
	orders, gaps chan struct{}
	closed       chan struct{}
	closeOnce    sync.Once

	mu    sync.Mutex
	want  Want
	known View
	// seen holds the sequence numbers that have arrived, and last the highest that is known to exist.
	seen      map[int64]bool
	last      int64
	bytes     int
	end       *wire.Frame
	gapsFinal bool
	checking  bool // The runner has begun the seal check.
	gone      bool
}

func newLink(transport Transport, pod *corev1.Pod) *link {
	return &link{
		transport: transport,
		pod:       types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name},
		uid:       pod.UID,
		orders:    make(chan struct{}, 1),
		gaps:      make(chan struct{}, 1),
		closed:    make(chan struct{}),
		known:     View{Opened: time.Now()},
		seen:      map[int64]bool{},
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (l *link) add(want Want) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if want.Wake != nil {
		l.want.Wake = want.Wake
	}
	if l.want.Wake == nil {
		l.want.Wake = want.Idle
	}
	if want.Instance != "" && l.known.Instance != want.Instance {
		l.known.Restarted = l.known.Instance != ""
		l.known.Instance = want.Instance
	}
	if want.Job != nil && l.known.Offered.IsZero() {
		l.want.Job, l.known.Offered = want.Job, time.Now()
	}
	if want.Cancel && !l.want.Cancel {
		l.want.Cancel, l.want.Why, l.known.Cancelled = true, want.Why, time.Now()
	}
	l.want.Seal = cmp.Or(l.want.Seal, want.Seal)
	if want.Drain && !l.want.Drain {
		l.want.Drain = true
		signal(l.gaps)
	}
	signal(l.orders)
}

func (l *link) view() View {
	l.mu.Lock()
	defer l.mu.Unlock()
	view := l.known
	view.Frames, view.Taken = slices.Clip(view.Frames), l.last > 0
	view.Drained = view.Drained || (l.gone && l.want.Drain) // The log went with the Pod.
	if l.end != nil && (!l.missing() || l.gapsFinal || l.gone || view.Drained) {
		view.End = l.end.End
	}
	return view
}

// update changes the link under its lock, and then wakes the caller.
func (l *link) update(change func()) {
	l.mu.Lock()
	change()
	wake := l.want.Wake
	l.mu.Unlock()
	if wake != nil {
		wake()
	}
}

func (l *link) missing() bool { return int64(len(l.seen)) < l.last && l.bytes <= maxFrameBytes }

// receive takes in a frame of size bytes, from the attach if live and otherwise from the log.
func (l *link) receive(frame wire.Frame, size int, live bool) {
	l.update(func() {
		switch {
		case frame.State != nil && live:
			l.receiveState(frame)
		case frame.State == nil && frame.Instance == l.known.Instance && !l.seen[frame.Seq]:
			l.last, l.bytes = max(l.last, frame.Seq), l.bytes+size
			l.want.Job = nil
			if frame.End != nil && l.end == nil {
				l.end = &frame
			}
			if l.bytes <= maxFrameBytes {
				l.seen[frame.Seq] = true
				l.known.Frames = append(l.known.Frames, frame)
			}
		}
		if live && l.missing() {
			signal(l.gaps)
		}
	})
}

func (l *link) receiveState(frame wire.Frame) {
	if frame.State.PodUID != string(l.uid) {
		l.gone = true
		return
	}
	l.known.Instance = cmp.Or(l.known.Instance, frame.Instance)
	if frame.Instance != l.known.Instance {
		l.known.Restarted = true
		return
	}
	l.known.Connected, l.known.Problem = true, ""
	l.last = max(l.last, frame.State.LastSeq)
	if seal := frame.State.Seal; seal != nil {
		if l.checking, l.known.Seal = true, *seal; seal.Sealed {
			l.known.UnsealedSince = time.Time{}
		} else if l.known.UnsealedSince.IsZero() {
			l.known.UnsealedSince = time.Now()
		}
	}
	signal(l.orders)
}

// due returns the order that the runner still lacks, and a name that tells it from other orders.
func (l *link) due() (order wire.Order, name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.known.Restarted || l.gone:
	case !l.known.Connected:
		return wire.Order{}, "state"
	case l.want.Cancel && l.end == nil:
		return wire.Order{Instance: l.known.Instance, Cancel: true, Why: l.want.Why}, "cancel"
	case l.want.Seal != nil && !l.checking:
		return wire.Order{Instance: l.known.Instance, Seal: l.want.Seal}, "seal"
	case l.want.Job != nil && l.last == 0:
		return wire.Order{Instance: l.known.Instance, Job: l.want.Job}, "job"
	}
	return wire.Order{}, ""
}

func (l *link) close() { l.closeOnce.Do(func() { close(l.closed) }) }

// keepUntil is how long a link that has stopped may still be asked for its view.
func (l *link) keepUntil() time.Time {
	select {
	case <-l.closed:
		return time.Now()
	default:
		return time.Now().Add(time.Minute)
	}
}
