package binding

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

// Create creates a Pod, after the NetworkPolicies that close it. It returns what kept it from that, if anything.
func (ps *Pods) Create(ctx context.Context, pod *corev1.Pod) *sandboxpod.Obstacle {
	if err := ps.ensurePolicies(ctx, pod); err != nil {
		return sandboxpod.Refused(err)
	}
	if sandboxpod.MayCopyRunner(pod) {
		return ps.createOrFallBack(ctx, pod)
	}
	return ps.create(ctx, pod)
}

func (ps *Pods) create(ctx context.Context, pod *corev1.Pod) *sandboxpod.Obstacle {
	stored := pod.DeepCopy()
	switch err := ps.api.Create(ctx, stored); {
	case apierrors.IsAlreadyExists(err):
		return ps.adopt(ctx, pod)
	case err != nil:
		return sandboxpod.Refused(err)
	}
	ps.Saw(stored)
	altered := sandboxpod.LostMarks(pod, stored)
	if altered == nil {
		return nil
	}
	if err := ps.delete(ctx, stored, client.Preconditions{UID: &stored.UID}); err != nil {
		log.FromContext(ctx).Error(err, "cannot delete a Pod that admission altered", "pod", stored.Name)
	}
	return sandboxpod.Hopeless(altered)
}

// adopt records the Pod that has the name already. An earlier attempt made it, unless it is on its way out.
func (ps *Pods) adopt(ctx context.Context, wanted *corev1.Pod) *sandboxpod.Obstacle {
	existing := &corev1.Pod{}
	if ps.live.Get(ctx, client.ObjectKeyFromObject(wanted), existing) == nil {
		if ps.Saw(existing); ps.Owners(existing.UID).Holder == OwnersOf(wanted).Holder {
			return nil
		}
	}
	return sandboxpod.Starting(wanted)
}

// Claim makes a Pod of a pool the holder's. That it has changed or is another's is no error, and Of tells.
func (ps *Pods) Claim(ctx context.Context, warm *corev1.Pod, holder sandboxpod.Holder) error {
	tool, free := types.NamespacedName{Namespace: warm.Namespace, Name: sandboxpod.Tool(warm)}, false
	ps.change(warm.UID, func(r *record) {
		if free = !r.inDoubt && !r.owners().Held(); free {
			r.claimant = sandboxpod.NameOf(holder)
			if ps.claims[tool] == nil {
				ps.claims[tool] = map[string]time.Time{}
			}
			ps.claims[tool][warm.Name] = time.Now()
		}
	})
	if !free {
		return nil
	}
	err := ps.Update(ctx, warm, sandboxpod.Claim(warm, holder))
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Update changes a Pod. It fails with a conflict unless the Pod is still as given.
func (ps *Pods) Update(ctx context.Context, pod, changed *corev1.Pod) error {
	// This asks the API server to stop tracking field owners, which is a good part of what a Pod's patch costs it.
	changed.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	if err := ps.api.Patch(ctx, changed, client.MergeFromWithOptions(pod, client.MergeFromWithOptimisticLock{})); err != nil {
		ps.doubt(pod)
		return err
	}
	ps.Saw(changed)
	return nil
}

// Delete deletes a holder's Pod, whatever has become of it.
func (ps *Pods) Delete(ctx context.Context, pod *corev1.Pod) error {
	err := ps.delete(ctx, pod, client.Preconditions{UID: &pod.UID})
	switch {
	case apierrors.IsConflict(err):
		ps.forget(pod) // Another Pod has its name.
		return nil
	case IsRefusal(err):
		ps.notify.Deleted(pod.UID) // The Pod stays, but its runner can still be told to exit.
	}
	return err
}

// IsRefusal says that an error from Delete will not pass by itself.
func IsRefusal(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) }

// DeleteUnclaimed deletes a Pod of a pool. It fails with a conflict unless the Pod is still as given.
func (ps *Pods) DeleteUnclaimed(ctx context.Context, pod *corev1.Pod) error {
	err := ps.delete(ctx, pod, client.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion})
	if apierrors.IsConflict(err) {
		ps.doubt(pod)
	}
	return err
}

// delete skips the grace period. There is nothing to shut down, and a dead node would never confirm it.
func (ps *Pods) delete(ctx context.Context, pod *corev1.Pod, unchanged client.Preconditions) error {
	ps.noteImageVolumeFailure(ctx, pod)
	// The client may decode its answer into the object, and the Pod is shared.
	named := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	if err := client.IgnoreNotFound(ps.api.Delete(ctx, named, unchanged, client.GracePeriodSeconds(0))); err != nil {
		return err
	}
	ps.forget(pod)
	ps.notify.Deleted(pod.UID)
	return nil
}
