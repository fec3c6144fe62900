package start

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/binding"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

const (
	defaultTTLSeconds = 3600
	// FitRetry is when to try FitPod again after a failure. The runner keeps the time either way.
	FitRetry = 10 * time.Second
)

// ErrOvertaken says that the snapshot is out of date. The watch will bring what has changed.
var ErrOvertaken = apierrors.NewConflict(v1alpha1.GroupVersion.WithResource("holder").GroupResource(), "", errors.New("it has changed"))

// DeleteUnlessOvertaken deletes Pods that the snapshot shows to be of no use, unless it is out of date and they are.
// settled says that the holder is committed or has finished, which rules its other Pods out for good.
func (st *Starter) DeleteUnlessOvertaken(ctx context.Context, s Snapshot, settled bool, pods ...*corev1.Pod) error {
	for _, pod := range pods {
		if !settled || !sandboxpod.Serves(pod, s.Holder.GetUID()) {
			if err := st.checkNotOvertaken(ctx, s, pod); err != nil {
				return err
			}
		}
		if err := st.Pods.Delete(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}

func (st *Starter) checkNotOvertaken(ctx context.Context, s Snapshot, pod *corev1.Pod) error {
	name, _ := sandboxpod.HolderOf(pod)
	var live sandboxpod.Holder = &v1alpha1.ToolExecution{}
	if name.Kind == sandboxpod.SessionKind {
		live = &v1alpha1.ToolSession{}
	}
	if name.Name == "" {
		return ErrOvertaken // Its claim is still under way.
	}
	if err := st.Live.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: name.Name}, live); err != nil {
		return client.IgnoreNotFound(err)
	}
	if sandboxpod.Serves(pod, live.GetUID()) && (s.Holder == nil || s.Holder.GetResourceVersion() != live.GetResourceVersion()) {
		return ErrOvertaken
	}
	return nil
}

// DeleteUnwanted is for a holder that waits. Before the commit, another leader may yet commit to any of its Pods.
func (st *Starter) DeleteUnwanted(ctx context.Context, s Snapshot, committed bool) error {
	if committed {
		return st.DeleteUnlessOvertaken(ctx, s, true, slices.Concat(s.Orphans, s.Spare)...)
	}
	return st.DeleteUnlessOvertaken(ctx, s, false, s.Orphans...)
}

// Release deletes the Pods of a holder that has finished or is deleted, and frees its place in the queue.
func (st *Starter) Release(ctx context.Context, s Snapshot, inQueue types.NamespacedName) error {
	pods := slices.Concat(s.Spare, s.Orphans)
	if s.Pod != nil {
		pods = append(pods, s.Pod)
	}
	err := st.DeleteUnlessOvertaken(ctx, s, s.Holder != nil, pods...)
	if err == nil || binding.IsRefusal(err) {
		// A Pod that may not be deleted must not hold up its namespace for good. Its runner exits by itself.
		st.Queue.Leave(inQueue)
	}
	return err
}

// Expiry says that a finished holder is to be deleted now, or else when. For one that is kept, that is the zero time.
func (s Snapshot) Expiry(ttlSeconds *int32, completed *metav1.Time) (until time.Time, expired bool) {
	ttl := ptr.Deref(ttlSeconds, defaultTTLSeconds)
	if ttl < 0 || completed == nil || s.Holder.GetDeletionTimestamp() != nil {
		return time.Time{}, false
	}
	if expiry := completed.Add(time.Duration(ttl)*time.Second + Rounding); !s.Reached(expiry) {
		return expiry, false
	}
	return time.Time{}, true
}

// DeleteExpired deletes a holder unless it has changed, which respects a TTL that was raised a moment ago.
func (st *Starter) DeleteExpired(ctx context.Context, s Snapshot) error {
	unchanged := client.Preconditions{UID: new(s.Holder.GetUID()), ResourceVersion: new(s.Holder.GetResourceVersion())}
	// The client may decode its answer into the object, which is shared.
	return client.IgnoreNotFound(st.Client.Delete(ctx, s.Holder.DeepCopyObject().(client.Object), unchanged))
}
