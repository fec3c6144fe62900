package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// startServe runs kubectl toolcell serve with the tests' own kubeconfig, which may do anything, and returns its URL.
func startServe(t *testing.T) string {
	t.Helper()
	serve := exec.CommandContext(t.Context(), "../../bin/kubectl-toolcell", "serve", "--listen", "127.0.0.1:0")
	serve.Stderr = t.Output()
	stdout, err := serve.StdoutPipe()
	must(t, err)
	must(t, serve.Start())
	t.Cleanup(func() { _ = serve.Wait() })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	return strings.TrimSpace(strings.TrimPrefix(line, "export E2B_API_URL="))
}

func TestServeLendsNoRights(t *testing.T) {
	t.Parallel()
	ns, url := withTemplates(t), startServe(t)
	withKey := func(key string) rawCaller { return rawCaller{t, url, map[string]string{"X-API-KEY": key}} }
	withKey("").expect("GET /v2/sandboxes", "", "", http.StatusUnauthorized)
	withKey(ns.Account(t).Key()).expect("POST /v2/sandboxes", plainJSON, `{"templateID": "base"}`, http.StatusForbidden, "bind the ClusterRole toolcell-agent")

	// The control is an account that has the role, with its key as a user makes it.
	ns.Kubectl(t, "apply", "-f", samples+"agent.yaml")
	agent := withKey(strings.TrimSpace(outputIn(t, ".", nil, "kubectl", "toolcell", "key", "agent", "--namespace", ns.Name, "--duration", "10m")))
	agent.awaitStatus("GET /v2/sandboxes", http.StatusOK)
	sandbox, id := agent.inSandbox(agent.expect("POST /v2/sandboxes", plainJSON, `{"templateID": "base"}`, http.StatusCreated))
	sandbox.expect("GET /files?path=/etc/passwd", "", "", http.StatusOK, "toolcell")
	agent.expect("DELETE /sandboxes/"+id, "", "", http.StatusNoContent)
}

func (c rawCaller) awaitStatus(request string, status int) {
	c.t.Helper()
	harness.Eventually(c.t, func() error {
		if got, answer := c.send(request, "", ""); got != status {
			return fmt.Errorf("%s: got %d %s, want %d", request, got, answer, status)
		}
		return nil
	})
}

func TestGatewayKeys(t *testing.T) {
	t.Parallel()
	ns := withTemplates(t)
	identity := ns.Agent(t)
	api := rawCaller{t, harness.GatewayURL(t), map[string]string{"X-API-KEY": identity.Key()}}
	sandbox, id := api.inSandbox(api.expect("POST /v2/sandboxes", plainJSON, `{"templateID": "base"}`, http.StatusCreated))
	sandbox.expect("POST /files?path=a", "application/octet-stream", "a", http.StatusOK)

	t.Log("A session that is no sandbox cannot be reached, and an access token opens no other sandbox.")
	other := ns.OpenSession(t, "base", v1alpha1.KeepEverything)
	api.expect("DELETE /sandboxes/"+other.Name, "", "", http.StatusNotFound)
	borrowed := rawCaller{t, api.url, map[string]string{"E2b-Sandbox-Id": other.Name, "X-Access-Token": sandbox.headers["X-Access-Token"]}}
	borrowed.expect("GET /files?path=/etc/passwd", "", "", http.StatusUnauthorized)

	t.Log("No key is in a log or an object.")
	recorded := ns.Kubectl(t, "get", "toolsessions,toolexecutions,pods,events", "-o", "yaml") +
		harness.System.Kubectl(t, "logs", "--tail=-1", "-l", "app.kubernetes.io/name in (toolcell-gateway, toolcell-manager, toolcell-store)")
	if !strings.Contains(recorded, `"operation":"POST /files","code":200,"caller":"system:serviceaccount:`+ns.Name) || !strings.Contains(recorded, id) {
		t.Error("what was searched does not have the requests")
	}
	for _, secret := range []string{identity.Config.BearerToken, identity.Key(), sandbox.headers["X-Access-Token"]} {
		if strings.Contains(recorded, secret[len(secret)-40:]) {
			t.Errorf("the end of %.6s… is recorded", secret)
		}
	}

	t.Log("The access token has the account's rights and no longer life.")
	ns.Kubectl(t, "delete", "rolebindings", "--all")
	sandbox.awaitStatus("GET /files?path=a", http.StatusForbidden)
	ns.Kubectl(t, "delete", "serviceaccounts", "--field-selector=metadata.name!=default")
	sandbox.awaitStatus("GET /files?path=a", http.StatusUnauthorized)
	api.expect("GET /v2/sandboxes", "", "", http.StatusUnauthorized)
}
