package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/net/http/httpguts"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/protocol/grant"
)

func withRoutes(routes string) string { return `egress: {routes: [` + routes + `]}` }

func TestARouteNeedsOneSoundDefinition(t *testing.T) {
	const plain = `{name: api, url: "https://a.test/v1/"}`
	with := func(credential string) []string {
		return []string{withRoutes(`{name: api, url: "https://a.test/", credential: {secretKeyRef: {name: s, key: k}, ` + credential + `}}`)}
	}
	for name, c := range map[string]struct {
		network  string
		policies []string
		want     string
	}{
		"hosts grant no route":            {`routes: [api]`, []string{`egress: {hosts: ["*"]}`}, `no ToolPolicy grants the route "api"`},
		"a route grants no host":          {`allow: [a.test]`, []string{withRoutes(plain)}, "no ToolPolicy grants egress"},
		"neither bounds the other":        {`routes: [api], allow: [b.test]`, []string{withRoutes(plain), `egress: {hosts: [b.test]}`}, ""},
		"two policies may agree":          {`routes: [api]`, []string{withRoutes(plain), withRoutes(plain)}, ""},
		"two policies may not differ":     {`routes: [api]`, []string{withRoutes(plain), withRoutes(`{name: api, url: "https://b.test/"}`)}, `ToolPolicy "p0" has another route api`},
		"another's fault is not its own":  {`routes: [api]`, []string{withRoutes(plain + `, {name: bad, url: "https://*/"}`)}, ""},
		"a bad URL names the route":       {`routes: [api]`, []string{withRoutes(`{name: api, url: "https://a.test/?k"}`)}, "route api: url: has a query"},
		"two routes must differ":          {`routes: [api, b]`, []string{withRoutes(plain + `, {name: b, url: "https://A.test/v1/"}`)}, "a method in common"},
		"a caBundle is PEM":               {`routes: [api]`, []string{withRoutes(`{name: api, url: "https://a.test/", caBundle: LS0tLS1C}`)}, "not in base64"},
		"a header cannot frame a request": {`routes: [api]`, with(`header: host`), "credential.header"},
		"a header is one name":            {`routes: [api]`, with(`header: "A: b"`), "credential.header"},
		"a prefix is one line":            {`routes: [api]`, with(`prefix: "a\r\nB: "`), "credential.prefix"},
		"a scheme needs its space":        {`routes: [api]`, with(`prefix: Bearer`), `write "Bearer "`},
		"a username has no colon":         {`routes: [api]`, with(`username: "a:b"`), "credential.username"},
	} {
		t.Run(name, func(t *testing.T) {
			_, got := plan.ForTool(registered(t, `sandbox: {network: {`+c.network+`}}`), selected(t, c.policies...))
			refusedWith(t, got, c.want)
		})
	}
}

func TestOnlyAToolNamesARoute(t *testing.T) {
	inline := &v1alpha1.ToolExecution{Spec: v1alpha1.ToolExecutionSpec{Sandbox: &v1alpha1.Sandbox{
		Image: "a", Command: []string{"a"}, Network: &v1alpha1.Network{Routes: []string{"api"}},
	}}}
	_, got := plan.For(inline, nil, selected(t, withRoutes(`{name: api, url: "https://a.test/"}`)))
	refusedWith(t, got, "only a registered Tool may name a route")
}

func TestARouteHasItsOwnPolicysRangesAndFollowsItInASession(t *testing.T) {
	policies := func(methods string) plan.Policies {
		return selected(t, `egress: {hosts: [b.test], privateCIDRs: [10.2.0.0/16]}`,
			`egress: {routes: [{name: api, url: "https://a.test", methods: [`+methods+`]}], privateCIDRs: [10.1.0.0/16]}`)
	}
	p, refusal := plan.ForTool(registered(t, `sandbox: {network: {allow: [b.test], routes: [api]}}`), policies("GET, PUT"))
	refusedWith(t, refusal, "")
	if got := fmt.Sprint(p.Network.PrivateCIDRs, p.Routes()[0].PrivateCIDRs); got != "[10.2.0.0/16] [10.1.0.0/16]" {
		t.Errorf("got %s", got)
	}
	committed, _ := plan.FromTerms(p.Terms())
	if narrowed, _ := committed.UnderPolicies(policies("GET")); fmt.Sprint(narrowed.Routes()[0].Methods, committed.Routes()[0].Methods) != "[GET] [GET PUT]" {
		t.Errorf("got %+v", narrowed.Routes())
	}
	_, refusal = committed.UnderPolicies(policies("GET")[:1])
	refusedWith(t, refusal, `no ToolPolicy grants the route "api"`)
}

func TestANewAuthorityReplacesOnlyPodsThatHaveReadTheOld(t *testing.T) {
	for spec, replaced := range map[string]bool{"kernel: {}\n": true, "": false} {
		revision := func(id string) string {
			p, refusal := plan.ForTool(registered(t, spec+`sandbox: {network: {routes: [api]}}`), selected(t, withRoutes(`{name: api, url: "https://a.test"}`)))
			refusedWith(t, refusal, "")
			p.Trust(grant.Authority{ID: id})
			return p.Shape.Revision
		}
		if (revision("old") != revision("new")) != replaced {
			t.Errorf("%q: replaced is not %t", spec, replaced)
		}
	}
}

func TestASecretAsPeopleMakeIt(t *testing.T) {
	bearer := &v1alpha1.Credential{Prefix: "Bearer "}
	for secret, want := range map[string]string{
		"s3cret":               "Bearer s3cret",
		"s3cret\n":             "Bearer s3cret",
		"\ufeff s3cret \r\n\n": "Bearer s3cret",
		" \n":                  "is empty",
		"s3cret\nX-Admin: 1":   "has more than one line",
		"\xff\xfes\x003\x00":   "holds a NUL, as text in UTF-16",
		"\u201cs3cret\u201d":   "holds a character other than",
	} {
		got, err := plan.HeaderValue(bearer, []byte(secret))
		if (err == nil && got != want) || (err != nil && (!strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "s3cret"))) {
			t.Errorf("%q: got %q, %v", secret, got, err)
		}
	}
	if got, _ := plan.HeaderValue(&v1alpha1.Credential{Username: "me"}, []byte("pä:ss\n")); got != "Basic bWU6cMOkOnNz" {
		t.Errorf("got %q", got)
	}
}

func FuzzHeaderValue(f *testing.F) {
	f.Add([]byte("a\r\nb"), "")
	f.Add([]byte("\ufeffa\n"), "me")
	f.Fuzz(func(t *testing.T, secret []byte, username string) {
		if value, err := plan.HeaderValue(&v1alpha1.Credential{Username: username}, secret); err == nil && (value == "" || !httpguts.ValidHeaderFieldValue(value)) {
			t.Fatalf("%q is accepted as %q", secret, value)
		}
	})
}
