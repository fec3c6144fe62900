package client_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// exchange is one request to a scripted API server, which holds one execution.
type exchange struct {
	http.ResponseWriter
	body   []byte
	stored *v1alpha1.ToolExecution
}

// step is the next request that the server expects, and its answer.
type step struct {
	verb   string
	answer func(exchange)
}

// scripted returns a client whose requests must be exactly these steps.
func scripted(t *testing.T, steps ...step) *client.Client {
	t.Helper()
	var lock sync.Mutex
	var stored v1alpha1.ToolExecution
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lock.Lock()
		defer lock.Unlock()
		verb := r.Method
		if r.URL.Query().Has("watch") {
			verb = "WATCH"
		}
		if len(steps) == 0 || steps[0].verb != verb {
			t.Errorf("unexpected %s %s, with %d steps left", verb, r.URL, len(steps))
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		next := steps[0]
		steps = steps[1:]
		body, _ := io.ReadAll(r.Body)
		if verb == http.MethodPost {
			var sent v1alpha1.ToolExecution
			if err := json.Unmarshal(body, &sent); err != nil || (stored.Name != "" && sent.Name != stored.Name) {
				t.Errorf("after %q, a create of %q: %v", stored.Name, sent.Name, err)
			}
			if stored.Name == "" {
				stored = sent
				stored.UID, stored.ResourceVersion = "first", "1"
			}
		}
		w.Header().Set("Content-Type", "application/json")
		next.answer(exchange{w, body, &stored})
	}))
	t.Cleanup(func() {
		if server.Close(); len(steps) > 0 {
			t.Errorf("the client never sent %s", steps[0].verb)
		}
	})
	c, err := client.New(&rest.Config{Host: server.URL}, "agents")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func (x exchange) send(value any) { _ = json.NewEncoder(x).Encode(value) }

func asStored(x exchange) { x.send(x.stored) }

func hangUp(exchange) { panic(http.ErrAbortHandler) }

func asFinished(x exchange) {
	x.stored.ResourceVersion, x.stored.Status.Phase = "2", v1alpha1.PhaseSucceeded
	asStored(x)
}

func asNamesake(x exchange) {
	x.stored.UID, x.stored.Annotations = "second", nil
	asFinished(x)
}

func statusOf(err *apierrors.StatusError) metav1.Status {
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	return status
}

func refuse(err *apierrors.StatusError) func(exchange) {
	return func(x exchange) {
		x.WriteHeader(int(err.Status().Code))
		x.send(statusOf(err))
	}
}

func watchEvent(kind string, object func(exchange)) step {
	return step{"WATCH", func(x exchange) {
		recorder := httptest.NewRecorder()
		object(exchange{recorder, nil, x.stored})
		x.send(map[string]any{"type": kind, "object": json.RawMessage(strings.TrimSpace(recorder.Body.String()))})
	}}
}
