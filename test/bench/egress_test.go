package bench

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

func grantedServer(b *testing.B) (*harness.Namespace, *harness.WebServer) {
	b.Helper()
	ns := harness.NewNamespace(b)
	server := ns.WebServer(b, "api")
	ns.Policy(b, v1alpha1.ToolPolicySpec{Egress: &v1alpha1.EgressGrant{Hosts: []string{server.Host}, PrivateCIDRs: []string{server.CIDR()}}})
	return ns, server
}

// A sandbox's defaults.
const downloadCPU, downloadMemory = "500m", "256Mi"

// BenchmarkEgressDownload compares 100 MB through runner and proxy with the same download by a bare Pod.
func BenchmarkEgressDownload(b *testing.B) {
	ns, server := grantedServer(b)
	for _, scheme := range []string{"http", "https"} {
		b.Run(scheme, func(b *testing.B) {
			script := downloads(scheme+"://"+server.Host+"/bytes/100000000", server.CA)
			compareDownloads(b, ns, script, harness.Command(harness.PythonImage, "sh", "-e", "main.sh").File("main.sh", script).
				Limits(v1alpha1.Limits{CPU: downloadCPU, Memory: downloadMemory}).Allow(server.Host).Timeout(120))
		})
	}
}

// downloads is a script that prints the seconds of each. Nine in a row span several periods of the CPU quota, and fit in one
// grant's bytes. Without a CA, curl trusts what the runner gives it.
func downloads(url, ca string) (script string) {
	if ca != "" {
		script = fmt.Sprintf("echo '%s' >/tmp/ca.pem; export CURL_CA_BUNDLE=/tmp/ca.pem\n", ca)
	}
	return script + fmt.Sprintf(`for i in $(seq 9); do curl -fsS -o /dev/null -w '%%{time_total}\n' %s; done`, url)
}

// compareDownloads reports the speed of a call's downloads, beside that of a script's in a bare Pod with the same limits.
func compareDownloads(b *testing.B, ns *harness.Namespace, script string, call *harness.Builder) {
	b.Helper()
	bare := harness.BarePod(harness.PythonImage, "sh", "-ec", script)
	bare.Spec.Containers[0].Resources.Limits = corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse(downloadCPU), corev1.ResourceMemory: resource.MustParse(downloadMemory),
	}
	var direct, proxied []float64
	for b.Loop() {
		direct = append(direct, downloadSpeed(b, ns.Control(b, bare)))
		execution := ns.Run(b, call)
		harness.Expect(b, execution).Completed()
		proxied = append(proxied, downloadSpeed(b, ns.Kubectl(b, "get", "tex", execution.Name, "-o=jsonpath={.status.stdout}")))
	}
	reportMedians(b, direct, "direct-MB/s", proxied, "proxied-MB/s")
}

// reportMedians reports those of a reference and of what is compared with it, and their ratio.
func reportMedians(b *testing.B, reference []float64, referenceUnit string, compared []float64, comparedUnit string) {
	b.Helper()
	slices.Sort(reference)
	slices.Sort(compared)
	middle := len(reference) / 2
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(reference[middle], referenceUnit)
	b.ReportMetric(compared[middle], comparedUnit)
	b.ReportMetric(compared[middle]/reference[middle], "ratio")
}

// downloadSpeed turns the seconds of downloads of 100 MB into their overall MB/s.
func downloadSpeed(b *testing.B, output string) float64 {
	b.Helper()
	var megabytes, total float64
	for field := range strings.FieldsSeq(output) {
		seconds, err := strconv.ParseFloat(field, 64)
		if err != nil {
			b.Fatalf("curl printed %q", output)
		}
		megabytes, total = megabytes+100, total+seconds
	}
	return megabytes / total
}

// openConnections holds 500 answers open, each of which has begun to arrive.
const openConnections = `
import ssl, sys, urllib.request
context = ssl.create_default_context()
context.load_verify_locations('ca.pem')
opener = urllib.request.build_opener(urllib.request.HTTPSHandler(context=context))
answers = [opener.open(sys.argv[1]) for _ in range(500)]
assert all(answer.read(1) == b'x' for answer in answers)
`

// BenchmarkEgressMemory reports the peak resident memory of a fresh, lone replica with 500 open connections.
func BenchmarkEgressMemory(b *testing.B) {
	const proxy = "deployment/toolcell-egress-proxy"
	ns, server := grantedServer(b)
	scale := func(b *testing.B, replicas string) {
		harness.System.Kubectl(b, "scale", proxy, "--replicas="+replicas)
		harness.System.Kubectl(b, "rollout", "status", proxy, "--timeout=2m")
	}
	replicas := harness.System.Kubectl(b, "get", proxy, "-o=jsonpath={.spec.replicas}")
	b.Cleanup(func() { scale(b, replicas) })
	ns.Policy(b, v1alpha1.ToolPolicySpec{Egress: &v1alpha1.EgressGrant{
		Routes: []v1alpha1.Route{{Name: "api", URL: "https://" + server.Host, CABundle: server.CA}}, PrivateCIDRs: []string{server.CIDR()},
	}})
	const script = openConnections + harness.PythonHold
	for _, c := range []struct {
		name, scheme string
		call         *harness.Builder
	}{
		{"http", "http", harness.Python(script).Allow(server.Host)},
		{"https", "https", harness.Python(script).Allow(server.Host)},
		{"route", "https", harness.Call(ns.CreateTool(b, harness.PythonTool().Routes("api").Timeout(3600))).Script(script)},
	} {
		call := c.call.Args(c.scheme+"://"+server.Host+"/open").File("ca.pem", server.CA)
		b.Run(c.name, func(b *testing.B) {
			var peak float64
			for b.Loop() {
				scale(b, "0")
				harness.System.Kubectl(b, "wait", "pod", "-l", "app.kubernetes.io/name=toolcell-egress-proxy", "--for=delete", "--timeout=2m")
				scale(b, "1")
				held := ns.Hold(b, call)
				output := ns.OnNode(b, held.Pod.Spec.NodeName, `cd /proc/$(pidof egress-proxy); awk '/VmHWM/ {print $2}' status; ls -l fd | grep -c socket`)
				var kibibytes, sockets float64
				if _, err := fmt.Sscan(output, &kibibytes, &sockets); err != nil || sockets < 2*500 {
					b.Fatalf("the proxy's memory and sockets are %q, want two sockets for each connection", output)
				}
				peak = max(peak, kibibytes/1024)
				harness.Expect(b, held.Release(b)).Completed()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(peak, "peak-MiB")
		})
	}
}
