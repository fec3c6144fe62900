package harness

import (
	"crypto/rand"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// NewToken returns a word that occurs nowhere else, and that may be an object's name.
func NewToken() string { return "t" + strings.ToLower(rand.Text()) }

// RouteSecret is a Secret in Toolcell's namespace, for the credential of a route.
type RouteSecret struct {
	Name string
	// Token is its value, without the newline that ends it.
	Token string
}

const routeSecretKey = "token"

// NewRouteSecret creates one with a new token, until the test ends.
func NewRouteSecret(t testing.TB) *RouteSecret {
	t.Helper()
	s := &RouteSecret{Name: "route-" + NewToken()}
	s.Create(t, NewToken())
	return s
}

// Create creates the Secret until the test ends.
func (s *RouteSecret) Create(t testing.TB, token string) {
	t.Helper()
	s.Token = token
	CreateForTest(t, s.object())
}

// Change gives the Secret a new token.
func (s *RouteSecret) Change(t testing.TB) {
	t.Helper()
	s.Token = NewToken()
	if err := Client(t).Update(t.Context(), s.object()); err != nil {
		t.Fatalf("changing Secret %s: %v", s.Name, err)
	}
}

// object ends the value with a newline, as echo or an editor does.
func (s *RouteSecret) object() *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: System.Name, Name: s.Name},
		StringData: map[string]string{routeSecretKey: s.Token + "\n"},
	}
}

// Ref names the token.
func (s *RouteSecret) Ref() v1alpha1.CredentialSource {
	return v1alpha1.CredentialSource{Name: s.Name, Key: routeSecretKey}
}

// Bearer is a credential that sends the token as a bearer's.
func (s *RouteSecret) Bearer() *v1alpha1.Credential {
	return &v1alpha1.Credential{SecretKeyRef: s.Ref(), Prefix: "Bearer "}
}

// BearerFingerprint is what an Origin answers to Bearer, with the present token.
func (s *RouteSecret) BearerFingerprint() string { return Fingerprint("Bearer " + s.Token) }

// Route is a route to a path on port 443, which trusts the Origin's CA.
func (o *Origin) Route(name, path string, credential *v1alpha1.Credential, methods ...string) v1alpha1.Route {
	return v1alpha1.Route{Name: name, URL: o.URL(path), Methods: methods, Credential: credential, CABundle: o.CA}
}

// Grant is a policy's grant of routes to this Origin, and of no hosts.
func (o *Origin) Grant(routes ...v1alpha1.Route) v1alpha1.ToolPolicySpec {
	return v1alpha1.ToolPolicySpec{Egress: &v1alpha1.EgressGrant{Routes: routes, PrivateCIDRs: []string{o.CIDR()}}}
}

// Routes sets the sandbox's network to the routes.
func (b *ToolBuilder) Routes(names ...string) *ToolBuilder {
	b.Spec.Sandbox.Network = &v1alpha1.Network{Routes: names}
	return b
}
