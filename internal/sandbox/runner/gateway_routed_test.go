package runner

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/proxy"
)

// inBothSchemes runs a test for an https:// and an http:// route, which take different ways through the runner and the proxy.
func inBothSchemes(t *testing.T, serve http.HandlerFunc, test func(t *testing.T, r *routedRig, site string)) {
	for _, scheme := range []string{"https", "http"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			test(t, newRoutedRig(t, scheme == "https", proxy.Limits{}, serve), scheme+"://a.test")
		})
	}
}

func TestARouteAddsItsCredentialAndOpensNothingElse(t *testing.T) {
	inBothSchemes(t, nil, func(t *testing.T, r *routedRig, site string) {
		r.grant(nil, r.route("api", site+"/v1/", "GET", "POST"), r.route("admin", site+"/v1/admin/"))
		r.expect("200 [Bearer api-token]", "GET "+site+"/v1/a%2fb?q=1;r=%zz", "Authorization", "mine", "Connection", "Authorization")
		r.expect("200 [Bearer api-token]", "POST "+site+"/v1/b", "X-Http-Method-Override", "GET", "Connection", "Upgrade", "Upgrade", "h2c")
		r.expect("200 [Bearer admin-token]", "GET "+site+"/v1/admin/c")
		allowed := r.arrived.String()
		contains(t, allowed, "GET a.test /v1/a%2fb?q=1;r=%zz ")

		r.expect("403 Toolcell: the path is outside every route; route api opens "+site+"/v1/ for GET, POST", "GET "+site+"/v2/")
		r.expect("403 Toolcell: the path has a dot segment", "GET "+site+"/v1/%2e%2e/v2/")
		r.expect("403 Toolcell: the method POST is not allowed; route admin", "POST "+site+"/v1/admin/c")
		r.expect("403 Toolcell: the header X_http_method_override", "POST "+site+"/v1/", "X_HTTP_Method_Override", "DELETE")
		r.expect("403 Toolcell: the parameter _method", "POST "+site+"/v1/?a=1&%5Fmethod=delete")
		r.expect("403 Toolcell: the header X-Original-Url", "GET "+site+"/v1/", "X-Original-URL", "/v2/")
		r.expect("403 Toolcell: route api does not carry WebSocket", "GET "+site+"/v1/", "Connection", "Upgrade", "Upgrade", "websocket")
		r.expect("Toolcell: b.test:443 is not in network.allow, and no route takes the request; route api", "GET https://b.test/v1/")
		if now := r.arrived.String(); now != allowed || strings.Contains(now, "h2c") {
			t.Errorf("the origin got:\n%s", now)
		}
		tallies := r.tallied()
		contains(t, tallies, "api GET Allowed 1 cut 0", "api POST Allowed 1 ", "admin GET Allowed 1 ", "admin POST Denied 1 ", "\n GET Denied 2 ", "api POST Denied 2 ")
		contains(t, r.audit.String(), "route=api method=POST host=a.test", "address=192.0.2.1", "route=admin method=POST")
		if all := tallies + r.audit.String(); strings.Contains(all, "-token") || strings.Contains(all, "/v2/") {
			t.Errorf("a credential or a path is recorded:\n%s", all)
		}
	})
}

func TestAnAllowedHostGetsTheCredentialOnTheRouteAlone(t *testing.T) {
	inBothSchemes(t, nil, func(t *testing.T, r *routedRig, site string) {
		r.grant([]string{"a.test"}, r.route("api", site+"/v1/"))
		for _, line := range []string{"GET /v2/", "POST /v1/", "GET /v1/../v2/", "GET //v1/"} {
			method, path, _ := strings.Cut(line, " ")
			r.expect("200 [Bearer api-token]", "GET "+site+"/v1/")
			r.expect("200 [mine]", method+" "+site+path, "Authorization", "mine")
			contains(t, r.arrived.String(), method+" a.test "+path+" map[Accept-Encoding:[gzip] Authorization:[mine]")
		}
		contains(t, r.tallied(), "api GET Allowed 4 ", "\n GET Allowed 3 ", "\n POST Allowed 1 ")
	})
}

func TestARouteFollowsNoRedirectAndStreamsBothWays(t *testing.T) {
	const size = 8 << 20
	inBothSchemes(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		case "/drip":
			w.Header().Set("Content-Length", "10")
			fmt.Fprint(w, "first")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		default:
			body, _ := io.ReadAll(r.Body)
			_, _ = w.Write(body)
		}
	}, func(t *testing.T, r *routedRig, site string) {
		r.grant(nil, r.route("api", site, "GET", "PUT"))
		r.expect("302 ", "GET "+site+"/moved")
		large := strings.Repeat("0123456789abcdef", size/16)
		if got := r.do("PUT "+site+"/echo", strings.NewReader(large)); got != "200 "+large {
			t.Errorf("%d bytes came back", len(got))
		}
		response, err := r.client.Get(site + "/drip")
		check(t, err)
		_, err = io.ReadFull(response.Body, make([]byte, len("first")))
		check(t, err)
		response.Body.Close()
		r.client.CloseIdleConnections()
		tallies := r.finish()
		if put := tallies[1]; strings.Contains(r.arrived.String(), "/elsewhere") || put.BytesSent < size || put.BytesReceived < size || tallies[0].BytesSent > 8<<10 {
			t.Errorf("got %+v, and the origin:\n%s", tallies, &r.arrived)
		}
	})
}

