package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

const (
	managerMetrics = "https://toolcell-manager-metrics.toolcell-system.svc:8443/metrics"
	leading        = `leader_election_master_status{name="toolcell-manager"}`
)

// pythonScrape takes a token and URLs. It tries again because the proxy's NetworkPolicy learns of a new Pod late.
const pythonScrape = `
import json, ssl, sys, time, urllib.request
def get(url):
    headers = {'Authorization': 'Bearer ' + sys.argv[1]} if sys.argv[1] and url.startswith('https') else {}
    for _ in range(30):
        try:
            answer = urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=5, context=ssl._create_unverified_context())
            return {'status': answer.status, 'body': answer.read().decode()}
        except urllib.error.HTTPError as e:
            return {'status': e.code, 'body': e.read().decode()}
        except OSError as e:
            last = e
            time.sleep(0.5)
    sys.exit(f'{url}: {last}')
for url in sys.argv[2:]:
    print(json.dumps(get(url)))
`

type scraped struct {
	Status int
	Body   string
}

// scrape asks from a Pod, as Prometheus does.
func scrape(t *testing.T, ns *harness.Namespace, token string, urls ...string) (pages []scraped) {
	t.Helper()
	command := append([]string{"python3", "-c", pythonScrape, token}, urls...)
	for line := range strings.Lines(ns.Control(t, harness.BarePod(harness.PythonImage, command...))) {
		var p scraped
		if err := json.Unmarshal([]byte(line), &p); err != nil {
			t.Fatalf("%v in %q", err, line)
		}
		pages = append(pages, p)
	}
	return pages
}

func (s scraped) series() map[string]float64 {
	all := map[string]float64{}
	for line := range strings.Lines(s.Body) {
		if space := strings.LastIndexByte(line, ' '); space > 0 && line[0] != '#' {
			all[line[:space]], _ = strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
		}
	}
	return all
}

// replicaURLs lists /metrics of each ready endpoint of a Service of Toolcell's.
func replicaURLs(t *testing.T, service, scheme, port string) (urls []string) {
	t.Helper()
	for ip := range strings.FieldsSeq(harness.System.Kubectl(t, "get", "endpointslices", "-l", "kubernetes.io/service-name="+service,
		"-o", "jsonpath={.items[*].endpoints[?(@.conditions.ready==true)].addresses[0]}")) {
		urls = append(urls, scheme+"://"+net.JoinHostPort(ip, port)+"/metrics")
	}
	return urls
}

func metricsReaderToken(t *testing.T, ns *harness.Namespace) string {
	t.Helper()
	ns.Kubectl(t, "create", "serviceaccount", "prometheus")
	harness.CreateForTest(t, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: ns.Name + "-metrics"},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "toolcell-metrics-reader"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: ns.Name, Name: "prometheus"}},
	})
	// The manager remembers a refusal for a while, so it is not asked before the binding holds.
	harness.Eventually(t, func() error {
		_, err := ns.TryKubectl("", "auth", "can-i", "get", "/metrics", "--as=system:serviceaccount:"+ns.Name+":prometheus")
		return err
	})
	return strings.TrimSpace(ns.Kubectl(t, "create", "token", "prometheus"))
}

func TestMetricsNeedTheReaderRole(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	ns.Kubectl(t, "create", "serviceaccount", "roleless")
	for _, c := range []struct {
		name, token string
		status      int
	}{
		{"no token is refused", "", 401},
		{"a token without the role is refused", strings.TrimSpace(ns.Kubectl(t, "create", "token", "roleless")), 403},
		{"a token with the role reads them", metricsReaderToken(t, ns), 200},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			got := scrape(t, ns, c.token, managerMetrics)[0]
			if got.Status != c.status || strings.Contains(got.Body, "toolcell_executions_total") != (c.status == 200) {
				t.Errorf("got %d %.200q, want %d", got.Status, got.Body, c.status)
			}
		})
	}
}

