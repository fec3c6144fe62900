// Package runtimeclient is controller-runtime's client for a fakeapi.Store. That library's own fake has no cache that
// lags and no way to hold a request, and is too slow for thousands of simulated schedules.
package runtimeclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/test/fakeapi"
)

// Source is what a client reads: a Store, or a Cache.
type Source interface {
	Get(fakeapi.Key) (fakeapi.Object, error)
	List(kind, namespace string) []fakeapi.Object
}

// Request describes a request to the store.
type Request struct {
	// Verb is get, list, create, update, status, patch or delete.
	Verb string
	fakeapi.Key
	// Object is what a write sends. A hook may change it, as admission does.
	Object client.Object
}

func (r Request) String() string {
	return fmt.Sprintf("%s %s %s/%s", r.Verb, r.Kind, r.Namespace, r.Name)
}

// Client has the methods that the manager uses. Any other panics.
type Client struct {
	client.Client
	Store *fakeapi.Store
	// Cache, if set, serves the reads, and Indexes its lists by field.
	Cache   Source
	Indexes map[string]client.IndexerFunc
	// Hook, if set, is given each request to the store, and calls serve to have it served.
	Hook func(ctx context.Context, request Request, serve func() error) error
}

func (c Client) send(ctx context.Context, request Request, serve func() error) error {
	if c.Hook == nil {
		return serve()
	}
	return c.Hook(ctx, request, serve)
}

func (c Client) read(ctx context.Context, request Request, from func(Source) error) error {
	if c.Cache != nil {
		return from(c.Cache)
	}
	return c.send(ctx, request, func() error { return from(c.Store) })
}

// write puts the store's answer in the object, unless the hook then fails the request.
func (c Client) write(ctx context.Context, verb string, object client.Object, apply func(fakeapi.Object) (fakeapi.Object, error)) error {
	var stored fakeapi.Object
	sent := object.DeepCopyObject().(client.Object)
	err := c.send(ctx, Request{verb, fakeapi.KeyOf(object), sent}, func() (err error) {
		stored, err = apply(sent)
		return err
	})
	if err == nil && stored != nil {
		copyInto(object, stored)
	}
	return err
}

func copyInto(into client.Object, from fakeapi.Object) {
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(from.DeepCopyObject()).Elem())
}

func (c Client) Get(ctx context.Context, name client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	key := fakeapi.Key{Kind: fakeapi.KeyOf(into).Kind, Namespace: name.Namespace, Name: name.Name}
	return c.read(ctx, Request{Verb: "get", Key: key}, func(source Source) error {
		object, err := source.Get(key)
		if err == nil {
			copyInto(into, object)
		}
		return err
	})
}

func (c Client) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	options := (&client.ListOptions{}).ApplyOptions(opts)
	key := fakeapi.Key{Kind: strings.TrimSuffix(reflect.TypeOf(into).Elem().Name(), "List"), Namespace: options.Namespace}
	return c.read(ctx, Request{Verb: "list", Key: key}, func(source Source) error {
		var items []runtime.Object
		for _, object := range source.List(key.Kind, key.Namespace) {
			if c.selects(options, object) {
				items = append(items, object.DeepCopyObject())
			}
		}
		return meta.SetList(into, items)
	})
}

func (c Client) selects(options *client.ListOptions, object fakeapi.Object) bool {
	if options.FieldSelector != nil {
		field := options.FieldSelector.Requirements()[0]
		if !slices.Contains(c.Indexes[field.Field](object), field.Value) {
			return false
		}
	}
	return options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(object.GetLabels()))
}

func (c Client) Create(ctx context.Context, object client.Object, _ ...client.CreateOption) error {
	return c.write(ctx, "create", object, c.Store.Create)
}

func (c Client) Update(ctx context.Context, object client.Object, _ ...client.UpdateOption) error {
	return c.write(ctx, "update", object, c.Store.Update)
}

// Patch takes the changed object for the patch. One without an optimistic lock may therefore change only annotations.
func (c Client) Patch(ctx context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	var sent metav1.PartialObjectMetadata
	data, err := patch.Data(object)
	if err := errors.Join(err, json.Unmarshal(data, &sent)); err != nil {
		return err
	}
	return c.write(ctx, "patch", object, func(changed fakeapi.Object) (fakeapi.Object, error) {
		if sent.ResourceVersion != "" {
			return c.Store.Update(changed)
		}
		stored, err := c.Store.Get(fakeapi.KeyOf(changed))
		if err != nil {
			return nil, err
		}
		annotated := stored.DeepCopyObject().(fakeapi.Object)
		annotated.SetAnnotations(labels.Merge(stored.GetAnnotations(), sent.Annotations))
		return c.Store.Update(annotated)
	})
}

func (c Client) Delete(ctx context.Context, object client.Object, opts ...client.DeleteOption) error {
	unchanged := ptr.Deref((&client.DeleteOptions{}).ApplyOptions(opts).Preconditions, metav1.Preconditions{})
	return c.write(ctx, "delete", object, func(fakeapi.Object) (fakeapi.Object, error) {
		return nil, c.Store.Delete(fakeapi.KeyOf(object), ptr.Deref(unchanged.UID, ""), ptr.Deref(unchanged.ResourceVersion, ""))
	})
}

func (c Client) Status() client.SubResourceWriter { return statusWriter{client: c} }

type statusWriter struct {
	client.SubResourceWriter
	client Client
}

func (s statusWriter) Update(ctx context.Context, object client.Object, _ ...client.SubResourceUpdateOption) error {
	return s.client.write(ctx, "status", object, s.client.Store.UpdateStatus)
}
