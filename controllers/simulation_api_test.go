package controllers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// The simulation's API server. controller-runtime's fake client has no lagging cache, and is too slow for
// thousands of schedules.

type objectKey struct{ kind, name string }

func keyOf(object client.Object, name string) objectKey {
	return objectKey{reflect.TypeOf(object).Elem().Name(), name}
}

// apiServer holds objects that are never modified in place, so that caches can share them.
type apiServer struct {
	objects map[objectKey]client.Object
	history []change
}

type change struct {
	key     objectKey
	object  client.Object
	deleted bool
}

func list[T client.Object](objects map[objectKey]client.Object) (found []T) {
	for _, object := range objects {
		if typed, ok := object.(T); ok {
			found = append(found, typed)
		}
	}
	// Not by name, since a warm Pod's is random.
	slices.SortFunc(found, func(a, b T) int { return cmp.Compare(a.GetUID(), b.GetUID()) })
	return found
}

func (w *world) identify(object client.Object) {
	object.SetUID(types.UID(w.unique(keyOf(object, "").kind + "#")))
	object.SetCreationTimestamp(metav1.NewTime(w.clock.Now()).Rfc3339Copy())
}

func (w *world) put(object client.Object) {
	key := keyOf(object, object.GetName())
	object.SetResourceVersion(strconv.Itoa(len(w.api.history) + 1))
	w.api.objects[key], w.api.history = object, append(w.api.history, change{key: key, object: object})
	if execution, ok := object.(*v1alpha1.ToolExecution); ok {
		w.witness(execution)
	}
}

func (w *world) remove(object client.Object) {
	key := keyOf(object, object.GetName())
	delete(w.api.objects, key)
	w.api.history = append(w.api.history, change{key, object, true})
}

// reader reads the API server's objects, or a cache's.
type reader struct{ objects map[objectKey]client.Object }

func copyInto(into, from client.Object) {
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(from.DeepCopyObject()).Elem())
}

func (r reader) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	object := r.objects[keyOf(into, key.Name)]
	if object == nil {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	copyInto(into, object)
	return nil
}

func (r reader) List(_ context.Context, into client.ObjectList, opts ...client.ListOption) error {
	options := (&client.ListOptions{}).ApplyOptions(opts)
	indexes := map[string]client.IndexerFunc{byExecution: indexByExecution, byPool: indexByPool}
	var items []runtime.Object
	for _, object := range list[client.Object](r.objects) {
		matches := keyOf(object, "").kind+"List" == reflect.TypeOf(into).Elem().Name() &&
			(options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(object.GetLabels())))
		if matches && options.FieldSelector != nil {
			field := options.FieldSelector.Requirements()[0]
			matches = slices.Contains(indexes[field.Field](object), field.Value)
		}
		if matches {
			items = append(items, object.DeepCopyObject())
		}
	}
	return meta.SetList(into, items)
}

// simClient is one manager's client. A method that the reconcilers do not use panics.
type simClient struct {
	client.Client
	cache reader
	world *world
}

type crash struct{}

func (c simClient) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	return c.cache.Get(ctx, key, into)
}

func (c simClient) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	return c.cache.List(ctx, into, opts...)
}

// write gives the world a turn before and after apply, and may fail or crash at either point.
func (c simClient) write(verb string, object client.Object, apply func(stored client.Object) error) error {
	w := c.world
	disturb := func(when string) error {
		if !w.faulty {
			return nil
		}
		for w.rand.IntN(3) == 0 {
			w.act()
		}
		switch w.rand.IntN(30) {
		case 0:
			w.note("crash %s %s %s", when, verb, object.GetName())
			panic(crash{})
		case 1:
			w.note("error %s %s %s", when, verb, object.GetName())
			return errors.New("the connection broke")
		}
		return nil
	}
	if err := disturb("before"); err != nil {
		return err
	}
	err := apply(w.api.objects[keyOf(object, object.GetName())])
	w.note("%s %T %s %s: %v", verb, object, object.GetName(), object.GetUID(), err)
	return cmp.Or(disturb("after"), err)
}

func check(stored client.Object, uid *types.UID, version *string) error {
	switch {
	case stored == nil:
		return apierrors.NewNotFound(schema.GroupResource{}, "")
	case uid != nil && *uid != stored.GetUID(), version != nil && *version != stored.GetResourceVersion():
		return apierrors.NewConflict(schema.GroupResource{}, stored.GetName(), errors.New("precondition failed"))
	}
	return nil
}

func (c simClient) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	return c.write("create", object, func(stored client.Object) error {
		if stored != nil {
			return apierrors.NewAlreadyExists(schema.GroupResource{}, object.GetName())
		}
		c.world.identify(object)
		created := object.DeepCopyObject().(client.Object)
		c.world.put(created)
		copyInto(object, created)
		return nil
	})
}

func (c simClient) Delete(_ context.Context, object client.Object, opts ...client.DeleteOption) error {
	unchanged := (&client.DeleteOptions{}).ApplyOptions(opts).Preconditions
	return c.write("delete", object, func(stored client.Object) error {
		if err := check(stored, unchanged.UID, unchanged.ResourceVersion); err != nil {
			return err
		}
		if pod, ok := stored.(*corev1.Pod); ok {
			c.world.checkDeletion(pod)
		}
		c.world.remove(stored)
		return nil
	})
}

// Patch serves a claim. The whole Pod can stand in for the patch, once its version has been checked.
func (c simClient) Patch(_ context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	var sent metav1.PartialObjectMetadata
	if data, err := patch.Data(object); err != nil || json.Unmarshal(data, &sent) != nil {
		return errors.New("the patch is not JSON")
	}
	return c.write("claim", object, func(stored client.Object) error {
		version := &sent.ResourceVersion
		if *version == "" {
			version = nil
		}
		if err := check(stored, nil, version); err != nil {
			return err
		}
		c.world.require(indexByExecution(stored) == nil || reflect.DeepEqual(stored.GetOwnerReferences(), object.GetOwnerReferences()), "Pod %s was claimed twice", stored.GetName())
		claimed := object.DeepCopyObject().(client.Object)
		c.world.put(claimed)
		copyInto(object, claimed)
		return nil
	})
}

func (c simClient) Status() client.SubResourceWriter { return simStatus{simClient: c} }

type simStatus struct {
	client.SubResourceWriter
	simClient simClient
}

func (s simStatus) Update(_ context.Context, object client.Object, _ ...client.SubResourceUpdateOption) error {
	if tool, ok := object.(*v1alpha1.Tool); ok {
		return s.simClient.write("status", tool, func(stored client.Object) error {
			err := check(stored, &tool.UID, &tool.ResourceVersion)
			if err == nil {
				s.simClient.world.put(tool.DeepCopy())
			}
			return err
		})
	}
	w, execution := s.simClient.world, object.(*v1alpha1.ToolExecution)
	return s.simClient.write(fmt.Sprint("status ", execution.Status.Reason), object, func(stored client.Object) error {
		if err := check(stored, &execution.UID, &execution.ResourceVersion); err != nil {
			return err
		}
		updated := stored.(*v1alpha1.ToolExecution).DeepCopy()
		updated.Status = *execution.Status.DeepCopy()
		if !w.dropCommits || updated.Status.Phase != v1alpha1.PhaseRunning {
			w.put(updated)
		}
		copyInto(object, updated)
		return nil
	})
}
