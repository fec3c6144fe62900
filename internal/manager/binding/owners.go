package binding

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/api/v1alpha1"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

// Owners names what a Pod concerns, in its namespace. Either name may be empty.
type Owners struct {
	Namespace string
	// Holder is the execution or the session that the Pod belongs to, and Tool the one whose pool it was made for.
	Holder sandboxpod.HolderName
	Tool   string
}

// Held says that the Pod has a holder.
func (o Owners) Held() bool { return o.Holder.Name != "" }

// HolderKey is the holder's namespace and name, if it is of that kind.
func (o Owners) HolderKey(kind string) (_ types.NamespacedName, ok bool) {
	return types.NamespacedName{Namespace: o.Namespace, Name: o.Holder.Name}, o.Holder.Kind == kind
}

// OwnersOf reads a Pod as it is given.
func OwnersOf(pod *corev1.Pod) Owners {
	holder, _ := sandboxpod.HolderOf(pod)
	return Owners{Namespace: pod.Namespace, Holder: holder, Tool: sandboxpod.Tool(pod)}
}

func (r *record) owners() Owners {
	owners := OwnersOf(r.pod)
	owners.Holder = cmp.Or(owners.Holder, r.claimant)
	return owners
}

// Owners reads a Pod's record, in which a claim that is under way already counts.
func (ps *Pods) Owners(pod types.UID) (owners Owners) {
	ps.change(pod, func(r *record) { owners = r.owners() })
	return owners
}

// Holders returns the executions or the sessions that have a Pod in a namespace, in order of name.
func (ps *Pods) Holders(namespace, kind string) (names []string) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, r := range ps.byNamespace[namespace] {
		if holder := r.owners().Holder; holder.Kind == kind {
			names = append(names, holder.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Bound is what belongs to one holder's name.
type Bound struct {
	// Pod serves the holder. Once that is committed, it is the Pod of its receipt, and nil means that it is gone.
	Pod *corev1.Pod
	// Spare are the holder's other Pods, which only two leaders or a failed write can have made.
	Spare []*corev1.Pod
	// Orphans belong to another holder of that name, or to one that is deleted.
	Orphans []*corev1.Pod
}

// Of returns the Pods under an execution's name. execution is the one that has the name, or nil. The Pod of a call that
// runs in a session is that session's, and is returned only until the call has finished.
func (ps *Pods) Of(ctx context.Context, key types.NamespacedName, execution *v1alpha1.ToolExecution) (Bound, error) {
	var uid types.UID
	var receipt *v1alpha1.Receipt
	if execution != nil {
		if uid = execution.UID; execution.Status.Phase == v1alpha1.PhaseRunning {
			receipt = execution.Status.Receipt
		}
	}
	return ps.of(ctx, key.Namespace, sandboxpod.HolderName{Kind: sandboxpod.ExecutionKind, Name: key.Name}, uid, receipt)
}

// OfSession is Of for a session.
func (ps *Pods) OfSession(ctx context.Context, key types.NamespacedName, session *v1alpha1.ToolSession) (Bound, error) {
	var uid types.UID
	var receipt *v1alpha1.Receipt
	if session != nil {
		if uid = session.UID; !session.Status.Finished() {
			receipt = session.Status.Receipt
		}
	}
	return ps.of(ctx, key.Namespace, sandboxpod.HolderName{Kind: sandboxpod.SessionKind, Name: key.Name}, uid, receipt)
}

// of takes the receipt of a holder that is committed and has not finished, or nil.
func (ps *Pods) of(ctx context.Context, namespace string, name sandboxpod.HolderName, uid types.UID, receipt *v1alpha1.Receipt) (Bound, error) {
	if receipt != nil && !ps.knows(types.UID(receipt.PodUID)) {
		// It lost its label while no manager ran, or another leader has only just made it.
		committed := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: receipt.PodName, UID: types.UID(receipt.PodUID)}}
		if _, err := ps.Refresh(ctx, committed); err != nil {
			return Bound{}, err
		}
	}
	isCommitted := func(pod *corev1.Pod) bool { return receipt != nil && string(pod.UID) == receipt.PodUID }
	pods, err := ps.matching(ctx, namespace, func(r *record) bool { return isCommitted(r.pod) || r.owners().Holder == name })
	var bound Bound
	for _, pod := range pods {
		switch {
		case isCommitted(pod), receipt == nil && bound.Pod == nil && sandboxpod.Serves(pod, uid):
			bound.Pod = pod
		case sandboxpod.Serves(pod, uid):
			bound.Spare = append(bound.Spare, pod)
		default:
			bound.Orphans = append(bound.Orphans, pod)
		}
	}
	return bound, err
}

func (ps *Pods) knows(pod types.UID) bool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.records[pod] != nil || ps.gone[pod]
}

// Unclaimed returns the Pods of a Tool's pool, oldest first.
func (ps *Pods) Unclaimed(ctx context.Context, tool types.NamespacedName) ([]*corev1.Pod, error) {
	return ps.matching(ctx, tool.Namespace, func(r *record) bool {
		owners := r.owners()
		return owners.Tool == tool.Name && !owners.Held()
	})
}

// claimsKeptFor is long enough for the Tool's next reconcile.
const claimsKeptFor = time.Minute

// RecentClaims says when this leader claimed Pods from a Tool's pool, by their names.
func (ps *Pods) RecentClaims(tool types.NamespacedName) map[string]time.Time {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	maps.DeleteFunc(ps.claims[tool], func(_ string, at time.Time) bool { return time.Since(at) > claimsKeptFor })
	return maps.Clone(ps.claims[tool])
}

// ForgetTool drops the claims of a Tool that is gone.
func (ps *Pods) ForgetTool(tool types.NamespacedName) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	delete(ps.claims, tool)
}

func sortOldestFirst(pods []*corev1.Pod) []*corev1.Pod {
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
	})
	return pods
}