func TestMetricsCountWhatRan(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t, map[string]string{"metrics": "enabled"})
	token, web := metricsReaderToken(t, ns), ns.WebServer(t, "web")
	grantEgress(t, ns, web.CIDR())
	managers := replicaURLs(t, "toolcell-manager-metrics", "https", "8443")
	before := scrape(t, ns, token, managers...)

	tool, _ := warmTool(t, ns, harness.ShellTool().Warm(1))
	fetch := ns.Create(t, harness.Python(pythonGet+gets("http://"+web.Host+"/", "http://"+web.Host+":8080/")).Allow(web.Host))
	failure := ns.Run(t, harness.Call(tool).Script("exit 3"))
	harness.Expect(t, failure).ExitCode(3)
	harness.Expect(t, ns.Wait(t, fetch)).Completed().Stdout(page + "403\n")
	session := ns.OpenSession(t, ns.CreateTool(t, harness.ShellTool().Sessions()), v1alpha1.KeepNothing)
	ns.Expect(t, session.Script("head -c 2000000 /dev/zero >big")).Completed()
	session.Close(t)
	held := ns.Hold(t, harness.Shell(harness.ShellHold))
	// The gateway has no series of requests until it has had one, which it may refuse.
	scrape(t, ns, "", replicaURLs(t, "toolcell-gateway", "http", "8080")...)
	after := scrape(t, ns, token, slices.Concat(managers, replicaURLs(t, "toolcell-egress-proxy", "http", "9090"),
		replicaURLs(t, "toolcell-store", "http", "9090"), replicaURLs(t, "toolcell-gateway", "http", "9090"))...)
	held.Release(t)

	leader := slices.IndexFunc(after, func(s scraped) bool { return s.series()[leading] == 1 })
	if leader < 0 || len(managers) < 2 {
		t.Fatalf("want a leader and a standby among %v", managers)
	}
	t.Run("the leader counts", func(t *testing.T) {
		was, is := before[leader].series(), after[leader].series()
		// Other tests add to the same series.
		for _, name := range []string{
			`toolcell_transfers_total{direction="out",outcome="done"}`, `toolcell_transfer_bytes_total{direction="out"}`,
			`toolcell_executions_total{reason="Completed"}`,
			fmt.Sprintf(`toolcell_executions_total{reason=%q}`, failure.Status.Reason),
			`toolcell_stage_seconds_count{stage="queue",start="Cold"}`,
			`toolcell_stage_seconds_sum{stage="start",start="Cold"}`,
			`toolcell_stage_seconds_sum{stage="run",start="Warm"}`,
			`toolcell_stage_seconds_count{stage="run",start="Session"}`,
			`toolcell_sessions_total{reason="Closed"}`,
			`toolcell_pool_claims_total{result="hit"}`,
			`toolcell_egress_requests_total{decision="Allowed"}`,
			`toolcell_egress_requests_total{decision="Denied"}`,
		} {
			if is[name] <= was[name] {
				t.Errorf("%s went from %v to %v", name, was[name], is[name])
			}
			t.Logf("%s rose by %.3g", name, is[name]-was[name])
		}
		if depth := is[`toolcell_queue_depth{stage="running"}`]; depth < 1 {
			t.Errorf("the queue has %v running, while a tool is held", depth)
		}
	})
	t.Run("a standby counts nothing", func(t *testing.T) {
		standby := after[(leader+1)%len(managers)].series()
		if _, ok := standby[`toolcell_queue_depth{stage="running"}`]; !ok {
			t.Error("the standby exports no queue depth")
		}
		for name, value := range standby {
			if strings.HasPrefix(name, "toolcell_") && value != 0 {
				t.Errorf("%s is %v", name, value)
			}
		}
	})
	for _, file := range []string{"alerts.yaml", "dashboard.json"} {
		t.Run("every metric in "+file+" exists", func(t *testing.T) { namesOnlyExported(t, file, after) })
	}
}

// namesOnlyExported checks a file's metrics, and the label values by which it selects their series.
func namesOnlyExported(t *testing.T, file string, pages []scraped) {
	text, err := os.ReadFile("../../config/monitoring/" + file)
	if err != nil {
		t.Fatal(err)
	}
	var exported string
	for _, p := range pages {
		exported += p.Body
	}
	selector := regexp.MustCompile(`\b((?:toolcell|leader)_\w+)(?:\{(\w+)=~?\\?"([^"\\]*))?`)
	selectors := selector.FindAllStringSubmatch(string(text), -1)
	if len(selectors) == 0 {
		t.Fatal("it names no metric")
	}
	for _, s := range selectors {
		for value := range strings.SplitSeq(s[3], "|") {
			pattern := `(?m)^` + s[1] + `[{ ]`
			if value != "" {
				pattern += fmt.Sprintf(`.*\b%s=%q`, s[2], value)
			}
			if !regexp.MustCompile(pattern).MatchString(exported) {
				t.Errorf("no series matches %s", pattern)
			}
		}
	}
}

func TestTheQuotaSampleBoundsStoredExecutions(t *testing.T) {
	t.Parallel()
	const count = "count/toolexecutions.toolcell.dev"
	ns := harness.NewNamespace(t)
	sample, err := os.ReadFile(samples + "quota.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := ns.TryKubectl(strings.Replace(string(sample), `"500"`, `"1"`, 1), "apply", "-f", "-"); err != nil {
		t.Fatal(err)
	}
	awaitNoneUsed := func() {
		ns.Kubectl(t, "wait", "resourcequota/toolcell-executions", "--timeout=2m", "--for=jsonpath={.status.used."+strings.ReplaceAll(count, ".", `\.`)+"}=0")
	}
	awaitNoneUsed()

	stored := ns.Run(t, harness.Shell("true"))
	harness.Expect(t, stored).Completed()
	if _, err := ns.TryCreate(t, harness.Shell("true")); !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "exceeded quota") {
		t.Fatalf("with a finished execution filling the quota, the next got %v", err)
	}

	ns.Kubectl(t, "delete", "toolexecution", stored.Name)
	awaitNoneUsed()
	harness.Expect(t, ns.Run(t, harness.Shell("true"))).Completed()
}
