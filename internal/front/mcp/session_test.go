package mcp

import (
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/conversation"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/fakeapi/fakesessions"
)

// startWithSessions serves one Interpreter that has sessions.
func startWithSessions(t *testing.T, m *fakesessions.Manager) *cluster {
	t.Helper()
	c, err := client.New(&rest.Config{Host: m.Serve(t).URL}, fakesessions.Namespace)
	if err != nil {
		t.Fatal(err)
	}
	tool := interpreter()
	tool.Namespace, tool.Spec.Sessions = fakesessions.Namespace, &v1alpha1.Sessions{}
	if _, err := m.Store.Create(&tool); err != nil {
		t.Fatal(err)
	}
	f := &cluster{t: t, notified: make(chan struct{}, 16), served: make(chan error, 1)}
	f.connect(c)
	return f
}

// texts makes a call, and returns the texts of its answer.
func (f *cluster) texts(t *testing.T, script string) (texts []string) {
	t.Helper()
	result, err := f.session.CallTool(t.Context(), &sdk.CallToolParams{Name: "t", Arguments: object{"script": script}})
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range result.Content {
		texts = append(texts, part.(*sdk.TextContent).Text)
	}
	return texts
}

func TestTheServersEndClosesItsSession(t *testing.T) {
	for name, end := range map[string]func(*cluster){"stdin closes": func(f *cluster) { _ = f.wire.Close() }, "it is stopped": func(f *cluster) { f.stop() }} {
		t.Run(name, func(t *testing.T) {
			m := &fakesessions.Manager{}
			f := startWithSessions(t, m)
			if got := f.list(t)[0].Description; !strings.Contains(got, "files and background processes stay") {
				t.Errorf("the description is %q", got)
			}
			f.texts(t, "a")
			f.texts(t, "b")
			end(f)
			if err := receive(t, f.served); err != nil || len(m.Sessions()) != 1 || !m.Sessions()[0].Spec.Close {
				t.Errorf("got %v and %s", err, encode(m.Sessions()))
			}
		})
	}
}

func TestAnAnswerBeginsWithTheLossOfState(t *testing.T) {
	m := &fakesessions.Manager{}
	f := startWithSessions(t, m)
	f.texts(t, "a")
	m.End(m.Sessions()[0].Name, v1alpha1.ReasonExpired)
	if got := f.texts(t, "b"); len(got) != 2 || !strings.HasPrefix(got[0], "State was lost") || got[1] != "b" {
		t.Errorf("got %q", got)
	}
}

func TestARefusalOfSessionsChangesTheDescription(t *testing.T) {
	f := startWithSessions(t, &fakesessions.Manager{Refuse: func(*v1alpha1.ToolSession) v1alpha1.Reason { return v1alpha1.ReasonPolicyDenied }})
	if got := f.texts(t, "a"); len(got) != 2 || !strings.HasPrefix(got[0], "State is not kept") {
		t.Errorf("got %q", got)
	}
	receive(t, f.notified)
	if got := f.list(t)[0].Description; !strings.Contains(got, "no variable, file or process stays") {
		t.Errorf("the description is %q", got)
	}
}

func TestTheCapLeavesWhatIsSaidOfState(t *testing.T) {
	var result client.Result
	result.Status = fakesessions.EndedWithSession(v1alpha1.ReasonLost, metav1.ConditionUnknown)
	result.Status.Stdout = strings.Repeat("x", 5000)
	tool := interpreter()
	got := encode(newOffer(&tool, "").answer(&tool, conversation.Outcome{Result: &result, Notice: "the notice"}, Options{MaxAnswerBytes: 1000}))
	for _, want := range []string{"the notice", "this call may have run", "capped at 1000 bytes"} {
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %q in it", got, want)
		}
	}
}
