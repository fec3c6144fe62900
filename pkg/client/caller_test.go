package client_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/fakeapi"
)

// clientAs returns a client of a namespace with the Tools python and sql, where a session is ready at once.
func clientAs(t *testing.T, user fakeapi.User) (*client.Client, *fakeapi.Store) {
	t.Helper()
	store := fakeapi.NewStore()
	store.Access.SetUser(user)
	for _, name := range []string{"python", "sql"} {
		if _, err := store.Create(&v1alpha1.Tool{ObjectMeta: metav1.ObjectMeta{Namespace: "agents", Name: name}}); err != nil {
			t.Fatal(err)
		}
	}
	server := fakeapi.Serve(t, store, func(x *fakeapi.Exchange) {
		if session, ok := x.Object.(*v1alpha1.ToolSession); ok {
			session.Status.Phase = v1alpha1.SessionReady
		}
		x.Answer()
	})
	c, err := client.New(&rest.Config{Host: server.URL}, "agents")
	if err != nil {
		t.Fatal(err)
	}
	return c, store
}

func wantCallAs(t *testing.T, c *client.Client, caller string) {
	t.Helper()
	started, err := c.Start(t.Context(), client.Call{Tool: "python"})
	if err != nil {
		t.Error(err)
	} else if got := started.Annotations[v1alpha1.CallerAnnotation]; got != caller {
		t.Errorf("the call names %q, want %q", got, caller)
	}
}

func TestCallsAndSessionsShareOneQuestionForTheCaller(t *testing.T) {
	c, store := clientAs(t, fakeapi.User{Name: "ann"})
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() { wantCallAs(t, c, "ann") })
	}
	calls.Wait()
	if _, err := c.OpenSession(t.Context(), client.SessionOptions{Tool: "python"}); err != nil {
		t.Fatal(err)
	}
	if got := store.List("ToolSession", "agents")[0].GetAnnotations()[v1alpha1.CallerAnnotation]; got != "ann" || store.Access.Reviews() != 1 {
		t.Errorf("the session names %q, after %d reviews", got, store.Access.Reviews())
	}
}

func TestATokenThatChangesIdentityIsFollowed(t *testing.T) {
	c, store := clientAs(t, fakeapi.User{Name: "ann"})
	wantCallAs(t, c, "ann")
	store.Access.SetUser(fakeapi.User{Name: "bob"})
	wantCallAs(t, c, "bob")
	if made := store.List("ToolExecution", "agents"); len(made) != 2 {
		t.Errorf("two calls made %d executions", len(made))
	}
}

func TestCallsGoOnWhenTheServerDoesNotTellTheCaller(t *testing.T) {
	for status, questions := range map[int]int{
		http.StatusNotFound: 1, http.StatusForbidden: 1, http.StatusOK: 1, http.StatusInternalServerError: 2, http.StatusUnauthorized: 2,
	} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			c, store := clientAs(t, fakeapi.User{Name: "ann", ReviewStatus: status})
			wantCallAs(t, c, "")
			wantCallAs(t, c, "")
			if got := store.Access.Reviews(); got != questions {
				t.Errorf("it asked %d times, want %d", got, questions)
			}
			store.Access.SetUser(fakeapi.User{Name: "ann", ReviewStatus: status, AsksForUse: true, Uses: []string{""}})
			wantCallAs(t, c, "ann")
		})
	}
}

func TestAProgramsOwnCallerAnnotationIsNotReplaced(t *testing.T) {
	c, _ := clientAs(t, fakeapi.User{Name: "ann"})
	if _, err := c.Start(t.Context(), client.Call{Tool: "python", Annotations: map[string]string{v1alpha1.CallerAnnotation: "bob"}}); !apierrors.IsForbidden(err) {
		t.Errorf("got %v, want admission's refusal", err)
	}
}

func TestAToolThatMayNotBeUsedIsRefusedInPlainWords(t *testing.T) {
	c, _ := clientAs(t, fakeapi.User{Name: "ann", AsksForUse: true, Uses: []string{"python"}})
	wantCallAs(t, c, "ann")
	_, ofCall := c.Start(t.Context(), client.Call{Tool: "sql"})
	_, ofSession := c.OpenSession(t.Context(), client.SessionOptions{Tool: "sql"})
	for _, err := range []error{ofCall, ofSession} {
		if !errors.Is(err, client.ErrUseDenied) || !apierrors.IsForbidden(err) || !strings.HasPrefix(err.Error(), `ann may not use Tool "sql"`) {
			t.Errorf("got %v", err)
		}
	}
}

func TestToolsListsWhatMayBeUsed(t *testing.T) {
	all := []string{"python", "sql"}
	for name, c := range map[string]struct {
		user fakeapi.User
		want []string
	}{
		"a caller with one Tool":        {fakeapi.User{AsksForUse: true, Uses: []string{"sql"}}, []string{"sql"}},
		"a caller with none":            {fakeapi.User{AsksForUse: true}, nil},
		"an agent":                      {fakeapi.User{AsksForUse: true, Uses: []string{""}}, all},
		"a namespace that does not ask": {fakeapi.User{Uses: []string{"sql"}}, all},
		"a server that does not tell":   {fakeapi.User{AsksForUse: true, ReviewStatus: http.StatusInternalServerError}, all},
	} {
		t.Run(name, func(t *testing.T) {
			cell, store := clientAs(t, c.user)
			tools, err := cell.Tools(t.Context())
			var got []string
			for _, tool := range tools {
				got = append(got, tool.Name)
			}
			if err != nil || !slices.Equal(got, c.want) || len(store.List("ToolExecution", "agents")) > 0 {
				t.Errorf("got %q (%v), want %q and no execution", got, err, c.want)
			}
		})
	}
}
