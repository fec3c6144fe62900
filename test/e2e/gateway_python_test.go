package e2e

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/test/harness"
)

// rawCaller sends requests as they are written, with a set of headers.
type rawCaller struct {
	t       *testing.T
	url     string
	headers map[string]string
}

// expect takes a request such as "GET /sandboxes". It returns the answer, which must have the status and match each pattern.
func (c rawCaller) expect(request, contentType, body string, status int, patterns ...string) string {
	c.t.Helper()
	got, answer := c.send(request, contentType, body)
	if got != status {
		c.t.Fatalf("%s: got %d %q, want %d", request, got, answer, status)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(answer) {
			c.t.Errorf("%s: %q does not match %s", request, answer, pattern)
		}
	}
	return answer
}

func (c rawCaller) send(request, contentType, body string) (status int, answer string) {
	c.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	must(c.t, err)
	r.Header.Set("Content-Type", contentType)
	for name, value := range c.headers {
		r.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(r)
	must(c.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(c.t, err)
	return response.StatusCode, string(text)
}

// inSandbox returns a caller for the sandbox of a create's answer, and its ID.
func (c rawCaller) inSandbox(created string) (_ rawCaller, id string) {
	var sandbox struct{ SandboxID, EnvdAccessToken string }
	must(c.t, json.Unmarshal([]byte(created), &sandbox))
	return rawCaller{c.t, c.url, map[string]string{"E2b-Sandbox-Id": sandbox.SandboxID, "X-Access-Token": sandbox.EnvdAccessToken}}, sandbox.SandboxID
}

const plainJSON, streamedJSON = "application/json", "application/connect+json"

// enveloped frames a message of a Connect stream.
func enveloped(message string) string {
	return string(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message)))) + message
}

// having are patterns for the fields that a JSON answer must have.
func having(fields string) (patterns []string) {
	for field := range strings.FieldsSeq(fields) {
		patterns = append(patterns, `"`+field+`":[^n]`)
	}
	return patterns
}

// E2B's Python SDK is not run here. These are the requests in which its source, at e2b 2.45.1, differs from the TypeScript
// SDK's, and the fields and statuses without which its generated client fails.
func TestRequestsOfE2BsPythonSDK(t *testing.T) {
	t.Parallel()
	api := rawCaller{t, harness.GatewayURL(t), map[string]string{"X-API-KEY": withTemplates(t).Agent(t).Key()}}
	const identifying, describing = "templateID sandboxID clientID envdVersion", " startedAt endAt cpuCount memoryMB diskSizeMB state"

	// It creates and connects without /v2, and sends its defaults.
	sandbox, id := api.inSandbox(api.expect("POST /sandboxes", plainJSON, `{"templateID": "code-interpreter-v1", "timeout": 300, "autoPause": false,
		"autoResume": {"enabled": false}, "secure": true, "allow_internet_access": true, "metadata": {"a/b": "c d"}, "envVars": {}}`, http.StatusCreated, having(identifying)...))
	api.expect("POST /sandboxes/"+id+"/connect", plainJSON, `{"timeout": 300}`, http.StatusOK, having(identifying+" envdAccessToken")...)
	api.expect("GET /sandboxes/"+id, "", "", http.StatusOK, having(identifying+describing)...)
	api.expect("GET /v2/sandboxes?state=running&state=paused&metadata=a%252Fb%3Dc%252520d&startedAfter=2020-01-01T00:00:00.5%2B01:00", "", "", http.StatusOK, having(identifying+describing)...)
	api.expect("GET /templates/aliases/base", "", "", http.StatusOK, having("templateID public")...)
	api.expect("GET /sandboxes/absent", "", "", http.StatusNotFound, having("code message")...)

	// httpx escapes a backslash in a file's name. A caller may name E2B's default user.
	sandbox.expect("POST /files?username=user", "multipart/form-data; boundary=B",
		"--B\r\nContent-Disposition: form-data; name=\"file\"; filename=\"in/a\\\\b\"\r\nContent-Type: application/octet-stream\r\n\r\nhello\r\n--B--\r\n",
		http.StatusOK, `"path":"/home/user/in/a\\\\b"`, `"name":`)
	sandbox.headers["Authorization"] = "Basic dXNlcjo="
	sandbox.expect("POST /filesystem.Filesystem/ListDir", plainJSON, `{"path": "in", "depth": 1}`, http.StatusOK, `"type":"FILE_TYPE_FILE"`, `"size":"5"`)
	sandbox.expect("POST /process.Process/Start", streamedJSON, enveloped(`{"process": {"cmd": "/bin/bash", "args": ["-l", "-c", "cat in/*"]}, "stdin": false}`),
		http.StatusOK, `(?s)"start":\{"pid":\d+\}.*"stdout":"aGVsbG8=".*"end":\{"exitCode":0,.*\x02\x00\x00\x00\x02\{\}$`)
	sandbox.expect("POST /process.Process/SendSignal", plainJSON, `{"process": {"pid": 7}, "signal": "SIGNAL_SIGKILL"}`, http.StatusNotFound, `"code":"not_found"`)
	// Its synchronous client watches a folder by polling.
	sandbox.expect("POST /filesystem.Filesystem/CreateWatcher", plainJSON, `{"path": "."}`, http.StatusNotImplemented, `"code":"unimplemented"`, "watching folders")

	// An option that is not given is null. Each line must be JSON with a type, and output must have a timestamp.
	lines := sandbox.expect("POST /execute", plainJSON, `{"code": "print(42); 1/0", "context_id": null, "language": null, "env_vars": null}`,
		http.StatusOK, `"text":"42\\n","timestamp":\d+,"type":"stdout"`, `"name":"ZeroDivisionError","traceback":".+","type":"error","value":`)
	for line := range strings.Lines(lines) {
		var parsed struct{ Type string }
		if err := json.Unmarshal([]byte(line), &parsed); err != nil || parsed.Type == "" {
			t.Errorf("the line %q has no type: %v", line, err)
		}
	}
	api.expect("POST /sandboxes/"+id+"/timeout", plainJSON, `{"timeout": 60}`, http.StatusNoContent)
	api.expect("DELETE /sandboxes/"+id, "", "", http.StatusNoContent)
	sandbox.expect("GET /health", "", "", http.StatusBadGateway, "was not found")
}
