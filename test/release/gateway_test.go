package release

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/test/harness"
)

// tlsPatch is the one in docs/install.md.
const tlsPatch = `{"spec": {"template": {"spec": {"containers": [
  {"name": "gateway", "args": ["--tls-cert=/tls/tls.crt", "--tls-key=/tls/tls.key"]}]}}}}`

// A gatewayUser has what a user of a release has: its plugin, a key, and the URL of a gateway.
type gatewayUser struct {
	ns       *harness.Namespace
	plugin   folder
	url, key string
	// ca is the path of the gateway's certificate, or empty for plain HTTP.
	ca string
}

// newGatewayUser makes a key in ns with the release's plugin.
func newGatewayUser(t *testing.T, dist folder, ns *harness.Namespace) *gatewayUser {
	t.Helper()
	u := &gatewayUser{ns: ns, plugin: folder(t.TempDir())}
	u.plugin.run(t, "tar", "-xzf", dist.path(fmt.Sprintf("kubectl-toolcell-%s-%s-%s.tar.gz", version, runtime.GOOS, runtime.GOARCH)))
	ns.Kubectl(t, "apply", "--filename=config/samples/agent.yaml", "--filename=config/samples/shell.yaml")
	t.Cleanup(func() {
		// An uninstall removes the manager first, and the garbage collector can miss the Pods of a Tool that goes with its CRD.
		ns.Kubectl(t, "delete", "tools,toolsessions", "--all", "--cascade=foreground", "--timeout=2m")
		// The check of an uninstall would take the sample's RoleBinding for one of Toolcell's.
		ns.Kubectl(t, "delete", "--filename=config/samples/agent.yaml")
	})
	u.key = strings.TrimSpace(u.plugin.run(t, "./kubectl-toolcell", "key", "agent", "--namespace="+ns.Name))
	return u
}

// connect points the user at a replica of the gateway that is installed in the given namespace.
func (u *gatewayUser) connect(t *testing.T, system, ca string) {
	t.Helper()
	u.ns.Kubectl(t, "rollout", "status", "deployment/toolcell-gateway", "--namespace="+system, "--timeout=2m")
	var pods corev1.PodList
	if err := harness.Client(t).List(t.Context(), &pods, client.InNamespace(system), client.MatchingLabels{"app.kubernetes.io/name": "toolcell-gateway"}); err != nil {
		t.Fatal(err)
	}
	scheme := "http://"
	if ca != "" {
		scheme = "https://"
	}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil {
			u.url, u.ca = scheme+harness.ForwardToGateway(t, &pod), ca
			return
		}
	}
	t.Fatal("the gateway has no Pod")
}

// createCertificate puts a new one in a Secret, and returns the path of the file that a client must trust.
func createCertificate(t *testing.T, system, secret string) (ca string) {
	t.Helper()
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	files := folder(t.TempDir())
	for name, content := range map[string][]byte{"tls.crt": certificate, "tls.key": key} {
		if err := os.WriteFile(files.path(name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	files.run(t, "kubectl", "create", "secret", "tls", secret, "--namespace="+system, "--cert=tls.crt", "--key=tls.key")
	return files.path("tls.crt")
}

// runExample needs a namespace with no executions yet.
func (u *gatewayUser) runExample(t *testing.T) {
	t.Run("the TypeScript example runs", func(t *testing.T) {
		t.Chdir("test/release") // The harness finds its files from a suite's own folder.
		u.ns.RunTypeScriptExample(t, u.url, "NODE_EXTRA_CA_CERTS="+u.ca)
	})
}

// withKey adds the key to each request.
type withKey struct {
	http.Transport
	key string
}

func (w *withKey) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+w.key)
	return w.Transport.RoundTrip(request)
}

func (u *gatewayUser) callOverMCP(t *testing.T) {
	t.Helper()
	transport := &withKey{key: u.key}
	defer transport.CloseIdleConnections()
	if u.ca != "" {
		roots, err := cert.NewPool(u.ca)
		if err != nil {
			t.Fatal(err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "release-test"}, nil).Connect(t.Context(),
		&mcp.StreamableClientTransport{Endpoint: u.url + "/mcp", HTTPClient: &http.Client{Transport: transport}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	mustHave(t, "the gateway's version", session.InitializeResult().ServerInfo.Version, version)
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "shell", Arguments: map[string]any{"script": "echo $((6*7))"}})
	if err != nil || len(result.Content) == 0 {
		t.Fatalf("got %+v and %v", result, err)
	}
	if text, ok := result.Content[0].(*mcp.TextContent); !ok || result.IsError || strings.TrimSpace(text.Text) != "42" {
		t.Errorf("the call answered %+v", result.Content[0])
	}
}

func (u *gatewayUser) verify(t *testing.T) {
	t.Helper()
	table := u.plugin.run(t, "./kubectl-toolcell", "verify", "shell", "--namespace="+u.ns.Name, "--files=false", "--gateway="+u.url, "--gateway-ca="+u.ca)
	mustHave(t, "the checks", table, "no-token", "wrong-token", "wrong-access-token", "foreign-origin")
}
