package fakeapi

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Object is any object of the API.
type Object interface {
	metav1.Object
	runtime.Object
}

// Key identifies an object.
type Key struct{ Kind, Namespace, Name string }

// KeyOf takes the kind from the object's Go type.
func KeyOf(object Object) Key {
	return Key{reflect.TypeOf(object).Elem().Name(), object.GetNamespace(), object.GetName()}
}

// Change is one write. Before is nil for a creation, and After for a deletion.
type Change struct {
	Key           Key
	Before, After Object
}

// Store is safe for concurrent use. It copies what it is given. What it returns is shared, and must not be modified.
type Store struct {
	// Files are the large files that Serve serves beside the objects.
	Files *Files
	// Access is who Serve takes its clients for.
	Access Access

	mu      sync.Mutex
	objects map[Key]Object
	// history holds every change. The version of an object is the position of its last change, counted from 1.
	history []Change
	changed chan struct{}
}

// NewStore returns an empty store.
func NewStore() *Store {
	return &Store{Files: &Files{objects: map[string]*storedFile{}}, objects: map[Key]Object{}, changed: make(chan struct{})}
}

// Get returns an object, or a NotFound error.
func (s *Store) Get(key Key) (Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.find(key, "", "")
}

// List returns the objects of a kind in a namespace, or in all for "", in the order of their creation.
func (s *Store) List(kind, namespace string) (found []Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, object := range s.objects {
		if key.Kind == kind && (namespace == "" || key.Namespace == namespace) {
			found = append(found, object)
		}
	}
	slices.SortFunc(found, func(a, b Object) int { return cmp.Compare(a.GetUID(), b.GetUID()) })
	return found
}

// Create stores an object with a UID, a creation time and, if it has only a generateName, a name.
func (s *Store) Create(object Object) (Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	object, serial := object.DeepCopyObject().(Object), fmt.Sprintf("%06d", len(s.history)+1)
	object.SetName(cmp.Or(object.GetName(), object.GetGenerateName()+serial))
	key := KeyOf(object)
	if s.objects[key] != nil {
		return nil, apierrors.NewAlreadyExists(schema.GroupResource{Resource: key.Kind}, key.Name)
	}
	object.SetUID(types.UID("uid-" + serial))
	object.SetCreationTimestamp(metav1.Now().Rfc3339Copy())
	s.record(Change{Key: key, After: object})
	return object, nil
}

// Update replaces an object whole. Its UID and version, where they are set, must be those of the stored one.
func (s *Store) Update(object Object) (Object, error) {
	return s.replace(object, func(Object) Object { return object.DeepCopyObject().(Object) })
}

// UpdateStatus is Update for the status alone.
func (s *Store) UpdateStatus(object Object) (Object, error) {
	return s.replace(object, func(stored Object) Object {
		status := func(o runtime.Object) reflect.Value { return reflect.ValueOf(o).Elem().FieldByName("Status") }
		updated := stored.DeepCopyObject()
		status(updated).Set(status(object.DeepCopyObject()))
		return updated.(Object)
	})
}

func (s *Store) replace(sent Object, build func(stored Object) Object) (Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := KeyOf(sent)
	stored, err := s.find(key, sent.GetUID(), sent.GetResourceVersion())
	if err != nil {
		return nil, err
	}
	updated := build(stored)
	updated.SetUID(stored.GetUID())
	updated.SetCreationTimestamp(stored.GetCreationTimestamp())
	s.record(Change{Key: key, Before: stored, After: updated})
	return updated, nil
}

// Delete removes an object at once. The UID and the version, where they are set, must be those of the stored one.
func (s *Store) Delete(key Key, uid types.UID, version string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	stored, err := s.find(key, uid, version)
	if err == nil {
		s.record(Change{Key: key, Before: stored})
	}
	return err
}

// Changes returns the changes after a version, and a channel that is closed at the next.
func (s *Store) Changes(after int) ([]Change, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.history[after:]), s.changed
}

// Version is that of the latest change.
func (s *Store) Version() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.history)
}

func (s *Store) find(key Key, uid types.UID, version string) (Object, error) {
	stored, resource := s.objects[key], schema.GroupResource{Resource: key.Kind}
	switch {
	case stored == nil:
		return nil, apierrors.NewNotFound(resource, key.Name)
	case uid != "" && uid != stored.GetUID(), version != "" && version != stored.GetResourceVersion():
		return nil, apierrors.NewConflict(resource, key.Name, errors.New("the object has been modified"))
	}
	return stored, nil
}

func (s *Store) record(change Change) {
	s.history = append(s.history, change)
	if change.After == nil {
		delete(s.objects, change.Key)
	} else {
		change.After.SetResourceVersion(strconv.Itoa(len(s.history)))
		s.objects[change.Key] = change.After
	}
	close(s.changed)
	s.changed = make(chan struct{})
}
