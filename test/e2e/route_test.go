package e2e

import (
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// routed is a namespace with an origin. Each subtest of TestRoutes grants its own routes there, in a policy of its own.
type routed struct {
	ns     *harness.Namespace
	origin *harness.Origin
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t, map[string]string{"metrics": "enabled"})
	r := routed{ns, ns.Origin(t, "api")}
	for name, test := range map[string]func(*testing.T){
		"clients work unchanged":                    r.clients,
		"a route opens its own requests alone":      r.rules,
		"a changed Secret applies to the next call": r.changedSecret,
		"a reset brings back the tool's roots":      r.resetSession,
		"a route needs a grant and a Tool":          r.ungranted,
		"a route needs a Secret that can be used":   r.unusableSecret,
		"verify checks them":                        r.verify,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

// grant creates a policy with the routes, and returns their names.
func (r routed) grant(t *testing.T, routes ...v1alpha1.Route) (names []string) {
	t.Helper()
	r.ns.Policy(t, r.origin.Grant(routes...))
	for _, route := range routes {
		names = append(names, route.Name)
	}
	return names
}

// onPort is a route to a path on another port of the origin.
func (r routed) onPort(port, name, path string, credential *v1alpha1.Credential) v1alpha1.Route {
	return r.origin.Route(name, ":"+port+path, credential)
}

// allow lets the Tool list the hosts beside its routes. Every subtest grants the same ones, since each such policy must pass.
func (r routed) allow(t *testing.T, tool *harness.ToolBuilder, hosts ...string) *harness.ToolBuilder {
	t.Helper()
	r.ns.Policy(t, v1alpha1.ToolPolicySpec{Egress: &v1alpha1.EgressGrant{
		Hosts: []string{r.origin.Host + ":8443", r.origin.Alias}, PrivateCIDRs: []string{r.origin.CIDR()},
	}})
	tool.Spec.Sandbox.Network.Allow = hosts
	return tool
}

// neverSent checks that no request whose path has the part reached the origin.
func (r routed) neverSent(t *testing.T, part string) {
	t.Helper()
	if requests := r.origin.Requests(t, part); len(requests) > 0 {
		t.Errorf("the origin got %+v", requests)
	}
}
