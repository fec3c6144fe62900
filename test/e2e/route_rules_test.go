package e2e

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// ruled is a session whose Tool has routes of every kind. Its calls have these variables:
//
//	$API    port 443, which has routes alone
//	$MIXED  port 8443, which has a route and is allowed too
//	$PLAIN  port 80, which has a route without TLS
//	$ALIAS  another host, which is allowed and has no route
type ruled struct {
	routed
	session *harness.Session
	// v1 and admin are what the origin answers to the credentials of those routes.
	v1, admin string
}

func (r routed) rules(t *testing.T) {
	v1, admin, encoded := harness.NewRouteSecret(t), harness.NewRouteSecret(t), &harness.RouteSecret{Name: r.ns.Name + "-encoded"}
	encoded.Create(t, base64.StdEncoding.EncodeToString([]byte("robot:"+harness.NewToken())))
	untrusted := r.onPort("9443", "untrusted", "/", v1.Bearer())
	untrusted.CABundle = ""
	tool := harness.PythonTool().Sessions().Timeout(120).Routes(r.grant(t,
		r.origin.Route("v1", "/v1", v1.Bearer(), "GET", "POST"),
		r.origin.Route("admin", "/v1/admin/", admin.Bearer()),
		r.origin.Route("key", "/key/", &v1alpha1.Credential{SecretKeyRef: v1.Ref(), Header: "X-Api-Key"}),
		r.origin.Route("encoded", "/encoded/", &v1alpha1.Credential{SecretKeyRef: encoded.Ref(), Prefix: "Basic "}),
		r.origin.Route("mirror", "/mirror/", nil),
		// No earlier run has counted a route of this name.
		r.origin.Route(r.ns.Name, "/counted/", nil),
		r.onPort("8443", "mixed", "/v1/", v1.Bearer()),
		v1alpha1.Route{Name: "plain", URL: "http://" + r.origin.Host + "/v1/", Credential: v1.Bearer()},
		untrusted,
	)...)
	// The other policies name the origin's address, and this one does not.
	r.ns.Policy(t, v1alpha1.ToolPolicySpec{Egress: &v1alpha1.EgressGrant{Routes: []v1alpha1.Route{r.origin.Route("public", "/public/", v1.Bearer())}}})
	tool.Spec.Sandbox.Network.Routes = append(tool.Spec.Sandbox.Network.Routes, "public")
	name := r.ns.CreateTool(t, r.allow(t, tool, r.origin.Host+":8443", r.origin.Alias))
	s := ruled{r, r.ns.OpenSession(t, name, v1alpha1.KeepEverything), v1.BearerFingerprint(), admin.BearerFingerprint()}
	defer s.session.Close(t)

	for _, c := range []struct{ name, arguments, want string }{
		{"the tool's own header is replaced", "-H 'Authorization: Bearer own' -H 'authorization: second' $API/v1/a", s.v1},
		{"the header may have another name", "-H 'X-Api-Key: own' $API/key/a", harness.Fingerprint(v1.Token)},
		{"basic authentication may be encoded already", "$API/encoded/a", harness.Fingerprint("Basic " + encoded.Token)},
		{"a route without a credential adds none", "$API/mirror/a", harness.Anonymous},
		{"the longest prefix wins on one connection", "$API/v1/a $API/v1/admin/a $API/v1/administer", s.v1 + s.admin + s.v1},
		{"an allowed host gets the credential on the route alone", "$MIXED/v1/a $MIXED/v2/a $MIXED/v1/b", s.v1 + harness.Anonymous + s.v1},
		{"the tool's own header passes outside the route", "-H 'Authorization: own' $MIXED/v2/a", harness.Fingerprint("own")},
		{"a redirect is the client's to follow", "-w '%{http_code}' $API/v1/redirect?/v1/refused", "302"},
		{"a redirect off the route carries no credential", "-L $MIXED/v1/redirect?/v2/a", harness.Anonymous},
	} {
		t.Run(c.name, func(t *testing.T) { r.ns.Expect(t, s.curl(c.arguments)).Completed().Stdout(c.want) })
	}
	t.Run("refusals", s.refusals)
	t.Run("another host is refused in words that Python shows", s.otherHost)
	t.Run("an encoded slash arrives as it was written", s.encodedSlash)
	t.Run("the origin's certificate is verified", s.badCertificate)
	t.Run("TLS is ended for a route's host alone and without HTTP2", s.handshakes)
	t.Run("status and log and metric name the route", s.records)
	t.Run("a connection that is cut later is reported", s.cut)
	r.neverSent(t, "refused")
}

