package simulation

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/runtimeclient"
)

// The way from a manager to the store: requests that are held or broken, admission, and quotas.

var (
	errBroken       = errors.New("the connection broke")
	errAcknowledged = errors.New("the request is answered, and not carried out")
)

// requestCount is the key under which the context of a reconcile counts its requests.
type requestCount struct{}

// heldRequest is on its way to the store, or its answer on the way back.
type heldRequest struct {
	name    string
	ctx     context.Context
	release chan error
}

func (w *world) serve(ctx context.Context, request runtimeclient.Request, serve func() error) error {
	if count, _ := ctx.Value(requestCount{}).(*atomic.Int64); count != nil && count.Add(1) > 200 {
		w.require(false, "a reconcile spins, on %v", request)
		return errBroken
	}
	if err := w.hold(ctx, "before "+request.String()); err != nil {
		return err
	}
	w.locked(func() { w.requests = append(w.requests, request) })
	err := w.admission(request)
	if err == nil {
		before, _ := w.store.Get(request.Key)
		if err = serve(); err == nil && request.Kind == "Pod" {
			w.witness.checkPodRequest(request, before)
		}
	} else if errors.Is(err, errAcknowledged) {
		err = nil
	}
	if request.Object != nil {
		w.note("%v: %v", request, err)
	}
	if broken := w.hold(ctx, "after "+request.String()); broken != nil {
		return broken
	}
	return err
}

func (w *world) hold(ctx context.Context, name string) error {
	if !w.faulty || ctx.Err() != nil {
		return ctx.Err()
	}
	held := &heldRequest{name: name, ctx: ctx, release: make(chan error, 1)}
	w.locked(func() { w.held = append(w.held, held) })
	select {
	case err := <-held.release:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// releaseOne lets a held request go on, or fails it with err. It returns false if none is held.
func (w *world) releaseOne(err error) bool {
	w.held = slices.DeleteFunc(w.held, func(held *heldRequest) bool { return held.ctx.Err() != nil })
	if len(w.held) == 0 {
		return false
	}
	// A warm Pod's name is random, so only what precedes it may decide the order.
	slices.SortStableFunc(w.held, func(a, b *heldRequest) int {
		stem := func(name string) string { return strings.SplitN(name, "/toolcell-", 2)[0] }
		return strings.Compare(stem(a.name), stem(b.name))
	})
	i := w.rand.IntN(len(w.held))
	held := w.held[i]
	if w.held = slices.Delete(w.held, i, i+1); err != nil {
		w.note("%v %s", err, held.name)
	}
	held.release <- err
	synctest.Wait()
	return true
}

func (w *world) admission(request runtimeclient.Request) error {
	if w.admit != nil {
		if err := w.admit(request); err != nil {
			return err
		}
	}
	if request.Verb != "create" || request.Kind != "Pod" {
		return nil
	}
	for _, object := range w.store.List("ResourceQuota", request.Namespace) {
		quota := object.(*corev1.ResourceQuota).DeepCopy()
		used := quota.Status.Used.Pods().Value()
		if used >= quota.Spec.Hard.Pods().Value() {
			return apierrors.NewForbidden(corev1.Resource("pods"), request.Name, errors.New("exceeded quota: "+quota.Name+", requested: pods=1"))
		}
		quota.Status.Used = countOfPods(used + 1)
		if _, err := w.store.Update(quota); err != nil {
			return err
		}
	}
	return nil
}

func countOfPods(n int64) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(n, resource.DecimalSI)}
}

func (w *world) limitPods(namespace string, most int64) *corev1.ResourceQuota {
	return w.create(&corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "pods"},
		Spec:       corev1.ResourceQuotaSpec{Hard: countOfPods(most)},
		Status:     corev1.ResourceQuotaStatus{Hard: countOfPods(most), Used: countOfPods(0)},
	}).(*corev1.ResourceQuota)
}

// controllerManager counts each quota's Pods anew, and stops the containers of Pods that are gone.
func (w *world) controllerManager() {
	for _, quota := range list[corev1.ResourceQuota](w) {
		if pods := int64(len(w.store.List("Pod", quota.Namespace))); quota.Status.Used.Pods().Value() != pods {
			edit(w, quota, func(q *corev1.ResourceQuota) { q.Status.Used = countOfPods(pods) })
		}
	}
	for uid, c := range w.containers {
		if stored, err := w.store.Get(fakeapi.KeyOf(c.pod)); err != nil || stored.GetUID() != uid {
			c.kill()
			w.locked(func() { delete(w.containers, uid) })
		}
	}
}
