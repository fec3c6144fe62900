package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// pythonGet defines get, which prints a page's size, or the status that refused it.
const pythonGet = `
import re, ssl, urllib.request
def get(url):
    context = ssl.create_default_context(cafile='ca.pem') if url.startswith('https') else None
    try:
        print(len(urllib.request.urlopen(url, context=context).read()))
    except urllib.error.HTTPError as e:
        print(e.code)
    except urllib.error.URLError as e:
        print(re.sub(r'Tunnel connection failed: (\d+).*', r'\1', str(e.reason)))
`

var page = fmt.Sprintln(harness.WebPageBytes)

func gets(urls ...string) (script string) {
	for _, url := range urls {
		script += fmt.Sprintf("get(%q)\n", url)
	}
	return script
}

func withCurl(script string) *harness.Builder {
	return harness.Command(harness.PythonImage, "sh", "main.sh").File("main.sh", script)
}

// grantEgress lets sandboxes list the Services of the namespace, and reach those at the given ranges.
func grantEgress(t *testing.T, ns *harness.Namespace, cidrs ...string) {
	t.Helper()
	services := "*." + ns.Name + ".svc.cluster.local"
	ns.Policy(t, v1alpha1.ToolPolicySpec{Egress: &v1alpha1.EgressGrant{
		Hosts: []string{services, services + ":8080", services + ":5432"}, PrivateCIDRs: cidrs,
	}})
}

// tallied checks all of status.egress, as "host:port decision requests", and that only allowed traffic has bytes.
func tallied(t *testing.T, execution *v1alpha1.ToolExecution, leastReceived int64, want ...string) {
	t.Helper()
	var got []string
	for _, e := range execution.Status.Egress {
		got = append(got, fmt.Sprintf("%s:%d %s %d", e.Host, e.Port, e.Decision, e.Requests))
		if e.Decision == v1alpha1.DecisionAllowed {
			harness.Expect(t, execution).That(e.BytesSent > 0 && e.BytesReceived >= leastReceived, "bytes sent, and %d received, in %+v", leastReceived, e)
		} else {
			harness.Expect(t, execution).That(e.BytesSent == 0 && e.BytesReceived == 0, "no bytes in %+v", e)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("status.egress (-want +got):\n%s", diff)
	}
}

func neverAsked(t *testing.T, server *harness.WebServer, path string) {
	t.Helper()
	if slices.Contains(server.Requests(t), path) {
		t.Errorf("%s was asked for %s", server.Host, path)
	}
}

// proxyDecisions returns the lines that the proxy's replicas logged for an execution or a session.
func proxyDecisions(t *testing.T, of metav1.Object) (lines []map[string]any) {
	t.Helper()
	for line := range strings.Lines(harness.System.Kubectl(t, "logs", "--tail=-1", "-l", "app.kubernetes.io/name=toolcell-egress-proxy")) {
		var fields map[string]any
		if json.Unmarshal([]byte(line), &fields) == nil && fields["uid"] == string(of.GetUID()) {
			lines = append(lines, fields)
		}
	}
	return lines
}

// webs is a namespace with two servers, both of which its policy grants. Only network.allow tells them apart.
type webs struct {
	ns         *harness.Namespace
	api, other *harness.WebServer
}

func (w webs) python(script string) *harness.Builder {
	return harness.Python(pythonGet+script).File("ca.pem", w.api.CA)
}

func TestEgress(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	w := webs{ns, ns.WebServer(t, "api"), ns.WebServer(t, "other")}
	grantEgress(t, ns, w.api.CIDR(), w.other.CIDR())
	for name, test := range map[string]func(*testing.T){
		"Python and curl reach the allowed host and no other": w.clients,
		"a port must be listed":                               w.ports,
		"case and a trailing dot do not matter":               w.spellings,
		"TLS for another server name is cut":                  w.serverName,
		"the proxy logs each decision":                        w.decisionLog,
		"an empty network gives loopback alone":               w.emptyNetwork,
		"two executions at once keep their own allowlists":    w.twoAtOnce,
		"the tool cannot see its grant":                       w.hiddenGrant,
		"the proxy refuses a missing or forged grant":         w.noGrant,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func (w webs) clients(t *testing.T) {
	urls := []string{"http://" + w.api.Host + "/", "https://" + w.api.Host + "/", "http://" + w.other.Host + "/denied", "https://" + w.other.Host + "/denied"}
	curl := withCurl(fmt.Sprintf(`
curl -sS --cacert ca.pem %s | wc -c
curl -sS --cacert ca.pem %s | wc -c
curl -sS -o /dev/stderr -w '%%{http_code}\n' %s
curl -s -w '%%{http_connect}\n' %s || true`, urls[0], urls[1], urls[2], urls[3])).File("ca.pem", w.api.CA)
	for name, call := range map[string]*harness.Builder{"Python": w.python(gets(urls...)), "curl": curl} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			execution := w.ns.Run(t, call.Allow(w.api.Host))
			harness.Expect(t, execution).Completed().Stdout(page+page+"403\n403\n").
				MessageHas(w.other.Host+":80 denied").MessageHas(w.other.Host+":443 denied").
				That(execution.Status.Receipt.Network == v1alpha1.IsolationPolicyVerified, "a verified policy")
			tallied(t, execution, harness.WebPageBytes,
				w.api.Host+":80 Allowed 1", w.api.Host+":443 Allowed 1", w.other.Host+":80 Denied 1", w.other.Host+":443 Denied 1")
			neverAsked(t, w.other, "/denied")
		})
	}
}

