package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// pythonPrint prints the page at a URL.
func pythonPrint(url string) string {
	return fmt.Sprintf("import urllib.request\nprint(urllib.request.urlopen(%q).read().decode(), end='')\n", url)
}

// keepConnection opens a connection that never opens itself again, and askOnKept prints a page from it.
func keepConnection(host string) string {
	return fmt.Sprintf(`
import http.client, os
kept = http.client.HTTPSConnection(os.environ['HTTPS_PROXY'].removeprefix('http://'))
kept.set_tunnel(%q, 443)
kept.connect()
kept.auto_open = False
`, host)
}

func askOnKept(path string) string {
	return fmt.Sprintf("kept.request('GET', %q)\nprint(kept.getresponse().read().decode(), end='')\n", path)
}

func (r routed) changedSecret(t *testing.T) {
	secret := harness.NewRouteSecret(t)
	routes := r.grant(t, r.origin.Route("changing", "/changing/", secret.Bearer()))
	fetch, again := pythonPrint(r.origin.URL("/changing/a")), askOnKept("/changing/a")
	oneShot := r.ns.CreateTool(t, harness.PythonTool().Routes(routes...))
	kernel := r.ns.CreateTool(t, harness.PythonTool().Kernel().Sessions().Warm(1).Routes(routes...))
	s := r.ns.OpenSession(t, kernel, v1alpha1.KeepEverything)
	defer s.Close(t)
	r.ns.Expect(t, s.Script(keepConnection(r.origin.Host)+again)).Completed().Stdout(secret.BearerFingerprint())

	// The rotation of keys in another test may replace the warm kernel just before the call.
	harness.Eventually(t, func() error {
		r.ns.WaitWarm(t, kernel, 1)
		secret.Change(t)
		execution := r.ns.Run(t, harness.Call(kernel).Script(fetch))
		harness.Expect(t, execution).Completed().Stdout(secret.BearerFingerprint())
		if execution.Status.Receipt.Start != v1alpha1.StartWarm {
			return errors.New("the call found no warm kernel")
		}
		return nil
	})
	secret.Change(t)
	r.ns.Expect(t, s.Script(again)).Completed().Stdout(secret.BearerFingerprint())
	r.ns.Expect(t, harness.Call(oneShot).Script(fetch)).Completed().Stdout(secret.BearerFingerprint())
}

func (r routed) resetSession(t *testing.T) {
	secret := harness.NewRouteSecret(t)
	tool := harness.PythonTool().Sessions().Routes(r.grant(t, r.origin.Route("reset", "/reset/", secret.Bearer()))...)
	s := r.ns.OpenSession(t, r.ns.CreateTool(t, tool), v1alpha1.KeepNothing)
	defer s.Close(t)
	for range 2 {
		script := pythonPrint(r.origin.URL("/reset/a")) + "import os; os.remove(os.environ['SSL_CERT_FILE'])"
		r.ns.Expect(t, s.Script(script)).Completed().Stdout(secret.BearerFingerprint())
	}
}

func (r routed) ungranted(t *testing.T) {
	route := r.origin.Route("granted", "/granted/", harness.NewRouteSecret(t).Bearer())
	tool := harness.PythonTool().Routes(r.grant(t, route)...)
	name := r.ns.CreateTool(t, tool)
	r.ns.WaitTool(t, name, v1alpha1.ConditionReady)
	want := []v1alpha1.RouteStatus{{Name: route.Name, URL: route.URL, Methods: []string{"GET", "HEAD"}, Authenticated: true}}
	if diff := cmp.Diff(want, r.ns.Tool(t, name).Status.Routes); diff != "" {
		t.Errorf("status.routes (-want +got):\n%s", diff)
	}

	other := harness.NewNamespace(t)
	name = other.CreateTool(t, tool)
	toolNotReady(t, other, name, v1alpha1.ReasonPolicyDenied, route.Name)
	refusedWithoutPod(t, other, harness.Call(name).Script(pythonPrint(route.URL)), v1alpha1.ReasonPolicyDenied).MessageHas(route.Name)
	if shown := other.Tool(t, name).Status.Routes; len(shown) > 0 {
		t.Errorf("another namespace is shown %+v", shown)
	}

	inline := harness.Python(pythonPrint(route.URL))
	inline.Spec.Sandbox.Network = tool.Spec.Sandbox.Network
	refusedWithoutPod(t, r.ns, inline, v1alpha1.ReasonInvalidInput).MessageHas("routes")
	r.neverSent(t, "/granted/")
}

func (r routed) unusableSecret(t *testing.T) {
	missing, twoLines := &harness.RouteSecret{Name: r.ns.Name + "-missing"}, &harness.RouteSecret{Name: r.ns.Name + "-two-lines"}
	hidden := harness.NewToken()
	twoLines.Create(t, hidden+"\nInjected: header")
	var routes []v1alpha1.Route
	for name, source := range map[string]v1alpha1.CredentialSource{
		"no-secret":    missing.Ref(),
		"no-key":       {Name: harness.NewRouteSecret(t).Name, Key: "absent"},
		"two-lines":    twoLines.Ref(),
		"signing-keys": {Name: "toolcell-signing-keys", Key: "current"},
	} {
		// In basic authentication any bytes would make a header, so the signing key is refused for whose it is.
		credential := &v1alpha1.Credential{SecretKeyRef: source}
		if name == "signing-keys" {
			credential.Username = "robot"
		}
		routes = append(routes, r.origin.Route(name, "/unusable/", credential))
	}
	tools := map[string]string{}
	for _, route := range r.grant(t, routes...) {
		tools[route] = r.ns.CreateTool(t, harness.PythonTool().Routes(route))
		toolNotReady(t, r.ns, tools[route], v1alpha1.ReasonCredentialUnavailable, route)
		call := harness.Call(tools[route]).Script(pythonPrint(r.origin.URL("/unusable/")))
		refusedWithoutPod(t, r.ns, call, v1alpha1.ReasonCredentialUnavailable).MessageHas(route)
	}
	if said := r.ns.Kubectl(t, "get", "tools,toolexecutions", "-o=json"); strings.Contains(said, hidden) {
		t.Error("a status repeats the value that cannot be a header")
	}

	missing.Create(t, harness.NewToken())
	r.ns.WaitTool(t, tools["no-secret"], v1alpha1.ConditionReady)
	twoLines.Change(t)
	r.ns.WaitTool(t, tools["two-lines"], v1alpha1.ConditionReady)
}
