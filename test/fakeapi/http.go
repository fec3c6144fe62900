package fakeapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// Verb is what a request asks for, under the name that RBAC gives it.
type Verb string

// The verbs that Serve knows. A patch is a JSON merge patch.
const (
	VerbCreate Verb = "create"
	VerbGet    Verb = "get"
	VerbList   Verb = "list"
	VerbWatch  Verb = "watch"
	VerbPatch  Verb = "patch"
	VerbDelete Verb = "delete"
)

// servedResources are the resources that Serve knows, each with an empty object of its kind.
var servedResources = map[string]Object{
	"tools": &v1alpha1.Tool{}, "toolexecutions": &v1alpha1.ToolExecution{}, "toolsessions": &v1alpha1.ToolSession{},
}

// Exchange is one request, and the ways to answer it.
type Exchange struct {
	http.ResponseWriter
	Store *Store
	Verb  Verb
	// Key has no name in a list, or in a watch of a whole namespace.
	Key  Key
	Body []byte
	// Object is what a create has sent. A hook may change it before it is stored.
	Object Object

	request *http.Request
	empty   Object
	labels  labels.Selector
}

// Serve serves a store's Tools, ToolExecutions, ToolSessions and Files on loopback until the test ends.
//
// Each request for an object goes to hook, which stands in for the manager and for faults. It calls Answer for what an API server
// would do, or answers in another way. If it does neither, the answer is empty, which to a watch is a dropped one.
// Hooks run concurrently. They see no review, no dry run, and no create that the store's Access refuses.
func Serve(t testing.TB, store *Store, hook func(*Exchange)) *httptest.Server {
	handler := func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, filesPath) {
			store.Files.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		x := &Exchange{ResponseWriter: w, Store: store, request: r}
		if r.URL.Path == identityPath || r.URL.Path == accessPath {
			store.Access.review(x)
			return
		}
		if err := x.read(); err != nil {
			t.Errorf("the fake API server cannot serve %s %s: %v", r.Method, r.URL, err)
			x.Refuse(apierrors.NewBadRequest(err.Error()))
			return
		}
		if x.Verb == VerbCreate {
			if err := store.Access.admit(x.Object); err != nil {
				x.Refuse(err)
				return
			}
		}
		if r.URL.Query().Has("dryRun") {
			x.send(x.withKind(x.Object))
			return
		}
		hook(x)
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(handler))
	// Close waits for the watches, so they end with the test.
	server.Config.BaseContext = func(net.Listener) context.Context { return t.Context() }
	server.Start()
	t.Cleanup(server.Close)
	return server
}

// read refuses what this server does not implement, so that no test passes on a request that was half understood.
func (x *Exchange) read() (err error) {
	r, query := x.request, x.request.URL.Query()
	path, inGroup := strings.CutPrefix(r.URL.Path, "/apis/"+v1alpha1.GroupVersion.String()+"/namespaces/")
	namespace, path, _ := strings.Cut(path, "/")
	resource, name, _ := strings.Cut(path, "/")
	if x.empty = servedResources[resource]; !inGroup || x.empty == nil || strings.Contains(name, "/") {
		return errors.New("it has no such resource")
	}
	x.Key = Key{KeyOf(x.empty).Kind, namespace, name}
	if x.labels, err = labels.Parse(query.Get("labelSelector")); err != nil {
		return err
	}
	if !x.labels.Empty() && query.Has("watch") {
		return errors.New("it selects by label only in a list")
	}
	if query.Has("dryRun") && r.Method != http.MethodPost {
		return errors.New("it has dry runs only of a create")
	}
	if selector := query.Get("fieldSelector"); selector != "" {
		var byName bool
		if x.Key.Name, byName = strings.CutPrefix(selector, "metadata.name="); !byName {
			return errors.New("it selects by no field but the name")
		}
	}
	if x.Body, err = io.ReadAll(r.Body); err != nil {
		return err
	}
	switch {
	case r.Method == http.MethodPost:
		x.Verb = VerbCreate
		if x.Object, err = x.decode(x.Body); err != nil {
			return err
		}
		x.Object.SetNamespace(namespace)
		x.Key = KeyOf(x.Object)
	case r.Method == http.MethodPatch && r.Header.Get("Content-Type") == "application/merge-patch+json":
		x.Verb = VerbPatch
	case r.Method == http.MethodDelete:
		x.Verb = VerbDelete
	case r.Method != http.MethodGet:
		return fmt.Errorf("it takes no %s of type %q", r.Method, r.Header.Get("Content-Type"))
	case query.Has("watch"):
		x.Verb = VerbWatch
	case name == "":
		x.Verb = VerbList
	default:
		x.Verb = VerbGet
	}
	return nil
}

func (x *Exchange) decode(data []byte) (Object, error) {
	object := x.empty.DeepCopyObject().(Object)
	return object, json.Unmarshal(data, object)
}

// Refuse answers with an error. One that is not of the API becomes an internal error.
func (x *Exchange) Refuse(err error) {
	status := statusOfError(err)
	x.WriteHeader(int(status.Code))
	x.send(status)
}

// HangUp breaks the connection, and does not return.
func (x *Exchange) HangUp() { panic(http.ErrAbortHandler) }

// send drops its error, since a client may leave at any time.
func (x *Exchange) send(value any) { _ = json.NewEncoder(x).Encode(value) }

// withKind returns a copy that names its kind, as every object on the wire does.
func (x *Exchange) withKind(object Object) runtime.Object {
	typed := object.DeepCopyObject()
	typed.GetObjectKind().SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(x.Key.Kind))
	return typed
}
