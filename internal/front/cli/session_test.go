package cli

import (
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/fakeapi/fakesessions"
)

// withSession returns a way to run the plugin against a manager that has one session, chat, of the Tool python.
func withSession(t *testing.T, m *fakesessions.Manager) func(args string) ending {
	t.Helper()
	m.Serve(t)
	run := func(args string) ending { return plugin(t.Context(), t, m.URL, Environment{}, strings.Fields(args)...) }
	if got := run("session open python --name chat --keep nothing --idle 1m -e A=b"); got != (ending{0, "chat\n", ""}) {
		t.Fatalf("got %#v", got)
	}
	return run
}

func expectJSON(t *testing.T, value any, want string) {
	t.Helper()
	if got, _ := json.Marshal(value); string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func (e ending) prints(t *testing.T, pattern string) {
	t.Helper()
	if e.code != 0 || !regexp.MustCompile(pattern).MatchString(e.stdout) {
		t.Errorf("got %#v, want %s", e, pattern)
	}
}

func TestASessionFromOpenToClose(t *testing.T) {
	t.Parallel()
	m := &fakesessions.Manager{}
	run := withSession(t, m)
	run("run --session chat -c 1").prints(t, "^1$")
	run("run python --session chat --name build --workdir repo --command -- make test").prints(t, "^$")
	expectJSON(t, m.Executions()[1].Spec.Call, `{"command":["make","test"],"workingDir":"repo"}`)
	run("describe build").prints(t, `Session: +chat\nCommand: +\["make" "test"\]\nDirectory: +repo\n`)
	run("session extend chat --lifetime 2h").prints(t, "2h0m0s")
	expectJSON(t, m.Session("chat").Spec, `{"toolRef":{"name":"python"},"keep":"Nothing","env":[{"name":"A","value":"b"}],"idleSeconds":60,"lifetimeSeconds":7200}`)
	run("session list").prints(t, `chat +python +Nothing +Ready +Ready +0 +\d+s +\d+m\n`)
	run("session list -o yaml").prints(t, "kind: ToolSessionList")
	run("session open python -o yaml").prints(t, `(?s)kind: ToolSession\n.*phase: Ready`)

	run("session close chat").prints(t, "^chat closed\n$")
	run("session close chat").prints(t, "^chat has already ended: Closed\n$")
	run("run --session chat -c 1").failsWith(t, "Closed; its state is gone; the call did not run")
}

func TestMistakesWithSessionsCreateNothing(t *testing.T) {
	t.Parallel()
	m := &fakesessions.Manager{}
	run := withSession(t, m)
	for args, remedy := range map[string]string{
		"run python --session= -c 1":              "--session is empty",
		"run other --session chat -c 1":           "its session is of Tool python",
		"run a b --session chat":                  "name one Tool",
		"run --session chat --command":            "after --",
		"run --session chat --command -c 1 -- ls": "[code command]",
		"run --session chat --image img -- ls":    "[image session]",
		"run --session chat --memory 1Gi":         "sets its own limits",
		"run python --workdir repo":               "need --session",
		"run python --command -- ls":              "need --session",
		"session open python --keep files":        "Everything or Nothing",
		"session open python --idle 0":            "--idle must be above zero",
		"session open python -e A":                "NAME=VALUE",
		"session open python --name chat":         "kubectl delete toolsession chat",
		"session extend chat":                     "lifetime",
		"session opne python":                     "unknown command",
		"mcp --session-lease 1s":                  "5s or more",
	} {
		run(args).failsWith(t, remedy)
	}
	if len(m.Executions()) != 0 || len(m.Sessions()) != 1 {
		t.Errorf("there are %d executions and %d sessions", len(m.Executions()), len(m.Sessions()))
	}
}

func TestASessionThatCannotBeHadIsNotLeftOpen(t *testing.T) {
	t.Parallel()
	refusing := (&fakesessions.Manager{Refuse: func(*v1alpha1.ToolSession) v1alpha1.Reason { return v1alpha1.ReasonToolNotFound }}).Serve(t)
	plugin(t.Context(), t, refusing.URL, Environment{}, "session", "open", "python").failsWith(t, "did not start: ToolNotFound")

	m, closed := (&fakesessions.Manager{}).Serve(t), writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })
	if plugin(t.Context(), t, m.URL, Environment{Out: closed}, "session", "open", "python").failsWith(t, "closed pipe"); !m.Sessions()[0].Spec.Close {
		t.Error("a session whose name was not printed is still open")
	}
}

func TestLostStateIsToldOnStderr(t *testing.T) {
	t.Parallel()
	restarted := completed("ok\n")
	restarted.Reason, restarted.KernelRestarted, restarted.Message = v1alpha1.ReasonCompleted, true, "the kernel had died"
	for told, state := range map[string]status{
		"state was lost: the kernel was restarted": restarted,
		"state was lost: the session has ended":    fakesessions.EndedWithSession(v1alpha1.ReasonOutOfMemory, metav1.ConditionTrue),
	} {
		run := withSession(t, &fakesessions.Manager{Run: func(*v1alpha1.ToolExecution) status { return state }})
		for _, args := range []string{"run --session chat --name call -c 1", "logs call"} {
			if got := run(args); !strings.Contains(got.stderr, told) || got.stdout != string(state.ExactStdout()) {
				t.Errorf("%s: got %#v, want %q on stderr", args, got, told)
			}
		}
	}
}

func TestSessionsAreListedAndCompleted(t *testing.T) {
	t.Parallel()
	m := &fakesessions.Manager{}
	run := withSession(t, m)
	run("session open python --name closed")
	run("session close closed")
	for name, sessions := range map[string]*v1alpha1.Sessions{"plain": nil, "python": {}} {
		_, err := m.Store.Create(&v1alpha1.Tool{ObjectMeta: metav1.ObjectMeta{Namespace: fakesessions.Namespace, Name: name}, Spec: v1alpha1.ToolSpec{Sessions: sessions}})
		must(t, err)
	}
	run("tools").prints(t, `SESSIONS.*\nplain .* false *\npython .* true *\n`)
	run("__complete session open p").prints(t, "^python\t?\n:")
	run("__complete session close c").prints(t, "^chat\tpython\n:")
	run("__complete run python --session c").prints(t, "^chat\tpython\n:")
}
