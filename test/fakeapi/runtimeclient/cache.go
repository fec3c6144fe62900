package runtimeclient

import (
	"cmp"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/toolcell/toolcell/test/fakeapi"
)

// Cache is a Source that shows only what a test has put in it, and so lags as far as the test likes.
type Cache struct {
	mu     sync.Mutex
	byKind map[string]map[fakeapi.Key]fakeapi.Object
}

// Put stores an object, or removes it if that is nil. It returns the one that was there, if any.
func (c *Cache) Put(key fakeapi.Key, object fakeapi.Object) (before fakeapi.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byKind == nil {
		c.byKind = map[string]map[fakeapi.Key]fakeapi.Object{}
	}
	if c.byKind[key.Kind] == nil {
		c.byKind[key.Kind] = map[fakeapi.Key]fakeapi.Object{}
	}
	before = c.byKind[key.Kind][key]
	if c.byKind[key.Kind][key] = object; object == nil {
		delete(c.byKind[key.Kind], key)
	}
	return before
}

func (c *Cache) Get(key fakeapi.Key) (fakeapi.Object, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if object := c.byKind[key.Kind][key]; object != nil {
		return object, nil
	}
	return nil, apierrors.NewNotFound(schema.GroupResource{Resource: key.Kind}, key.Name)
}

func (c *Cache) List(kind, namespace string) (found []fakeapi.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, object := range c.byKind[kind] {
		if namespace == "" || key.Namespace == namespace {
			found = append(found, object)
		}
	}
	slices.SortFunc(found, func(a, b fakeapi.Object) int { return cmp.Compare(a.GetUID(), b.GetUID()) })
	return found
}
