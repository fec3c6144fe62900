package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/test/harness"
)

func TestAuthenticatedAPIExample(t *testing.T) {
	t.Parallel()
	const example = "../../examples/authenticated-api/"
	ns, dir := harness.NewNamespace(t), t.TempDir()
	// The API's namespace, the policy, its label and the Secret become this test's own.
	own := func(path string) string {
		text, err := os.ReadFile(path)
		must(t, err)
		path = filepath.Join(dir, filepath.Base(path))
		must(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), "helpdesk", ns.Name)), 0o600))
		return path
	}
	secret, token := &harness.RouteSecret{Name: ns.Name + "-token"}, "tk_0123456789abcdef0123456789abcdef"
	secret.Create(t, token)
	ns.Kubectl(t, "create", "secret", "generic", secret.Name, "--from-literal=token="+token)
	ns.Kubectl(t, "label", "namespace", ns.Name, "toolcell.dev/routes="+ns.Name)
	policy := own(samples + "route-policy.yaml")
	ns.Kubectl(t, "apply", "-f", own(example+"api.yaml"), "-f", policy, "-f", own(samples+"route.yaml"))
	t.Cleanup(func() { ns.Kubectl(t, "delete", "-f", policy) })
	ns.Kubectl(t, "rollout", "status", "deployment/api", "--timeout=2m")
	ns.WaitTool(t, "tickets", "Ready")

	own(example + "README.md")
	expectOutputOfReadme(t, ns, own(example+"tickets.py"))
}
