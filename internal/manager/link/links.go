package link

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// keptAfterPod is how long a link outlasts a Pod that vanished, since its frames are still the execution's output.
const keptAfterPod = time.Minute

// Links holds a link for each Pod that the manager follows.
type Links struct {
	ctx       context.Context
	transport Transport
	changed   func(pod types.UID)

	mu    sync.Mutex
	links map[types.UID]*link
}

// New returns links that last until ctx ends. They call changed, which must not block, when a Pod's view has changed.
func New(ctx context.Context, transport Transport, changed func(pod types.UID)) *Links {
	return &Links{ctx: ctx, transport: transport, changed: changed, links: map[types.UID]*link{}}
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
	l = newLink(ls.transport, pod, ls.changed)
	l.add(want)
	ls.links[pod.UID] = l
	go func() {
		l.run(ls.ctx)
		l.sleep(ls.ctx, keptAfterPod)
		ls.forget(l)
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

// View returns what is known of the Pod's runner, and of one of its jobs unless jobID is empty.
func (ls *Links) View(pod types.UID, jobID string) View {
	if l := ls.find(pod); l != nil {
		return l.view(jobID)
	}
	return View{}
}

// Ping asks the Pod's runner for a heartbeat now. The view has AwaitsPing until it comes.
func (ls *Links) Ping(pod types.UID) {
	if l := ls.find(pod); l != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.known.AwaitsPing = true
		l.ping()
	}
}

// Release is for a call of a session, once its result is stored or it has been deleted. The runner ends it if need be.
func (ls *Links) Release(pod types.UID, jobID string) {
	if l := ls.find(pod); l != nil {
		l.release(jobID)
	}
}

// PodGone keeps a Pod's link from attaching again. It cannot always find that out itself: once a namespace is deleted,
// an attach may be forbidden before it is looked up.
func (ls *Links) PodGone(pod types.UID) {
	if l := ls.find(pod); l != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.known.PodGone = true
	}
}

// Close tells the runner to exit, which ends the tool too, and drops the link.
func (ls *Links) Close(pod types.UID) {
	if l := ls.find(pod); l != nil {
		ls.forget(l)
		l.closeOnce.Do(func() { close(l.closed) })
	}
}
