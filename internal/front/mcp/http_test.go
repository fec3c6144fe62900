package mcp

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client/modelapi"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/fakesessions"
)

func TestHTTPOffersAndAnswersAsStdioDoes(t *testing.T) {
	tools := []v1alpha1.Tool{
		function("a.b", `{"type":"number"}`, `{"type":"string"}`), function(strings.Repeat("long.", 20)+"name", "", ""),
		function("refused", `{"type":"object","x-mcp-header":"a"}`, ""), interpreter(),
	}
	status := printed(`"out"`, kept("a.txt", "content"))
	stdio := start(t, status, tools...)
	m := &fakesessions.Manager{Run: func(*v1alpha1.ToolExecution) v1alpha1.ToolExecutionStatus { return status }}
	r := startReplicas(t, m, Options{}, tools...)
	for _, protocol := range protocols {
		session := r.connectAs(fakesessions.Namespace, protocol)
		if list, err := session.ListTools(t.Context(), nil); err != nil || encode(list.Tools) != encode(stdio.list(t)) || list.CacheScope == "public" {
			t.Errorf("%s lists %s (%v), and stdio %s", protocol, encode(list), err, encode(stdio.list(t)))
		}
		for i, arguments := range []object{{"input": 1}, {}, {}, anyScript} {
			for _, name := range []string{tools[i].Name, modelapi.Name(tools[i].Name)} {
				session.call(name, arguments, `"out"`, "content")
				if executions := r.Executions(); executions[len(executions)-1].Spec.ToolRef.Name != tools[i].Name {
					t.Errorf("%s called another Tool", name)
				}
			}
		}
		for _, name := range []string{"absent", "../tools", "a_-0123"} {
			if _, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: name}); err == nil || !strings.Contains(err.Error(), "unknown tool") {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

func TestOnlyAListReadsEveryTool(t *testing.T) {
	m := &fakesessions.Manager{Intercept: func(x *fakeapi.Exchange) bool {
		if x.Key.Kind == "Tool" && x.Key.Name != "t" {
			t.Errorf("a %s of Tool %q", x.Verb, x.Key.Name)
		}
		return false
	}}
	startReplicas(t, m, Options{}, interpreter(), function("other", "", "")).connect().call("t", object{"script": "hello"}, "hello")
}

func TestALinkIsReadOnAnyReplicaInItsOwnNamespace(t *testing.T) {
	m := &fakesessions.Manager{}
	large := strings.Repeat("x", 5000)
	m.Run = func(*v1alpha1.ToolExecution) v1alpha1.ToolExecutionStatus {
		return printed("", m.Store.Files.Output("large.txt", []byte(large)))
	}
	r := startReplicas(t, m, Options{MaxAnswerBytes: 2000}, interpreter())
	own := r.connect()
	_, links := callForLinks(t, own.ClientSession, anyScript)
	if got, _, parts := readWhole(t, own.ClientSession, links["large.txt"]); got != large || parts != 3 {
		t.Errorf("read %d bytes in %d parts", len(got), parts)
	}

	direct := r.Executions()[0].DeepCopy()
	direct.Name, direct.Labels = "direct", nil
	if _, err := r.Store.Create(direct); err != nil {
		t.Fatal(err)
	}
	for uri, reader := range map[string]model{
		links["large.txt"]: r.connectAs("other", ""), "toolcell://direct/large.txt": own, "toolcell://absent/large.txt": own,
	} {
		if _, err := reader.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: uri}); err == nil || !strings.Contains(err.Error(), "not found") {
			t.Errorf("%s: got %v", uri, err)
		}
	}
}

func TestReadsShareABudget(t *testing.T) {
	m := &fakesessions.Manager{}
	m.Run = func(*v1alpha1.ToolExecution) v1alpha1.ToolExecutionStatus {
		return printed("", m.Store.Files.Output("large.txt", []byte(strings.Repeat("x", maxPartBytes))))
	}
	r := startReplicas(t, m, Options{}, interpreter())
	_, links := callForLinks(t, r.connect().ClientSession, anyScript)
	readAtOnce := func(n int) (refused bool) {
		var messages []string
		for id := range n {
			messages = append(messages, encode(object{"jsonrpc": "2.0", "id": id, "method": "resources/read", "params": object{"uri": links["large.txt"]}}))
		}
		_, body, _ := r.send(t.Context(), "["+strings.Join(messages, ",")+"]")
		return strings.Contains(body, "no room for another large request")
	}
	if !readAtOnce(partsInMemory/maxPartBytes + 1) {
		t.Error("reads beyond the budget were all served")
	}
	for range 4 { // Twice on each replica, which shows that a share is given back.
		if readAtOnce(2) {
			t.Error("reads within the budget were refused")
		}
	}
}