func TestTheTLSNameAndTheHostMustAgreeWithTheRoute(t *testing.T) {
	r := newRoutedRig(t, true, proxy.Limits{}, nil)
	r.grant([]string{"b.test"}, r.route("api", "https://a.test/"))
	r.expect("200 [Bearer api-token]", "GET https://a.test/", "Host", "A.test.:443")
	r.expect("403 Toolcell: the request names another host", "GET https://a.test/", "Host", "b.test")
	r.expect("403 Toolcell: the request names another host", "GET https://a.test/", "Host", "a.test:8443")
	r.expect("403 Toolcell: a.test:443 is not in network.allow", "GET http://a.test:443/")
	for _, config := range []*tls.Config{{ServerName: "b.test"}, {ServerName: "a.test", NextProtos: []string{"h2"}, RootCAs: r.tls.RootCAs}, {ServerName: "a.test"}} {
		conn := r.connect("a.test:443")
		if err := tls.Client(conn, config).Handshake(); err == nil {
			t.Errorf("a handshake for %s %s passed", config.ServerName, config.NextProtos)
		}
		_, _ = io.Copy(io.Discard, conn)
		conn.Close()
	}
	contains(t, r.audit.String(), "starts TLS for", "speaks only HTTP/2, as gRPC does")
	contains(t, r.tallied(), " GET Denied 2 ", " CONNECT Denied 2 ", " CONNECT Failed 1 cut 0: the tool gave up its TLS handshake")
	if requests := strings.Count(r.arrived.String(), "\n"); requests != 1 {
		t.Errorf("the origin got %d requests", requests)
	}
}

func TestAHostWithoutARouteIsNotDecrypted(t *testing.T) {
	r := newRoutedRig(t, true, proxy.Limits{}, nil)
	r.grant([]string{"a.test:8443"}, r.route("api", "https://a.test/"))
	r.expect("200 [Bearer api-token]", "GET https://a.test/")
	r.expect("unknown authority", "GET https://a.test:8443/")
	r.tls.RootCAs.AppendCertsFromPEM([]byte(r.originCA))
	r.expect("200 []", "GET https://a.test:8443/")
}

func TestARouteServesClientsThatTunnelHTTPOrLeaveTLSToTheProxy(t *testing.T) {
	r := newRoutedRig(t, true, proxy.Limits{}, nil)
	r.grant(nil, r.route("api", "https://a.test/v1/"))
	contains(t, ask(t, r.gateway, "GET https://a.test/v1/"), "200 [Bearer api-token]")
	contains(t, ask(t, r.gateway, "GET https://a.test/v2/"), "403 Toolcell: the path is outside")
	if got := r.tallied(); !strings.HasPrefix(got, "api GET Allowed 1 cut 0: \n GET Denied 1 ") || strings.Count(got, "\n") != 2 {
		t.Errorf("got %s", got)
	}

	r = newRoutedRig(t, false, proxy.Limits{}, nil)
	r.grant(nil, r.route("api", "http://a.test/v1/"))
	conn := r.connect("a.test:80")
	fmt.Fprint(conn, "GET /v1/ HTTP/1.1\r\nHost: a.test\r\n\r\nGET /v2/ HTTP/1.1\r\nHost: a.test\r\n\r\n")
	answers, _ := io.ReadAll(conn)
	contains(t, string(answers), "[Bearer api-token]", "403 Forbidden")
}

func TestARouteFailsClosed(t *testing.T) {
	r := newRoutedRig(t, true, proxy.Limits{}, nil)
	_, otherCA := tlsOrigin(t, time.Hour)
	wrongCA, noCA, noRange, noSecret, stolen := r.route("a", "https://a.test/a"), r.route("b", "https://a.test/b"), r.route("c", "https://a.test/c"), r.route("d", "https://a.test/d"), r.route("e", "https://a.test/e")
	wrongCA.CABundle, noCA.CABundle, noRange.PrivateCIDRs, noSecret.Credential, stolen.Credential = string(otherCA), "", nil, nil, wrongCA.Credential
	r.grant(nil, wrongCA, noCA, noRange, noSecret, stolen)
	r.expect("502 Toolcell: the certificate of a.test:443 is signed by an unknown authority", "GET https://a.test/a")
	r.expect("502 Toolcell: the certificate of a.test:443 is signed by an unknown authority; an administrator", "GET https://a.test/b")
	r.expect("403 Toolcell: a.test is at a private address", "GET https://a.test/c")
	r.expect("502 Toolcell: the Secret of route d is missing", "GET https://a.test/d")
	r.expect("502 Toolcell: the credential of route e was not sealed for this grant", "GET https://a.test/e")
	if got := r.arrived.String(); got != "" {
		t.Errorf("the origin got %s", got)
	}
}