func (s ruled) shell(script string) *harness.Builder {
	return s.session.Shell(script).Env("API", s.origin.URL("")).Env("MIXED", s.origin.URL(":8443")).
		Env("PLAIN", "http://"+s.origin.Host).Env("ALIAS", "https://"+s.origin.Alias).File("ca.pem", s.origin.CA)
}

func (s ruled) curl(arguments string) *harness.Builder {
	return s.shell("curl -sS --path-as-is " + arguments)
}

func (s ruled) refusals(t *testing.T) {
	const upgrade = "-H 'Connection: Upgrade' -H 'Upgrade: websocket' "
	for _, c := range []struct{ name, control, refused, says string }{
		{"another path", "$API/v1/a", "$API/v2/refused", "outside every route"},
		{"a path that only begins alike", "$API/v1", "$API/v1refused", "outside every route"},
		{"another method", "-X POST $API/v1/a", "-X DELETE $API/v1/refused", "method DELETE"},
		{"a method of the shorter prefix", "-X POST $API/v1/a", "-X POST $API/v1/admin/refused", "route admin"},
		{"a dot segment", "$API/v1/..a", "$API/v1/../refused", "dot segment"},
		{"an encoded dot segment", "$API/v1/%2e%2ea", "$API/v1/%2e%2e%2frefused", "dot segment"},
		{"another Host header", `-H "Host: ${API#*//}" $API/v1/a`, `-H "Host: ${ALIAS#*//}" $API/v1/refused`, "another host"},
		{"another Host header on an allowed host", `-H "Host: ${MIXED#*//}" $MIXED/v1/a`, `-H "Host: ${ALIAS#*//}" $MIXED/v1/refused`, "another host"},
		{"a private address that the route's policy does not name", "$API/v1/a", "$API/public/refused", "privateCIDRs"},
		{"a WebSocket", "$API/v1/a", upgrade + "$API/v1/refused", "WebSocket"},
		{"another path without TLS", "$PLAIN/v1/a", "$PLAIN/v2/refused", "outside every route"},
		{"another method without TLS", "$PLAIN/v1/a", "-X POST $PLAIN/v1/refused", "method POST"},
	} {
		t.Run(c.name, func(t *testing.T) {
			execution := s.ns.Run(t, s.curl(c.control+"; curl -sS --path-as-is -w '%{http_code}' "+c.refused))
			refusal, passed := strings.CutPrefix(execution.Status.Stdout, s.v1)
			harness.Expect(t, execution).Completed().That(passed, "the control to be sent with the credential").
				That(strings.HasPrefix(refusal, "Toolcell: ") && strings.Contains(refusal, c.says) && strings.HasSuffix(refusal, "403"), "a 403 that says %q", c.says).
				MessageHas(c.says)
		})
	}
}

func (s ruled) otherHost(t *testing.T) {
	call := s.session.Script("import sys, urllib.request\nfor url in sys.argv[1:]: print(urllib.request.urlopen(url).read().decode(), end='')")
	other := s.origin.Alias + ":8443"
	s.ns.Expect(t, call.Args(s.origin.URL("/v1/a"), "https://"+other+"/v1/refused")).Failed(v1alpha1.ReasonNonZeroExit).Stdout(s.v1).
		StderrHas("Tunnel connection failed: 403 ").StderrHas(other + " is not in network.allow")
}

func (s ruled) encodedSlash(t *testing.T) {
	const path = "/v1/projects/group%2Fname"
	s.ns.Expect(t, s.curl("$API"+path)).Completed().Stdout(s.v1)
	harness.Eventually(t, func() error {
		if got := s.origin.Requests(t, "/v1/projects/"); len(got) != 1 || got[0].Path != path {
			return fmt.Errorf("the origin got %+v, want %s", got, path)
		}
		return nil
	})
}

// badCertificate's two routes lead to the same certificate, and only the first has a caBundle.
func (s ruled) badCertificate(t *testing.T) {
	execution := s.ns.Run(t, s.curl("-w '%{http_code} ' $API/v1/a $API:9443/refused"))
	got := execution.Status.Stdout
	harness.Expect(t, execution).Completed().MessageHas("unknown authority").
		That(strings.HasPrefix(got, s.v1+"200 Toolcell: ") && strings.Contains(got, "unknown authority") && strings.HasSuffix(got, "502 "), "a 502 that says why")
}