func TestADisconnectEndsTheCallAndTheSessionThatItOpened(t *testing.T) {
	r := startReplicas(t, &fakesessions.Manager{Run: runningOn("s")}, Options{}, notebook())
	ctx, disconnect := context.WithCancel(t.Context())
	go r.send(ctx, callMessage(1, anyScript))
	r.awaitExecution(0)
	disconnect()
	r.awaitCancel(0)
	r.Await(t, "the session to be closed", func() bool { return len(r.Open()) == 0 })
}

func TestACancelledRequestEndsItsExecution(t *testing.T) {
	for _, protocol := range protocols {
		r := startReplicas(t, &fakesessions.Manager{Run: runningOn("s")}, Options{}, interpreter())
		session := r.connectAs(fakesessions.Namespace, protocol)
		ctx, cancel := context.WithCancel(t.Context())
		go func() { _, _ = session.CallTool(ctx, &sdk.CallToolParams{Name: "t", Arguments: anyScript}) }()
		r.awaitExecution(0)
		cancel()
		r.awaitCancel(0)
	}
}

const (
	initializeMessage = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
	cancelMessage     = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
)

func (r replicas) newConnection() string {
	r.t.Helper()
	status, body, header := r.send(r.t.Context(), initializeMessage)
	if status != http.StatusOK {
		r.t.Fatalf("initialize: %d %s", status, body)
	}
	return header.Get(connectionHeader)
}

func TestANotificationCancelsOnlyItsOwnRequest(t *testing.T) {
	r := startReplicas(t, &fakesessions.Manager{Run: runningOn("s")}, Options{}, interpreter())
	own, other := r.newConnection(), r.newConnection()
	for i, request := range []struct {
		connection string
		id         any
	}{{own, 1}, {own, "1"}, {own, 2}, {other, 1}} {
		go r.send(t.Context(), callMessage(request.id, anyScript), connectionHeader, request.connection)
		r.awaitExecution(i)
	}
	if status, body, _ := r.send(t.Context(), cancelMessage, connectionHeader, own); status != http.StatusAccepted {
		t.Errorf("got %d %s", status, body)
	}
	for i, execution := range r.Executions() {
		if execution.Spec.Cancel != (i == 0) {
			t.Errorf("call %d has cancel: %t", i, execution.Spec.Cancel)
		}
	}
}

func TestANotificationCancelsACallThatWaitsForItsSession(t *testing.T) {
	r := startReplicas(t, &fakesessions.Manager{MaxSessions: 1}, Options{}, notebook())
	r.connect().open()
	connection, answered := r.newConnection(), make(chan string, 1)
	go func() {
		_, body, _ := r.send(t.Context(), callMessage(1, anyScript), connectionHeader, connection)
		answered <- body
	}()
	r.Await(t, "a second session", func() bool { return len(r.Open()) == 2 })
	r.send(t.Context(), cancelMessage, connectionHeader, connection)
	if body := receive(t, answered); !strings.Contains(body, "Closed") || len(r.Executions()) != 1 || len(r.Open()) != 1 {
		t.Errorf("got %s, with %d executions and %d open sessions", body, len(r.Executions()), len(r.Open()))
	}
}

