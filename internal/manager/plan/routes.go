package plan

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/internal/protocol/route"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// maxRoutesBytes bounds a Tool's routes as JSON. With their credentials they go into the grant, and that into a header.
const maxRoutesBytes = 40 << 10

// Route is a route as it is granted, with where its credential comes from. A plan never holds the credential itself.
type Route struct {
	grant.Route
	Source *v1alpha1.Credential `json:"source,omitempty"`
}

// useRoutes gives the plan's network the routes of these names, as the policies define them.
func (p *Plan) useRoutes(names []string, policies Policies) *Failure {
	var routes []Route
	var rules []route.Rule
	for _, name := range names {
		defined, definers, refusal := policies.route(name)
		if refusal != nil {
			return refusal
		}
		rule, err := checkRoute(defined)
		for _, other := range rules {
			err = cmp.Or(err, rule.Conflict(other))
		}
		if err != nil {
			return denied(definers[0].Name, "egress.routes", fmt.Sprintf("route %s: %v", name, err))
		}
		planned := Route{Source: defined.Credential, Route: grant.Route{
			Name: name, URL: rule.URL(), Methods: rule.Methods, PrivateCIDRs: definers.commonPrivateCIDRs(), CABundle: defined.CABundle,
		}}
		if defined.Credential != nil {
			planned.Header = headerOf(defined.Credential)
		}
		routes, rules = append(routes, planned), append(rules, rule)
	}
	if size := EncodedSize(routes); size > maxRoutesBytes {
		return Fail(v1alpha1.ReasonPolicyDenied, "the Tool's routes total %d KiB, and the limit is %d; keep only the origin's own CA in each caBundle", size>>10, maxRoutesBytes>>10)
	}
	p.Network.Routes = routes
	return nil
}

// route returns the route of a name, and the policies that define it.
func (ps Policies) route(name string) (defined v1alpha1.Route, definers Policies, _ *Failure) {
	for _, policy := range ps {
		if policy.Spec.Egress == nil {
			continue
		}
		routes := policy.Spec.Egress.Routes
		switch i := slices.IndexFunc(routes, func(r v1alpha1.Route) bool { return r.Name == name }); {
		case i < 0:
		case len(definers) > 0 && !equality.Semantic.DeepEqual(routes[i], defined):
			return defined, nil, denied(policy.Name, "egress.routes", fmt.Sprintf("ToolPolicy %q has another route %s for this namespace; rename one", definers[0].Name, name))
		default:
			defined, definers = routes[i], append(definers, policy)
		}
	}
	if len(definers) == 0 {
		return defined, nil, Fail(v1alpha1.ReasonPolicyDenied, "no ToolPolicy grants the route %q to this namespace; an administrator must define it in a policy's spec.egress.routes", name)
	}
	return defined, definers, nil
}

// checkRoute's errors begin with the field at fault.
func checkRoute(r v1alpha1.Route) (route.Rule, error) {
	rule, err := route.Parse(r.Name, r.URL, r.Methods)
	switch {
	case err != nil:
	case r.CABundle != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(r.CABundle)):
		err = errors.New("caBundle: holds no PEM certificate; give it as text, from -----BEGIN CERTIFICATE----- on, and not in base64")
	case r.Credential != nil:
		err = checkCredential(r.Credential)
	}
	return rule, err
}

// Routes is nil for a plan without any.
func (p *Plan) Routes() []Route {
	if p.Network == nil {
		return nil
	}
	return p.Network.Routes
}

// Trust gives a plan with routes the CA that its tool is to trust.
func (p *Plan) Trust(authority grant.Authority) {
	if len(p.Routes()) == 0 {
		return
	}
	p.Network.Authority = authority
	if p.StartsAhead() {
		// Its process may have read the certificate already, so a new CA needs new warm Pods.
		p.Shape.Revision = wire.Sum([]byte(p.Shape.Revision + authority.ID))[:16]
	}
}
