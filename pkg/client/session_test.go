package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/fakesessions"
)

func clientOf(t *testing.T, m *fakesessions.Manager) *client.Client {
	t.Helper()
	c, err := client.New(&rest.Config{Host: m.Serve(t).URL}, fakesessions.Namespace)
	must(t, err)
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, c *client.Client, name string) *client.Session {
	t.Helper()
	session, err := c.OpenSession(t.Context(), client.SessionOptions{Tool: "python", Name: name})
	must(t, err)
	return session
}

func expectEnded(t *testing.T, err error, reason v1alpha1.Reason) {
	t.Helper()
	if ended, ok := errors.AsType[*client.SessionEndedError](err); !ok || ended.Reason != reason {
		t.Errorf("got %v, want a session that ended as %s", err, reason)
	}
}

func asJSON(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

func TestOptionsBecomeTheSession(t *testing.T) {
	m := &fakesessions.Manager{}
	_, err := clientOf(t, m).OpenSession(t.Context(), client.SessionOptions{
		Tool: "python", Keep: v1alpha1.KeepNothing, Env: map[string]string{"A": "b"}, Idle: 1500 * time.Millisecond, Lifetime: time.Minute, ExpireAtOnce: true,
	})
	must(t, err)
	const want = `{"toolRef":{"name":"python"},"keep":"Nothing","env":[{"name":"A","value":"b"}],"idleSeconds":2,"lifetimeSeconds":60,"ttlSecondsAfterFinished":0}`
	if got := asJSON(m.Sessions()[0].Spec); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestACallInASessionNamesItsUIDAndAsksNothingElse(t *testing.T) {
	var mu sync.Mutex
	var requests []string
	m := &fakesessions.Manager{Intercept: func(x *fakeapi.Exchange) bool {
		mu.Lock()
		defer mu.Unlock()
		requests = append(requests, string(x.Verb)+" "+x.Key.Kind)
		return false
	}}
	session := open(t, clientOf(t, m), "chat")
	result, err := session.Run(t.Context(), client.Call{Command: []string{"make"}, Args: []string{"test"}, WorkingDir: "repo"})
	must(t, err)
	want := `{"toolRef":{"name":"python"},"sessionRef":{"name":"chat","uid":"` + string(m.Session("chat").UID) + `"},"call":{"command":["make"],"workingDir":"repo","args":["test"]}}`
	if got := asJSON(result.Spec); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	result, err = session.Exec(t.Context(), "ls", "-l")
	must(t, err)
	if got := result.Spec.Call.Command; !slices.Equal(got, []string{"ls", "-l"}) {
		t.Errorf("the command is %q", got)
	}
	mu.Lock()
	defer mu.Unlock()
	if want := []string{"create ToolSession", "watch ToolSession", "create ToolExecution", "create ToolExecution"}; !slices.Equal(requests, want) {
		t.Errorf("the requests were %q, want %q", requests, want)
	}
}

func TestASessionThatDoesNotOpen(t *testing.T) {
	t.Run("its end is a typed error", func(t *testing.T) {
		c := clientOf(t, &fakesessions.Manager{Refuse: func(*v1alpha1.ToolSession) v1alpha1.Reason { return v1alpha1.ReasonToolNotFound }})
		_, err := c.OpenSession(t.Context(), client.SessionOptions{Tool: "python"})
		expectEnded(t, err, v1alpha1.ReasonToolNotFound)
	})
	t.Run("it is closed if the context ends", func(t *testing.T) {
		m := &fakesessions.Manager{MaxSessions: 1}
		c := clientOf(t, m)
		open(t, c, "first")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := c.OpenSession(ctx, client.SessionOptions{Tool: "python", Name: "second", Waiting: func(*v1alpha1.ToolSession) { cancel() }})
		if !errors.Is(err, context.Canceled) || !m.Session("second").Spec.Close {
			t.Errorf("got %v and %s", err, asJSON(m.Session("second")))
		}
	})
	t.Run("it is closed if no manager takes it up", func(t *testing.T) {
		c := scripted(t, accepted, dropped, unchanged, on(fakeapi.VerbPatch, answer))
		c.ManagerTimeout = 0
		if _, err := c.OpenSession(t.Context(), client.SessionOptions{Tool: "python"}); !errors.Is(err, client.ErrNoManager) || !strings.Contains(err.Error(), "took the session up") {
			t.Errorf("got %v", err)
		}
	})
	t.Run("a lost answer makes one session, whose deletion is its end", func(t *testing.T) {
		_, err := scripted(t, answerLost, nameTaken, unchanged, on(fakeapi.VerbWatch, remove, answer)).OpenSession(t.Context(), client.SessionOptions{Tool: "python"})
		expectEnded(t, err, v1alpha1.ReasonSessionNotFound)
	})
	t.Run("an older installation is named", func(t *testing.T) {
		_, err := scripted(t, on(fakeapi.VerbCreate, func(x exchange) { http.NotFound(x, nil) })).OpenSession(t.Context(), client.SessionOptions{Tool: "python"})
		if !errors.Is(err, client.ErrNotInstalled) || !strings.Contains(err.Error(), "upgrade") {
			t.Errorf("got %v", err)
		}
	})
}

func TestASessionIsReopenedExtendedAndClosed(t *testing.T) {
	m := &fakesessions.Manager{}
	c := clientOf(t, m)
	open(t, c, "chat")
	session, err := c.Session(t.Context(), "chat")
	must(t, err)
	must(t, session.SetLifetime(t.Context(), 2*time.Hour))
	listed, err := c.Sessions(t.Context())
	if err != nil || len(listed) != 1 || *listed[0].Spec.LifetimeSeconds != 7200 || session.Tool() != "python" {
		t.Fatalf("got %s, %v", asJSON(listed), err)
	}

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	must(t, session.Close(ended))
	must(t, session.Close(t.Context()))
	_, err = c.Session(t.Context(), "chat")
	expectEnded(t, err, v1alpha1.ReasonClosed)
	expectEnded(t, session.SetLifetime(t.Context(), time.Hour), v1alpha1.ReasonClosed)
}

func TestALaterSessionOfTheSameNameIsLeftAlone(t *testing.T) {
	m := &fakesessions.Manager{}
	c := clientOf(t, m)
	old := open(t, c, "chat")
	must(t, m.Store.Delete(fakeapi.KeyOf(m.Session("chat")), "", ""))
	must(t, old.Close(t.Context()))
	open(t, c, "chat")

	must(t, old.Close(t.Context()))
	expectEnded(t, old.SetLifetime(t.Context(), time.Second), v1alpha1.ReasonSessionNotFound)
	result, err := old.Run(t.Context(), client.Call{Script: "1"})
	must(t, err)
	if spec := m.Session("chat").Spec; spec.Close || spec.LifetimeSeconds != nil || result.Status.Reason != v1alpha1.ReasonSessionNotFound {
		t.Errorf("the namesake is %s, and the call ended as %s", asJSON(spec), result.Status.Reason)
	}
}

func TestBadSessionsAndTheirCallsAreNotSent(t *testing.T) {
	m := &fakesessions.Manager{}
	c := clientOf(t, m)
	session := open(t, c, "chat")
	opening := func(options client.SessionOptions) error {
		_, err := c.OpenSession(t.Context(), options)
		return err
	}
	failure := func(_ *client.Result, err error) error { return err }
	for says, err := range map[string]error{
		"needs a Tool":              opening(client.SessionOptions{}),
		"Everything or Nothing":     opening(client.SessionOptions{Tool: "python", Keep: "Files"}),
		"timeouts must be positive": opening(client.SessionOptions{Tool: "python", Idle: -1}),
		"ExpireAtOnce":              opening(client.SessionOptions{Tool: "python", TTL: -1, ExpireAtOnce: true}),
		"variable A must be UTF-8":  opening(client.SessionOptions{Tool: "python", Env: map[string]string{"A": "\xff"}}),
		"lifetime must be positive": session.SetLifetime(t.Context(), 0),
		"is of Tool python":         failure(session.Run(t.Context(), client.Call{Tool: "other"})),
		"has no Sandbox":            failure(session.Start(t.Context(), client.Call{Sandbox: &v1alpha1.Sandbox{}})),
		"Command or Script":         failure(session.Run(t.Context(), client.Call{Command: []string{"ls"}, Script: "1"})),
		"begin with a program":      failure(session.Exec(t.Context(), "")),
		"command must be UTF-8":     failure(session.Exec(t.Context(), "echo", "\xff")),
		"only a call in a session":  failure(c.Run(t.Context(), client.Call{Tool: "python", WorkingDir: "repo"})),
	} {
		if !errors.Is(err, client.ErrInvalidCall) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
	if len(m.Sessions()) != 1 || len(m.Executions()) != 0 {
		t.Errorf("sent %s and %s", asJSON(m.Sessions()), asJSON(m.Executions()))
	}
}
