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
	// Execution is the one that the Pod belongs to, and Tool the one whose pool it was made for.
	Execution, Tool string
}

// OwnersOf reads a Pod as it is given.
func OwnersOf(pod *corev1.Pod) Owners {
	execution, _ := sandboxpod.Execution(pod)
	return Owners{Namespace: pod.Namespace, Execution: execution, Tool: sandboxpod.Tool(pod)}
}

func (r *record) owners() Owners {
	owners := OwnersOf(r.pod)
	owners.Execution = cmp.Or(owners.Execution, r.claimant)
	return owners
}

// Owners reads a Pod's record, in which a claim that is under way already counts.
func (ps *Pods) Owners(pod types.UID) (owners Owners) {
	ps.change(pod, func(r *record) { owners = r.owners() })
	return owners
}

// Executions returns the executions that have a Pod in a namespace.
func (ps *Pods) Executions(namespace string) (names []string) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, r := range ps.byNamespace[namespace] {
		if name := r.owners().Execution; name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Bound is what belongs to one execution's name.
type Bound struct {
	// Pod serves the execution. Once it is committed, that is the Pod of its receipt, and nil means that it is gone.
	Pod *corev1.Pod
	// Spare are the execution's other Pods, which only two leaders or a failed write can have made.
	Spare []*corev1.Pod
	// Orphans belong to another execution of that name, or to one that is deleted.
	Orphans []*corev1.Pod
}

// Of returns the Pods under a name. execution is the one that has the name, or nil.
func (ps *Pods) Of(ctx context.Context, key types.NamespacedName, execution *v1alpha1.ToolExecution) (Bound, error) {
	committed := committedPod(execution)
	if committed != nil && !ps.knows(committed.UID) {
		// It lost its label while no manager ran, or another leader has only just made it.
		if _, err := ps.Refresh(ctx, committed); err != nil {
			return Bound{}, err
		}
	}
	isCommitted := func(pod *corev1.Pod) bool { return committed != nil && pod.UID == committed.UID }
	pods, err := ps.matching(ctx, key.Namespace, func(r *record) bool { return isCommitted(r.pod) || r.owners().Execution == key.Name })

	var bound Bound
	for _, pod := range pods {
		switch {
		case isCommitted(pod), committed == nil && bound.Pod == nil && sandboxpod.Serves(pod, execution):
			bound.Pod = pod
		case sandboxpod.Serves(pod, execution):
			bound.Spare = append(bound.Spare, pod)
		default:
			bound.Orphans = append(bound.Orphans, pod)
		}
	}
	return bound, err
}

// committedPod has only the name and the UID. It is nil unless the execution is running.
func committedPod(execution *v1alpha1.ToolExecution) *corev1.Pod {
	if execution == nil || execution.Status.Phase != v1alpha1.PhaseRunning || execution.Status.Receipt == nil {
		return nil
	}
	receipt := execution.Status.Receipt
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: execution.Namespace, Name: receipt.PodName, UID: types.UID(receipt.PodUID)}}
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
		return owners.Tool == tool.Name && owners.Execution == ""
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
