package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/fakeapi"
)

type status = v1alpha1.ToolExecutionStatus

// server is an API server whose one execution, named call, goes through the given states, and ends Cancelled if it
// is patched.
type server struct {
	t       *testing.T
	url     string
	store   *fakeapi.Store
	states  []status
	created chan v1alpha1.ToolExecution
	// advance lets the first watch play the states, unless a patch has come before it.
	advance sync.Once
}

func serve(t *testing.T, states ...status) *server {
	return serveUntil(t, status{Phase: v1alpha1.PhaseFailed, Reason: v1alpha1.ReasonCancelled, Stdout: "first\nlast\n"}, states...)
}

// serveUntil is serve, with another state after the patch.
func serveUntil(t *testing.T, afterPatch status, states ...status) *server {
	s := &server{t: t, store: fakeapi.NewStore(), states: states, created: make(chan v1alpha1.ToolExecution, 1)}
	s.url = fakeapi.Serve(t, s.store, func(x *fakeapi.Exchange) {
		switch x.Verb {
		case fakeapi.VerbCreate:
			e := x.Object.(*v1alpha1.ToolExecution)
			s.created <- *e
			e.Name, e.Status = "call", states[0]
		case fakeapi.VerbWatch:
			s.advance.Do(func() { s.write(states...) })
		case fakeapi.VerbPatch:
			s.advance.Do(func() {})
			defer s.write(afterPatch)
		}
		x.Answer()
	}).URL
	return s
}

func callIn(state status) *v1alpha1.ToolExecution {
	return &v1alpha1.ToolExecution{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "call"}, Status: state}
}

// alreadyCalled creates the execution, for a command that only reads it.
func (s *server) alreadyCalled() *server {
	_, err := s.store.Create(callIn(s.states[0]))
	must(s.t, err)
	return s
}

func (s *server) write(states ...status) {
	for _, state := range states {
		if _, err := s.store.UpdateStatus(callIn(state)); err != nil {
			s.t.Error(err)
		}
	}
}

func (s *server) wasCancelled() bool {
	stored, err := s.store.Get(fakeapi.KeyOf(callIn(status{})))
	must(s.t, err)
	return stored.(*v1alpha1.ToolExecution).Spec.Cancel
}

type ending struct {
	code           int
	stdout, stderr string
}

// plugin runs the plugin against a server, with an empty kubeconfig in place of the user's.
func plugin(ctx context.Context, t *testing.T, url string, env Environment, args ...string) ending {
	t.Helper()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(kubeconfig, nil, 0o600))
	var stdout, stderr strings.Builder
	if env.Err = &stderr; env.Out == nil {
		env.Out = &stdout
	}
	code := Main(ctx, append([]string{"--kubeconfig", kubeconfig, "--server", url}, args...), env)
	return ending{code, stdout.String(), stderr.String()}
}

func (e ending) failsWith(t *testing.T, remedy string) {
	t.Helper()
	if e.code != exitFailure || strings.Count(e.stderr, "\n") != 1 || !strings.Contains(e.stderr, remedy) {
		t.Errorf("got %#v, want 125 and one line with %q", e, remedy)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