func TestAKeptConnectionGetsTheNewestGrant(t *testing.T) {
	r := newRoutedRig(t, true, proxy.Limits{}, nil)
	route := r.route("api", "https://a.test/")
	for _, credential := range []string{"first", "second"} {
		r.grant(nil, r.sealed(route, credential))
		r.expect("200 ["+credential+"]", "GET https://a.test/")
	}
	route.PrivateCIDRs = nil
	r.grant(nil, route)
	r.expect("403 Toolcell: a.test is at a private address", "GET https://a.test/")
	if from := regexp.MustCompile(`from=\S+`).FindAllString(r.audit.String(), -1); len(from) != 3 || len(slices.Compact(from)) != 1 {
		t.Errorf("the connection was not kept:\n%s", &r.audit)
	}
}

func TestABodyThatTheOriginLeavesUnreadBecomesNoRequest(t *testing.T) {
	r := newRoutedRig(t, true, proxy.Limits{}, nil)
	r.grant(nil, r.route("api", "https://a.test/", "GET", "POST"))
	for body, kept := range map[string]bool{"": true, "DELETE /all HTTP/1.1\r\nX: ": false} {
		for _, method := range []string{"GET", "POST"} {
			r.do(method+" https://a.test/", strings.NewReader(body))
			r.expect("200", "GET https://a.test/next")
			lines := slices.Collect(strings.Lines(r.arrived.String()))
			first, next := lines[len(lines)-2], lines[len(lines)-1]
			if same := strings.Fields(first)[0] == strings.Fields(next)[0]; same != kept || strings.Contains(first, "Connection:[close]") == kept {
				t.Errorf("the origin got:\n%s%s", first, next)
			}
		}
	}
}

func TestAnOriginMayAnswerDuringAnUpload(t *testing.T) {
	inBothSchemes(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex()
		w.(http.Flusher).Flush()
		_, _ = io.Copy(w, r.Body)
	}, func(t *testing.T, r *routedRig, site string) {
		r.grant(nil, r.route("api", site, "POST"))
		rest, upload := io.Pipe()
		response, err := r.client.Post(site, "text/plain", io.MultiReader(strings.NewReader("before "), rest))
		check(t, err)
		defer response.Body.Close()
		fmt.Fprint(upload, "and after")
		upload.Close()
		if got, err := io.ReadAll(response.Body); string(got) != "before and after" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

// A quick origin's answer races the end of the proxy's sending, so this takes many requests.
func TestAToolKeepsItsConnectionAfterABodyThatTheOriginHasRead(t *testing.T) {
	answer := strings.Repeat("x", 100_000)
	inBothSchemes(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		fmt.Fprint(w, answer)
	}, func(t *testing.T, r *routedRig, site string) {
		r.grant(nil, r.route("api", site, "POST"))
		for i := range 500 {
			response, err := r.client.Post(site, "application/json", strings.NewReader("{}"))
			check(t, err)
			got, err := io.ReadAll(response.Body)
			response.Body.Close()
			if string(got) != answer || err != nil {
				t.Fatalf("request %d got %d bytes, %v", i, len(got), err)
			}
			// The runner serves one plain request a connection.
			if response.Close && response.TLS != nil {
				t.Fatalf("request %d was told to close its connection", i)
			}
		}
	})
}

func TestTheOriginGetsTheTargetThatWasCheckedAndTheToolOneContinue(t *testing.T) {
	r := newRoutedRig(t, false, proxy.Limits{}, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body) })
	r.grant(nil, r.route("api", "http://a.test/v1/", "POST"))
	for target, want := range map[string]string{
		"/v1/a?":                              "100 200",
		"http://a.test/v1/b?method=DELETE":    "100 200",
		"/v1/?.method=DELETE":                 "403",
		"x:/a?_method=DELETE&y=://h/v1/items": "403",
	} {
		conn := r.connect("a.test:80")
		fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: a.test\r\nExpect: 100-continue\r\nConnection: close\r\nContent-Length: 1\r\n\r\nx", target)
		answers, _ := io.ReadAll(conn)
		conn.Close()
		if got := regexp.MustCompile(`\b(100|200|403)\b`).FindAllString(string(answers), -1); strings.Join(got, " ") != want {
			t.Errorf("%s: got %s", target, answers)
		}
	}
	contains(t, r.arrived.String(), " /v1/a? ", " /v1/b?method=DELETE ")
}

