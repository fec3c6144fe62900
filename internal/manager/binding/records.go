package binding

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

// goneFor is how long a deleted Pod is remembered, so that a late event or answer does not bring it back.
const goneFor = 5 * time.Minute

// Pods holds the record of every sandbox Pod. It is safe for concurrent use. The Pods that it returns are shared, and
// must not be modified.
type Pods struct {
	// api reads from the cache, and live from the API server.
	api      client.Client
	live     client.Reader
	settings sandboxpod.Settings
	notify   Notify
	// copiesRunner says that an image volume has failed.
	copiesRunner atomic.Bool

	mu sync.Mutex
	// recording is false on a standby, which keeps no records.
	recording   bool
	records     map[types.UID]*record
	byNamespace map[string]map[types.UID]*record
	gone        map[types.UID]bool
	claims      map[types.NamespacedName]map[string]time.Time // by Tool, and then by Pod
}

type record struct {
	pod *corev1.Pod
	// inDoubt says that only the API server can tell how the Pod is: it left the watch, or a write to it failed.
	inDoubt bool
	// leftWatch says that the watch dropped a Pod that was not being deleted. If the Pod exists, it lost its label.
	leftWatch bool
	// claimant is the holder whose claim is under way, or has failed in a way that leaves it in doubt.
	claimant sandboxpod.HolderName
}

// Notify holds what a binding calls when a Pod has changed hands. None may block, or call the binding.
type Notify struct {
	// Deleted is called for each Pod that it deletes, or is refused to.
	Deleted func(pod types.UID)
	// Gone is called for each Pod that does not exist any more, whoever deleted it.
	Gone func(pod types.UID)
	// Returned is called when a claim that was in doubt turns out to have failed, so that the Pod is its pool's again.
	Returned func(tool types.NamespacedName)
}

// New returns a binding without records.
func New(api client.Client, live client.Reader, settings sandboxpod.Settings, notify Notify) *Pods {
	return &Pods{
		api: api, live: live, settings: settings, notify: notify,
		records:     map[types.UID]*record{},
		byNamespace: map[string]map[types.UID]*record{},
		gone:        map[types.UID]bool{},
		claims:      map[types.NamespacedName]map[string]time.Time{},
	}
}

// Restore must precede a new leader's first decision. It reads from the API server, since the cache may lack the last
// Pods of the leader before. No namespaces means all.
func (ps *Pods) Restore(ctx context.Context, namespaces []string) error {
	ps.mu.Lock()
	ps.recording = true
	ps.mu.Unlock()
	if len(namespaces) == 0 {
		namespaces = []string{corev1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		var pods corev1.PodList
		if err := ps.live.List(ctx, &pods, client.InNamespace(namespace), client.HasLabels{sandboxpod.Label}); err != nil {
			return err
		}
		for _, pod := range pods.Items {
			ps.Saw(&pod)
		}
	}
	return nil
}

// Saw records a Pod, unless a later version of it is known.
func (ps *Pods) Saw(pod *corev1.Pod) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.store(pod)
}

// SawLeave records that the watch has dropped a Pod. It does that for one that is gone, and for one that lost its label.
func (ps *Pods) SawLeave(pod *corev1.Pod) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if r := ps.store(pod); r != nil && pod.DeletionTimestamp != nil {
		ps.drop(pod)
	} else if r != nil {
		r.inDoubt, r.leftWatch = true, true
	}
}

// store returns nil for a Pod that gets no record. The caller holds the lock.
func (ps *Pods) store(pod *corev1.Pod) *record {
	if !ps.recording || ps.gone[pod.UID] || !sandboxpod.HasReservedName(pod) {
		return nil
	}
	r := ps.records[pod.UID]
	if r == nil {
		r = &record{pod: pod}
		if ps.byNamespace[pod.Namespace] == nil {
			ps.byNamespace[pod.Namespace] = map[types.UID]*record{}
		}
		ps.records[pod.UID], ps.byNamespace[pod.Namespace][pod.UID] = r, r
	} else if order, err := resourceversion.CompareResourceVersion(pod.ResourceVersion, r.pod.ResourceVersion); err != nil || order >= 0 {
		r.pod = pod
	}
	return r
}

// drop removes the record of a Pod that is gone. The caller holds the lock.
func (ps *Pods) drop(pod *corev1.Pod) {
	uid := pod.UID
	delete(ps.records, uid)
	if delete(ps.byNamespace[pod.Namespace], uid); len(ps.byNamespace[pod.Namespace]) == 0 {
		delete(ps.byNamespace, pod.Namespace)
	}
	ps.gone[uid] = true
	ps.notify.Gone(uid)
	time.AfterFunc(goneFor, func() {
		ps.mu.Lock()
		defer ps.mu.Unlock()
		delete(ps.gone, uid)
	})
}

func (ps *Pods) forget(pod *corev1.Pod) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.drop(pod)
}

// change changes a Pod's record, if it has one.
func (ps *Pods) change(uid types.UID, change func(*record)) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if r := ps.records[uid]; r != nil {
		change(r)
	}
}

func (ps *Pods) doubt(pod *corev1.Pod) { ps.change(pod.UID, func(r *record) { r.inDoubt = true }) }

// current is the Pod as callers see it. One that has been without its label stays so, even if the label is put back,
// since nothing says what reached it meanwhile.
func (r *record) current() *corev1.Pod {
	if !r.leftWatch {
		return r.pod
	}
	pod := r.pod.DeepCopy()
	delete(pod.Labels, sandboxpod.Label)
	return pod
}

// matching returns the Pods of a namespace whose records match, once none of those is in doubt.
func (ps *Pods) matching(ctx context.Context, namespace string, matches func(*record) bool) ([]*corev1.Pod, error) {
	for {
		var sure, doubtful []*corev1.Pod
		ps.mu.Lock()
		for _, r := range ps.byNamespace[namespace] {
			switch {
			case !matches(r):
			case r.inDoubt:
				doubtful = append(doubtful, r.pod)
			default:
				sure = append(sure, r.current())
			}
		}
		ps.mu.Unlock()
		if len(doubtful) == 0 {
			return sortOldestFirst(sure), nil
		}
		for _, pod := range sortOldestFirst(doubtful) {
			if _, err := ps.Refresh(ctx, pod); err != nil {
				return nil, err
			}
		}
	}
}

// Refresh brings a Pod's record up to date from the API server. It returns the Pod, or nil if that is gone.
func (ps *Pods) Refresh(ctx context.Context, pod *corev1.Pod) (current *corev1.Pod, _ error) {
	live := &corev1.Pod{}
	switch err := ps.live.Get(ctx, client.ObjectKeyFromObject(pod), live); {
	case apierrors.IsNotFound(err), err == nil && live.UID != pod.UID:
		ps.forget(pod)
		return nil, nil
	case err != nil:
		return nil, err
	}
	ps.Saw(live)
	returned := false
	ps.change(pod.UID, func(r *record) {
		if current = r.current(); r.inDoubt {
			returned = r.claimant.Name != "" && !OwnersOf(r.pod).Held()
			r.inDoubt, r.claimant = false, sandboxpod.HolderName{}
		}
	})
	if returned {
		ps.notify.Returned(types.NamespacedName{Namespace: pod.Namespace, Name: sandboxpod.Tool(live)})
	}
	return current, nil
}
