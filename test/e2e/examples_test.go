package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/test/harness"
)

func builtExample(t *testing.T, name string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), name)
	outputIn(t, "../..", nil, "go", "build", "-o", program, "./examples/"+name)
	return program
}

// scriptedModel asks for the calls, each a name and its arguments, and then answers with the replies to them.
func scriptedModel(t *testing.T, key string, calls ...[2]string) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Messages []struct {
				Role, Content string
				Call          string `json:"tool_call_id"`
			}
			Tools json.RawMessage
		}
		body, _ := io.ReadAll(r.Body)
		if err := json.Unmarshal(body, &request); err != nil || r.Header.Get("Authorization") != "Bearer "+key || r.URL.Path != "/v1/chat/completions" {
			t.Errorf("a request for %s without the key, or unreadable: %v", r.URL, err)
		}
		for _, part := range []string{`"name":"python"`, `"name":"db-query"`, "read-only SQLite", `"max_rows"`} {
			if !strings.Contains(string(request.Tools), part) {
				t.Errorf("the tools lack %s: %s", part, request.Tools)
			}
		}
		var replies []string
		for _, m := range request.Messages {
			if m.Role == "tool" && m.Call == fmt.Sprint(len(replies)) {
				replies = append(replies, m.Content)
			}
		}
		message := map[string]any{"role": "assistant", "content": strings.Join(replies, "\n")}
		if n := len(replies); n < len(calls) {
			function := map[string]string{"name": calls[n][0], "arguments": calls[n][1]}
			message = map[string]any{"role": "assistant", "tool_calls": []any{map[string]any{"id": fmt.Sprint(n), "type": "function", "function": function}}}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"choices": []any{map[string]any{"message": message}}})
	}))
	t.Cleanup(server.Close)
	return server
}

func TestAgentLoopExample(t *testing.T) {
	t.Parallel()
	const key = "key-that-stays-in-the-orchestrator"
	program, ns := builtExample(t, "agent-loop"), harness.NewNamespace(t)
	ns.Kubectl(t, "apply", "-f", samples+"python.yaml", "-f", samples+"db-query.yaml")
	ns.WaitTool(t, "python", "Ready")
	ns.WaitTool(t, "db-query", "Ready")
	model := scriptedModel(t, key,
		[2]string{"python", `{"script": "import os; print(6*7, dict(os.environ))"}`},
		[2]string{"db-query", `{"query": "SELECT name FROM products WHERE id = 3"}`},
		[2]string{"python", `{"script": "1/0"}`},
		[2]string{"python", `{"scr`},
		[2]string{"absent", `{}`})

	// The Pods are gone by the end, so they are recorded as they appear.
	var pods strings.Builder
	stop := harness.Watch(t, &corev1.PodList{}, func(e watch.Event) { _ = json.NewEncoder(&pods).Encode(e.Object) }, client.InNamespace(ns.Name))
	answer := outputIn(t, ".", []string{"KUBECONFIG=" + ns.Agent(t).Kubeconfig, "OPENAI_API_KEY=" + key},
		program, "-base-url", model.URL+"/v1", "-model", "scripted", "What is 6 times 7?")
	stop()

	for _, part := range []string{`"output":"42 {`, "mug", "ZeroDivisionError", "must be a JSON object", "no such tool"} {
		if !strings.Contains(answer, part) {
			t.Errorf("the answer lacks %s: %s", part, answer)
		}
	}
	for _, place := range []struct{ name, text, proof string }{
		{"the tool's environment", answer, "'PATH'"},
		{"the executions", ns.Kubectl(t, "get", "toolexecutions", "-o", "json"), "os.environ"},
		{"the Pods", pods.String(), harness.PythonImage},
	} {
		if !strings.Contains(place.text, place.proof) || strings.Contains(place.text, key) {
			t.Errorf("%s must show %s and not the key: %s", place.name, place.proof, place.text)
		}
	}

	// With no cluster to list Tools from, a loop that lost this check would still reach no host.
	bare := exec.CommandContext(t.Context(), program, "-model", "scripted", "question")
	bare.Env = []string{"KUBECONFIG=" + filepath.Join(t.TempDir(), "absent")}
	if out, err := bare.CombinedOutput(); err == nil || !strings.Contains(string(out), "-base-url URL") {
		t.Errorf("without a base URL: %v: %s", err, out)
	}
}

func TestClientGoExample(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	tool := ns.CreateTool(t, harness.PythonTool())
	if got := outputIn(t, ".", []string{"KUBECONFIG=" + ns.Agent(t).Kubeconfig}, builtExample(t, "client-go"), tool, "print(6*7)"); got != "42\n" {
		t.Errorf("got %q", got)
	}
	for dep := range strings.FieldsSeq(outputIn(t, "../..", nil, "go", "list", "-f", `{{join .Deps " "}}`, "./examples/client-go")) {
		if strings.Contains(dep, "controller-runtime") || (strings.Contains(dep, "toolcell") && !strings.HasSuffix(dep, "/api/v1alpha1")) {
			t.Errorf("the example depends on %s", dep)
		}
	}
}
