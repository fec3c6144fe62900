package link

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// Want is what a caller asks of a link. Its fields add to what was asked before; none can be withdrawn.
type Want struct {
	// Wake is called when the view has changed. It must not block.
	Wake func()
	// Idle is called in its place until there is a Wake, so that a pool cannot take a link back from an execution.
	Idle func()
	// Instance is the runner that was committed to. Without it, a link takes the first that answers.
	Instance string
	// Job is sent until the runner has accepted it.
	Job *wire.Job
	// Seal is sent until the runner has begun the check.
	Seal *wire.SealOrder
	// Cancel is sent until the job has ended, with Why if that is not a plain cancellation.
	Cancel bool
	Why    wire.Stop
	// Drain reads the log of a container that has stopped.
	Drain bool
}

// View is what a link knows at one moment. The zero View is that of a Pod without a link.
type View struct {
	Opened time.Time
	// Connected says that the runner has answered on the current attach.
	Connected bool
	// Problem is why the last attach failed.
	Problem  string
	Instance string
	// Restarted says that another instance has answered in this Pod, so the first is dead.
	Restarted bool
	// Seal is the runner's last word on its network. UnsealedSince is when that was first anything but sealed.
	Seal          wire.Seal
	UnsealedSince time.Time

	// Offered is when the link was given the job, and Cancelled when it was told to cancel.
	Offered, Cancelled time.Time
	// Taken says that the runner has had a job or a cancellation.
	Taken bool
	// Frames are the job's frames, each once and in no order. They must not be modified.
	Frames []wire.Frame
	// End is set once the frames before it are here too, or are lost for good.
	End *wire.End
	// Drained says that the log has been read, or given up on, since Drain was asked for.
	Drained bool
}

// Links holds a link for each Pod that the manager follows.
type Links struct {
	ctx       context.Context
	transport Transport

	mu    sync.Mutex
	links map[types.UID]*link
}

// New returns links that last until ctx ends.
func New(ctx context.Context, transport Transport) *Links {
	return &Links{ctx: ctx, transport: transport, links: map[types.UID]*link{}}
}

// Follow opens the Pod's link if there is none, and adds to what is wanted of it.
func (ls *Links) Follow(pod *corev1.Pod, want Want) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.links[pod.UID]
	if l != nil {
		l.add(want)
		return
	}
	l = newLink(ls.transport, pod)
	l.add(want)
	ls.links[pod.UID] = l
	go func() {
		l.run(ls.ctx)
		// The frames of a Pod that vanished are still the execution's output.
		time.AfterFunc(time.Until(l.keepUntil()), func() { ls.forget(l) })
	}()
}

func (ls *Links) forget(l *link) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.links[l.uid] == l {
		delete(ls.links, l.uid)
	}
}

func (ls *Links) find(pod types.UID) *link {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return ls.links[pod]
}

// View returns what is known of the Pod's runner.
func (ls *Links) View(pod types.UID) View {
	if l := ls.find(pod); l != nil {
		return l.view()
	}
	return View{}
}

// Close tells the runner to exit, which ends the tool too, and drops the link.
func (ls *Links) Close(pod types.UID) {
	if l := ls.find(pod); l != nil {
		ls.forget(l)
		l.close()
	}
}
