package fakeapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// Answer does what an API server would. For a watch, it returns when the client leaves.
func (x *Exchange) Answer() {
	switch x.Verb {
	case VerbWatch:
		x.watch()
	case VerbList:
		x.list()
	default:
		if object, err := x.CarryOut(); err != nil {
			x.Refuse(err)
		} else {
			x.send(x.withKind(object))
		}
	}
}

// CarryOut applies a request for one object to the store, and sends nothing. That is a request whose answer is lost.
func (x *Exchange) CarryOut() (Object, error) {
	switch x.Verb {
	case VerbCreate:
		return x.Store.Create(x.Object)
	case VerbGet:
		return x.Store.Get(x.Key)
	case VerbPatch:
		for {
			// A patch has no precondition, so a write that comes between is no conflict to the client.
			if patched, err := x.patch(); !apierrors.IsConflict(err) {
				return patched, err
			}
		}
	case VerbDelete:
		stored, err := x.Store.Get(x.Key)
		if err != nil {
			return nil, err
		}
		return stored, x.Store.Delete(x.Key, "", "")
	}
	return nil, fmt.Errorf("a %s is not a request for one object", x.Verb)
}

func (x *Exchange) patch() (Object, error) {
	stored, err := x.Store.Get(x.Key)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	if data, err = jsonpatch.MergePatch(data, x.Body); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	patched, err := x.decode(data)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if uid := patched.GetUID(); uid != stored.GetUID() {
		changed := field.Invalid(field.NewPath("metadata", "uid"), uid, "field is immutable")
		return nil, apierrors.NewInvalid(schema.GroupKind{Kind: x.Key.Kind}, x.Key.Name, field.ErrorList{changed})
	}
	if patched.GetResourceVersion() != stored.GetResourceVersion() {
		return nil, apierrors.NewBadRequest("the fake API server takes no precondition in a patch")
	}
	return x.Store.Update(patched)
}

func (x *Exchange) list() {
	// The version is read first, so that a watch from it can repeat a change but never miss one.
	version := strconv.Itoa(x.Store.Version())
	objects := x.Store.List(x.Key.Kind, x.Key.Namespace)
	slices.SortFunc(objects, func(a, b Object) int { return cmp.Compare(a.GetName(), b.GetName()) })
	items := []runtime.Object{}
	for _, object := range objects {
		if x.selects(KeyOf(object)) && x.labels.Matches(labels.Set(object.GetLabels())) {
			items = append(items, x.withKind(object))
		}
	}
	x.send(map[string]any{
		"apiVersion": v1alpha1.GroupVersion.String(), "kind": x.Key.Kind + "List",
		"metadata": metav1.ListMeta{ResourceVersion: version}, "items": items,
	})
}

func (x *Exchange) watch() {
	version, err := strconv.Atoi(x.request.URL.Query().Get("resourceVersion"))
	if err != nil || version < 0 || version > x.Store.Version() {
		x.Refuse(apierrors.NewBadRequest("the fake API server watches only from a version that it has given out"))
		return
	}
	for {
		changes, next := x.Store.Changes(version)
		version += len(changes)
		for _, change := range changes {
			switch {
			case !x.selects(change.Key):
			case change.Before == nil:
				x.sendEvent(watch.Added, x.withKind(change.After))
			case change.After == nil:
				x.sendEvent(watch.Deleted, x.withKind(change.Before))
			default:
				x.sendEvent(watch.Modified, x.withKind(change.After))
			}
		}
		x.ResponseWriter.(http.Flusher).Flush()
		select {
		case <-next:
		case <-x.request.Context().Done():
			return
		}
	}
}

// FailWatch answers a watch with an error event, as a server does when the version is too old.
func (x *Exchange) FailWatch(err error) { x.sendEvent(watch.Error, statusOfError(err)) }

func (x *Exchange) sendEvent(kind watch.EventType, object runtime.Object) {
	x.send(map[string]any{"type": kind, "object": object})
}

func (x *Exchange) selects(key Key) bool {
	return key == Key{x.Key.Kind, x.Key.Namespace, cmp.Or(x.Key.Name, key.Name)}
}

func statusOfError(err error) *metav1.Status {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		refusal = apierrors.NewInternalError(err)
	}
	status := refusal.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	return &status
}