// pythonHandshake defines shake, which prints whose certificate a host shows and the protocol agreed.
const pythonHandshake = `
import http.client, os, ssl
def shake(host, *protocols):
    context = ssl.create_default_context()
    context.load_verify_locations('ca.pem')
    context.set_alpn_protocols(protocols)
    connection = http.client.HTTPSConnection(os.environ['HTTPS_PROXY'].removeprefix('http://'), context=context)
    connection.set_tunnel(host, 443)
    try:
        connection.connect()
    except ssl.SSLError:
        return print('refused')
    origins = ssl.create_default_context(cafile='ca.pem').get_ca_certs()[0]['subject']
    print('origin' if connection.sock.getpeercert()['issuer'] == origins else 'proxy', connection.sock.selected_alpn_protocol())
`

func (s ruled) handshakes(t *testing.T) {
	script := pythonHandshake + fmt.Sprintf("shake(%q, 'h2')\nshake(%q, 'h2', 'http/1.1')\nshake(%[2]q, 'h2')", s.origin.Alias, s.origin.Host)
	s.ns.Expect(t, s.session.Script(script).File("ca.pem", s.origin.CA)).Completed().Stdout("origin None\nproxy http/1.1\nrefused\n").
		MessageHas("only HTTP/2")
}

func (s ruled) records(t *testing.T) {
	execution := s.ns.Run(t, s.curl("$API/counted/hush $API/counted/a?hush; curl -sS -X PUT $API/counted/refused; curl -sS --cacert ca.pem $ALIAS/a"))
	harness.Expect(t, execution).Completed()
	route := s.ns.Name
	var got []string
	for _, e := range execution.Status.Egress {
		if e.Requests == 0 {
			continue // The last bytes of an earlier call's connection moved while this one ran.
		}
		got = append(got, fmt.Sprintf("%s %q %q %s %d", e.Host, e.Route, e.Method, e.Decision, e.Requests))
		harness.Expect(t, execution).That(e.Decision != v1alpha1.DecisionAllowed || (e.BytesSent > 0 && e.BytesReceived > 0), "bytes in %+v", e)
	}
	if diff := cmp.Diff([]string{
		fmt.Sprintf(`%s %q "GET" Allowed 2`, s.origin.Host, route),
		fmt.Sprintf(`%s %q "PUT" Denied 1`, s.origin.Host, route),
		s.origin.Alias + ` "" "" Allowed 1`,
	}, got); diff != "" {
		t.Errorf("status.egress (-want +got):\n%s", diff)
	}

	harness.Eventually(t, func() error {
		var logged []string
		for _, line := range proxyDecisions(t, s.session) {
			if strings.Contains(fmt.Sprint(line), "hush") {
				t.Fatalf("the log has a path or a query: %v", line)
			}
			if line["route"] == route {
				logged = append(logged, fmt.Sprint(line["decision"], " ", line["method"]))
			}
		}
		if slices.Sort(logged); !slices.Equal(logged, []string{"Allowed GET", "Allowed GET", "Denied PUT"}) {
			return fmt.Errorf("the proxy logged %q for the route", logged)
		}
		return nil
	})

	counts := map[string]float64{}
	for _, replica := range scrape(t, s.ns, "", replicaURLs(t, "toolcell-egress-proxy", "http", "9090")...) {
		for _, decision := range []string{"Allowed", "Denied"} {
			counts[decision] += replica.series()[fmt.Sprintf(`toolcell_proxy_route_requests_total{decision=%q,route=%q}`, decision, route)]
		}
	}
	if counts["Allowed"] != 2 || counts["Denied"] != 1 {
		t.Errorf("the replicas counted %v", counts)
	}
}

// cut starts TLS for another name than the tunnel's, which the proxy finds only after it has allowed the tunnel.
func (s ruled) cut(t *testing.T) {
	execution := s.ns.Run(t, s.curl("--cacert ca.pem $ALIAS/a; curl -s --cacert ca.pem --connect-to ::${ALIAS#*//}: $API/refused || echo cut"))
	egress := execution.Status.Egress
	harness.Expect(t, execution).Completed().Stdout(harness.Anonymous+"cut\n").MessageHas(s.origin.Host).
		That(len(egress) == 1 && egress[0].Requests == 2 && egress[0].Cut == 1, "one of two connections cut, in %+v", egress)
}