func TestACutIsTalliedBeforeTheToolSeesIt(t *testing.T) {
	limits := proxy.Limits{Connections: 9, GrantConnections: 9, GrantBytes: 1 << 20, Idle: time.Hour}
	for name, c := range map[string]struct {
		address, want string
		routed        bool
	}{
		"a route":           {"https://a.test/", "api GET Allowed 1 cut 1", true},
		"a plain route":     {"http://a.test/", "api GET Allowed 1 cut 1", true},
		"a tunnel":          {"https://a.test/", "  Allowed 1 cut 1", false},
		"a request":         {"http://a.test/", "  Allowed 1 cut 1", false},
		"a large plain one": {"http://a.test/sized", "  Allowed 1 cut 1", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRoutedRig(t, strings.HasPrefix(c.address, "https"), limits, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/sized" {
					w.Header().Set("Content-Length", fmt.Sprint(1<<30))
				}
				for chunk := make([]byte, 64<<10); r.Context().Err() == nil; {
					_, _ = w.Write(chunk)
				}
			})
			if c.routed {
				r.grant(nil, r.route("api", c.address))
			}
			r.tls.RootCAs.AppendCertsFromPEM([]byte(r.originCA))
			var ofTheCall wire.Egress
			call := r.gateway.traffic.startTallies(func(f wire.Frame) { ofTheCall = *f.Egress })
			r.expect("unexpected EOF", "GET "+c.address)
			if call.finish(); ofTheCall.Tallies[0].Cut != 1 {
				t.Errorf("a call that ends at once has %+v", ofTheCall)
			}
			contains(t, r.tallied(), c.want+": the execution has moved its limit")
		})
	}
}

func TestARequestThatTheToolLeavesIsTallied(t *testing.T) {
	for _, leavesTLSToTheProxy := range []bool{false, true} {
		arrived := make(chan struct{})
		r := newRoutedRig(t, leavesTLSToTheProxy, proxy.Limits{}, func(_ http.ResponseWriter, r *http.Request) {
			close(arrived)
			<-r.Context().Done()
		})
		var conn *net.TCPConn
		want := "Failed 1 cut 0: " + wire.ToolLeft
		if leavesTLSToTheProxy {
			r.grant(nil, r.route("api", "https://a.test/"))
			conn = send(t, r.gateway.address, "GET https://a.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n")
		} else {
			r.grant(nil, r.route("api", "http://a.test/"))
			conn, want = r.connect("a.test:80"), "api GET "+want
			fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n")
		}
		<-arrived
		contains(t, r.audit.String(), "decision=Allowed")
		check(t, conn.CloseWrite())
		_, _ = bufio.NewReader(conn).ReadByte()
		contains(t, r.tallied(), want)
	}
}

func TestAToolWithRoutesKeepsTheRootsThatItHad(t *testing.T) {
	t.Chdir(t.TempDir())
	_, own := tlsOrigin(t, time.Hour)
	check(t, os.WriteFile("own.pem", own, 0o644))
	trust, err := writeRouteTrust("all.pem", "the CA", []string{"SSL_CERT_FILE=own.pem", "CURL_CA_BUNDLE=later.pem"})
	check(t, err)
	check(t, os.WriteFile("later.pem", own, 0o644))
	all, _ := os.ReadFile("all.pem")
	if !bytes.HasPrefix(all, []byte("the CA\n")) || !bytes.Contains(all, own) || bytes.Count(all, []byte("BEGIN CERTIFICATE")) < 50 {
		t.Errorf("the file has %d bytes", len(all))
	}
	got := strings.Join(trust.addTo([]string{"SSL_CERT_FILE=own.pem", "PIP_CERT=absent", "CURL_CA_BUNDLE=later.pem"}), " ")
	if got != "CURL_CA_BUNDLE=later.pem SSL_CERT_FILE=all.pem REQUESTS_CA_BUNDLE=all.pem NODE_EXTRA_CA_CERTS=all.pem GIT_SSL_CAINFO=all.pem PIP_CERT=all.pem" {
		t.Errorf("got %s", got)
	}
}

func TestARoutedConnectionCountsAsThreeOfAReplicas(t *testing.T) {
	r := newRoutedRig(t, true, proxy.Limits{Connections: 6, GrantConnections: 9, GrantBytes: 1 << 20, Idle: time.Hour}, nil)
	r.grant(nil, r.route("api", "https://a.test/"))
	r.connect("a.test:443")
	r.connect("a.test:443")
	r.expect("the proxy is full", "GET https://a.test/")
}
