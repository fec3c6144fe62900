package e2e

import (
	"os"
	"regexp"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

func (r routed) verify(t *testing.T) {
	credential := harness.NewRouteSecret(t).Bearer()
	tool := harness.ShellTool().Function("cat").Limits(v1alpha1.Limits{Memory: "64Mi"}).Routes(r.grant(t,
		r.origin.Route("verified", "/verified/", credential),
		r.onPort("8443", "verified-and-allowed", "/verified/", credential),
		v1alpha1.Route{Name: "verified-without-tls", URL: "http://" + r.origin.Host + "/verified/", Credential: credential},
	)...)
	name := r.ns.CreateTool(t, r.allow(t, tool, r.origin.Host+":8443"))
	table, _ := pluginUser{&harness.Identity{Kubeconfig: os.Getenv("KUBECONFIG")}}.run(t, 0, "verify", "-n", r.ns.Name, name)
	expectVerdicts(t, table, "PASS")
	if !regexp.MustCompile(`(?m)^\S+ +routes +PASS .* 3 of 3 `).MatchString(table) {
		t.Errorf("want a check of three routes that passes\n%s", table)
	}
	if left := r.ns.Kubectl(t, "get", "tools", "--selector=toolcell.dev/verify", "-o=name"); left != "" {
		t.Errorf("%s is left", left)
	}
	r.neverSent(t, "/verified/")
}