func TestTheAPIServersRefusalsAreClearAndNameNoAddress(t *testing.T) {
	forbidden := apierrors.NewForbidden(schema.GroupResource{Resource: "tools"}, "", errors.New(`User "ann" cannot get resource "tools"`))
	for want, c := range map[string]struct {
		status int
		refuse func(*fakeapi.Exchange)
	}{
		"no longer accepts the token":         {401, func(x *fakeapi.Exchange) { x.Refuse(apierrors.NewUnauthorized("Unauthorized")) }},
		"bind the ClusterRole toolcell-agent": {403, func(x *fakeapi.Exchange) { x.Refuse(forbidden) }},
		"could not be reached":                {503, func(x *fakeapi.Exchange) { x.Refuse(errors.New("dial tcp 127.0.0.1:2379: refused")) }},
	} {
		var refusedKind atomic.Value
		r := startReplicas(t, &fakesessions.Manager{Intercept: func(x *fakeapi.Exchange) bool {
			refused := x.Key.Kind == refusedKind.Load()
			if refused {
				c.refuse(x)
			}
			return refused
		}}, Options{}, interpreter())
		// Once a call has begun, its refusal is a tool error.
		for kind, wantStatus := range map[string]int{"Tool": c.status, "ToolExecution": http.StatusOK} {
			refusedKind.Store(kind)
			status, body, _ := r.send(t.Context(), callMessage(1, anyScript))
			if status != wantStatus || !strings.Contains(body, want) || strings.Contains(body, "127.0.0.1") {
				t.Errorf("refusing a %s: got %d %s, want %d and %q", kind, status, body, wantStatus, want)
			}
		}
	}
}

func TestAnAPIServerThatIsDownIsNotNamed(t *testing.T) {
	r := startReplicas(t, &fakesessions.Manager{}, Options{})
	down := httptest.NewServer(nil)
	down.Close()
	r.URL = down.URL
	status, body, _ := r.send(t.Context(), callMessage(1, anyScript))
	if status != http.StatusServiceUnavailable || body != "the cluster could not be reached, and nothing was run\n" {
		t.Errorf("got %d %s", status, body)
	}
}

func TestAToolThatMayNotBeUsedIsNeitherListedNorRunOverHTTP(t *testing.T) {
	r := startReplicas(t, &fakesessions.Manager{}, Options{}, notebook(), function("b", "", ""))
	r.Store.Access.SetUser(fakeapi.User{Name: "ann", AsksForUse: true, Uses: []string{"b"}})
	session := r.connect()
	if list, err := session.ListTools(t.Context(), nil); err != nil || len(list.Tools) != 1 || list.Tools[0].Name != "b" {
		t.Errorf("got %s (%v)", encode(list), err)
	}
	session.call("t", anyScript, "you may not use this tool")
}

func TestWhatARequestMayHold(t *testing.T) {
	m := &fakesessions.Manager{Run: func(*v1alpha1.ToolExecution) v1alpha1.ToolExecutionStatus {
		return fakesessions.Finished(v1alpha1.ReasonTimedOut, metav1.ConditionTrue)
	}}
	r := startReplicas(t, m, Options{}, interpreter())
	batch := func(n int) string {
		var messages []string
		for id := range n {
			messages = append(messages, callMessage(id, anyScript))
		}
		return "[" + strings.Join(messages, ",") + "]"
	}
	withFile := func(size int) string {
		return callMessage(1, object{"files": []object{{"name": "f", "text": strings.Repeat("x", size)}}})
	}
	for _, c := range []struct {
		name, message string
		status, calls int
	}{
		{"a file beyond the SDK's default limit", withFile(sdk.DefaultMaxRequestBodyBytes), 200, 1},
		{"a body beyond the limit", withFile(maxLineBytes), 413, 0},
		{"a batch", batch(maxBatch), 200, maxBatch},
		{"too long a batch", batch(maxBatch + 1), 400, 0},
		{"too many parts", callMessage(1, object{"args": make([]*string, maxJSONParts)}), 413, 0},
		{"no JSON", "{", 400, 0},
		{"nothing", "", 400, 0},
	} {
		before := len(r.Executions())
		status, body, _ := r.send(t.Context(), c.message)
		if status != c.status || len(r.Executions())-before != c.calls || strings.Count(body, "TimedOut") != c.calls {
			t.Errorf("%s: got %d %.300s", c.name, status, body)
		}
	}
}

func FuzzReadEnvelopes(f *testing.F) {
	for _, seed := range []string{initializeMessage, cancelMessage, " [" + cancelMessage + ",null,1]", `{"id":{"a":[]},"params":[]}`, "["} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		messages := readEnvelopes(body)
		if len(messages) > maxBatch+1 {
			t.Errorf("got %d messages", len(messages))
		}
		for _, message := range messages {
			if digest := requestDigest("a", message.ID); digest == requestDigest("b", message.ID) || len(digest) > 63 {
				t.Errorf("the ID %v has the label %q", message.ID, digest)
			}
		}
	})
}