func (w webs) ports(t *testing.T) {
	script := gets("http://"+w.api.Host+"/", "http://"+w.api.Host+":8080/")
	usual, listed := w.ns.Create(t, w.python(script).Allow(w.api.Host)), w.ns.Create(t, w.python(script).Allow(w.api.Host+":8080"))
	harness.Expect(t, w.ns.Wait(t, usual)).Completed().Stdout(page + "403\n").MessageHas(w.api.Host + ":8080 is not in network.allow")
	harness.Expect(t, w.ns.Wait(t, listed)).Completed().Stdout("403\n" + page)
}

func (w webs) spellings(t *testing.T) {
	odd := strings.ToUpper(w.api.Host) + "."
	script := fmt.Sprintf("for url in http://%[1]s https://%[1]s http://%[2]s https://%[2]s; do curl -fsS --cacert ca.pem $url | wc -c; done", w.api.Host, odd)
	for _, rule := range []string{w.api.Host, odd} {
		execution := w.ns.Run(t, withCurl(script).File("ca.pem", w.api.CA).Allow(rule))
		harness.Expect(t, execution).Completed().Stdout(strings.Repeat(page, 4))
		tallied(t, execution, 2*harness.WebPageBytes, w.api.Host+":80 Allowed 2", w.api.Host+":443 Allowed 2")
	}
}

func (w webs) serverName(t *testing.T) {
	// The tunnel leads to api, whose certificate is good for both names.
	fetch := func(path string) string {
		return fmt.Sprintf("curl -s --cacert /tmp/ca.pem --connect-to ::%s: https://%s%s | wc -c", w.api.Host, w.other.Host, path)
	}
	trust := "echo '" + w.api.CA + "' >/tmp/ca.pem\n"
	if got := w.ns.Control(t, harness.BarePod(harness.PythonImage, "sh", "-c", trust+fetch("/fronted-control"))); got != page {
		t.Fatalf("without the proxy, curl printed %q, want %q", got, page)
	}
	execution := w.ns.Run(t, withCurl(trust+fetch("/fronted")).Allow(w.api.Host))
	harness.Expect(t, execution).Completed().Stdout("0\n")
	neverAsked(t, w.api, "/fronted")
	harness.Eventually(t, func() error {
		lines := proxyDecisions(t, execution)
		if len(lines) != 2 || lines[1]["decision"] != "Denied" || !strings.Contains(fmt.Sprint(lines[1]["why"]), w.other.Host) {
			return fmt.Errorf("the proxy logged %v, want the tunnel and then its cut", lines)
		}
		return nil
	})
}

func (w webs) decisionLog(t *testing.T) {
	execution := w.ns.Run(t, w.python(gets("http://"+w.api.Host+"/hush?key=hush", "https://"+w.other.Host+"/")).Allow(w.api.Host))
	harness.Expect(t, execution).Completed().Stdout(page + "403\n")
	var got []string
	for _, l := range proxyDecisions(t, execution) {
		got = append(got, fmt.Sprintf("%v %v %v %v:%v at %q %q", l["decision"], l["execution"], l["method"], l["host"], l["port"], l["address"], l["why"]))
		if strings.Contains(fmt.Sprint(l), "hush") {
			t.Errorf("the log has the path or the query: %v", l)
		}
	}
	slices.Sort(got)
	name := w.ns.Name + "/" + execution.Name
	if diff := cmp.Diff([]string{
		fmt.Sprintf(`Allowed %s GET %s:80 at %q ""`, name, w.api.Host, w.api.IP),
		fmt.Sprintf(`Denied %s CONNECT %s:443 at "" "%[2]s:443 is not in network.allow"`, name, w.other.Host),
	}, got); diff != "" {
		t.Errorf("the proxy's log (-want +got):\n%s", diff)
	}
}

