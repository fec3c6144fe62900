package e2e

import (
	_ "embed"
	"fmt"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/test/harness"
)

var (
	//go:embed testdata/proxy/Get.java
	javaClient string
	//go:embed testdata/proxy/get.js
	axiosLikeClient string
)

func proxyClient(command ...string) *harness.Builder {
	return harness.Command(harness.ToolboxImage, command...).Timeout(180)
}

// Not parallel: a JVM needs more CPU than a busy node gives a sandbox.
func TestProxyClients(t *testing.T) {
	ns := harness.NewNamespace(t)
	w := webs{ns: ns, api: ns.WebServer(t, "api")}
	grantEgress(t, ns, w.api.CIDR())
	for name, test := range map[string]func(*testing.T){
		"the origin sees the request target byte for byte":     w.exactTargets,
		"Java reaches the allowed host, and loopback directly": w.java,
		"Java is told nothing when no host is allowed":         w.javaWithoutHosts,
		"an https URL without CONNECT is served":               w.httpsWithoutConnect,
		"its origin's certificate is verified":                 w.untrustedOrigin,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func (w webs) exactTargets(t *testing.T) {
	script, want := "", ""
	for _, target := range []string{"/a%2fb^c/echo", "//a|b/echo", "/echo?", "/%zz/echo?%zz", "/Größe/echo", "/a/../b/./echo"} {
		script += fmt.Sprintf("curl -sS --request-target 'http://%[1]s%[2]s' http://%[1]s/ | sed -n 1p\n", w.api.Host, target)
		want += "GET " + target + " HTTP/1.1\n"
	}
	harness.Expect(t, w.ns.Run(t, proxyClient("bash", "-c", script).Allow(w.api.Host))).Completed().Stdout(want)
}

func (w webs) java(t *testing.T) {
	call := proxyClient("java", "Get.java", "http://"+w.api.Host+"/", "https://"+w.api.Host+"/").
		File("Get.java", javaClient).File("ca.pem", w.api.CA).Env("JAVA_TOOL_OPTIONS", "-Down=kept")
	execution := w.ns.Run(t, call.Allow(w.api.Host))
	remote := fmt.Sprintf("200 %[1]d, 200 %[1]d\n", harness.WebPageBytes)
	harness.Expect(t, execution).Completed().Stdout("kept\n" + remote + remote + strings.Repeat("200 0, 200 0\n", 2))
	tallied(t, execution, harness.WebPageBytes, w.api.Host+":80 Allowed 2", w.api.Host+":443 Allowed 2")
}

func (w webs) javaWithoutHosts(t *testing.T) {
	call := proxyClient("bash", "-c", "printenv JAVA_TOOL_OPTIONS || echo unset")
	harness.Expect(t, w.ns.Run(t, call.Allow())).Completed().Stdout("unset\n")
}

func (w webs) likeAxios(urls ...string) *harness.Builder {
	return proxyClient("node", "get.js").Args(urls...).File("get.js", axiosLikeClient).Allow(w.api.Host)
}

func (w webs) httpsWithoutConnect(t *testing.T) {
	call := w.likeAxios("https://"+w.api.Host+"/a%2fb/echo", "https://"+w.api.Host+":8080/")
	execution := w.ns.Run(t, call.File("ca.pem", w.api.CA).Env("NODE_EXTRA_CA_CERTS", "ca.pem"))
	// These are all the headers, so the grant is not among them.
	harness.Expect(t, execution).Completed().Stdout(fmt.Sprintf(
		"200 GET /a%%2fb/echo HTTP/1.1\nHost: %[1]s\nConnection: close\n403 Toolcell: %[1]s:8080 is not in network.allow\n", w.api.Host))
	tallied(t, execution, 1, w.api.Host+":443 Allowed 1", w.api.Host+":8080 Denied 1")
}

func (w webs) untrustedOrigin(t *testing.T) {
	execution := w.ns.Run(t, w.likeAxios("https://"+w.api.Host+"/untrusted"))
	why := "the certificate of " + w.api.Host + ":443 is signed by an unknown authority"
	harness.Expect(t, execution).Completed().MessageHas(why).
		That(strings.HasPrefix(execution.Status.Stdout, "502 Toolcell: "+why), "a 502 that says why")
	tallied(t, execution, 0, w.api.Host+":443 Failed 1")
	neverAsked(t, w.api, "/untrusted")
}
