package client_test

import (
	"net/http"
	"sync"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/fakeapi"
)

// exchange is one request of a script, whose store holds at most one execution.
type exchange struct {
	*fakeapi.Exchange
	t *testing.T
}

// step is the next request that the server expects, and what happens on it.
type step struct {
	verb    fakeapi.Verb
	actions []func(exchange)
}

func on(verb fakeapi.Verb, actions ...func(exchange)) step { return step{verb, actions} }

// scripted returns a client whose requests must be exactly these steps.
func scripted(t *testing.T, steps ...step) *client.Client {
	t.Helper()
	var lock sync.Mutex
	var created string
	take := func(x *fakeapi.Exchange) (next step) {
		lock.Lock()
		defer lock.Unlock()
		if len(steps) == 0 || steps[0].verb != x.Verb {
			t.Errorf("unexpected %s of %v, with %d steps left", x.Verb, x.Key, len(steps))
			x.WriteHeader(http.StatusBadRequest)
			return step{}
		}
		if x.Verb == fakeapi.VerbCreate {
			if created != "" && x.Key.Name != created {
				t.Errorf("after %q, a create of %q", created, x.Key.Name)
			}
			created = x.Key.Name
		}
		next, steps = steps[0], steps[1:]
		return next
	}
	// Registered before the server's own, so that it runs once the server has closed.
	t.Cleanup(func() {
		if len(steps) > 0 {
			t.Errorf("the client never sent its %s", steps[0].verb)
		}
	})
	server := fakeapi.Serve(t, fakeapi.NewStore(), func(x *fakeapi.Exchange) {
		for _, action := range take(x).actions {
			action(exchange{x, t})
		}
	})
	c, err := client.New(&rest.Config{Host: server.URL}, "agents")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func (x exchange) check(_ fakeapi.Object, err error) {
	if err != nil {
		x.t.Error(err)
	}
}

// succeeded is an execution under the request's name, with nothing else of the one that was sent.
func (x exchange) succeeded() *v1alpha1.ToolExecution {
	var e v1alpha1.ToolExecution
	e.Namespace, e.Name, e.Status.Phase = x.Key.Namespace, x.Key.Name, v1alpha1.PhaseSucceeded
	return &e
}

func answer(x exchange) { x.Answer() }

func carryOut(x exchange) { x.check(x.CarryOut()) }

func hangUp(x exchange) { x.HangUp() }

func finish(x exchange) { x.check(x.Store.UpdateStatus(x.succeeded())) }

func remove(x exchange) { x.check(nil, x.Store.Delete(x.Key, "", "")) }

func createNamesake(x exchange) { x.check(x.Store.Create(x.succeeded())) }

func refuse(err error) func(exchange) { return func(x exchange) { x.Refuse(err) } }