func (w webs) emptyNetwork(t *testing.T) {
	// A namespace of its own shows that this needs no policy.
	execution := harness.NewNamespace(t).Run(t, w.python(fmt.Sprintf(`
import socket
listener = socket.create_server(('127.0.0.1', 0))
socket.create_connection(listener.getsockname()).sendall(b'loopback')
print(listener.accept()[0].recv(8).decode())
try:
    socket.create_connection((%q, 80), timeout=2)
except OSError:
    print('blocked')
`, w.api.IP)+gets("http://"+w.api.Host+"/empty")).Allow())
	harness.Expect(t, execution).Completed().Stdout("loopback\nblocked\n403\n")
	neverAsked(t, w.api, "/empty")
}

func TestEgressNeedsThePolicyToNameAPrivateAddress(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	named, unnamed := ns.WebServer(t, "named"), ns.WebServer(t, "unnamed")
	grantEgress(t, ns, named.CIDR())
	execution := ns.Run(t, harness.Python(pythonGet+gets("http://"+named.Host+"/", "http://"+unnamed.Host+"/")).Allow(named.Host, unnamed.Host))
	harness.Expect(t, execution).Completed().Stdout(page + "403\n").MessageHas(unnamed.Host).MessageHas("privateCIDRs")
	tallied(t, execution, harness.WebPageBytes, named.Host+":80 Allowed 1", unnamed.Host+":80 Denied 1")
	neverAsked(t, unnamed, "/")
}

func TestEgressIsRefusedBeforeAnyPod(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	host := "api." + ns.Name + ".svc.cluster.local"
	refusedWithoutPod(t, ns, harness.Shell("true").Allow(host), v1alpha1.ReasonPolicyDenied).MessageHas("egress")

	grantEgress(t, ns)
	refusedWithoutPod(t, ns, harness.Shell("true").Allow(host+":22"), v1alpha1.ReasonPolicyDenied).MessageHas(host + ":22")
	refusedWithoutPod(t, ns, harness.Shell("true").Allow("https://"+host+"/v1"), v1alpha1.ReasonInvalidInput).MessageHas(fmt.Sprintf("write %q", host))
	harness.Expect(t, ns.Run(t, harness.Shell("true").Allow(host))).Completed()
}

func TestEgressTunnelCarriesAQueryToPostgres(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	db := ns.Postgres(t, "db", "sesame")
	grantEgress(t, ns, db.CIDR())
	call := harness.Command(harness.PostgresImage, "psql", "-At", "-h", "127.0.0.1", "-p", "15432", "-U", "postgres",
		"-c", "SELECT sum(n), inet_server_port() FROM generate_series(1, 100) n").Env("PGPASSWORD", "sesame")
	call.Spec.Sandbox.Network = &v1alpha1.Network{Tunnels: []v1alpha1.Tunnel{{LocalPort: 15432, To: db.Host + ":5432"}}}
	execution := ns.Run(t, call)
	harness.Expect(t, execution).Completed().Stdout("5050|5432\n")
	tallied(t, execution, 100, db.Host+":5432 Allowed 1")
}

func TestEgressSample(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	catalogue := ns.WebServer(t, "catalogue")
	kubectl := func(verb, sample string) {
		manifest, err := os.ReadFile(samples + sample)
		if err == nil {
			// The host, the policy's name and its label become this test's own.
			own := strings.NewReplacer(".shop.", "."+ns.Name+".", "catalogue-egress", ns.Name, "egress: catalogue", "egress: "+ns.Name)
			_, err = ns.TryKubectl(own.Replace(string(manifest)), verb, "-f", "-")
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	kubectl("apply", "egress-policy.yaml")
	t.Cleanup(func() { kubectl("delete", "egress-policy.yaml") })
	kubectl("apply", "egress.yaml")
	ns.WaitTool(t, "catalogue", v1alpha1.ReasonPolicyDenied)

	ns.Kubectl(t, "label", "namespace", ns.Name, "toolcell.dev/egress="+ns.Name)
	ns.WaitTool(t, "catalogue", "Ready")
	execution := ns.Run(t, harness.Call("catalogue").Input(`{"path": "/bytes/3"}`))
	harness.Expect(t, execution).Completed().Stdout("xxx")
	tallied(t, execution, 3, catalogue.Host+":80 Allowed 1")
}
