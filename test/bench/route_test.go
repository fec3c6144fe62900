package bench

import (
	"fmt"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// smallRequests takes a number of requests, their method, a value for TCP_NODELAY and two hosts, and keeps a connection to each
// host. It asks them in turns, so that both meet the same load, and prints for each the median microseconds of a request, and its
// last answer.
const smallRequests = `
import http.client, os, socket, ssl, statistics, sys, time
count, method, no_delay, *hosts = sys.argv[1:]
context = ssl.create_default_context()
context.load_verify_locations('ca.pem')
times, answers = {}, {}
for host in hosts:
    connection = http.client.HTTPSConnection(os.environ['HTTPS_PROXY'].removeprefix('http://'), context=context)
    connection.set_tunnel(host, 443)
    connection.connect()
    connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, int(no_delay))
    connection.auto_open = False
    times[connection] = []
for _ in range(int(count)):
    for connection, taken in times.items():
        began = time.perf_counter()
        connection.request(method, '/unlogged', b'{}' if method == 'POST' else None)
        answers[connection] = connection.getresponse().read().decode()
        taken.append(time.perf_counter() - began)
for connection, taken in times.items():
    print(statistics.median(taken) * 1e6, answers[connection], end='')
`

// BenchmarkEgressRoute compares a download on a route with the same download by a bare Pod, and a small request on a route with
// the same request through a tunnel that the proxy does not decrypt.
func BenchmarkEgressRoute(b *testing.B) {
	ns, secret := harness.NewNamespace(b), harness.NewRouteSecret(b)
	origin := ns.Origin(b, "api")
	policy := origin.Grant(origin.Route("api", "/", secret.Bearer(), "GET", "POST"))
	policy.Egress.Hosts = []string{origin.Alias}
	ns.Policy(b, policy)
	register := func(command ...string) string {
		tool := harness.PythonTool().Routes("api").Limits(v1alpha1.Limits{CPU: downloadCPU, Memory: downloadMemory}).Timeout(120)
		tool.Spec.Sandbox.Command, tool.Spec.Sandbox.Network.Allow = command, policy.Egress.Hosts
		return ns.CreateTool(b, tool)
	}

	b.Run("download", func(b *testing.B) {
		url := origin.URL("/bytes/100000000")
		compareDownloads(b, ns, downloads(url, origin.CA), harness.Call(register("sh", "-e")).Script(downloads(url, "")))
	})
	compareRequests := func(count, method, noDelay string) func(*testing.B) {
		return func(b *testing.B) {
			call := harness.Call(register("python3")).Script(smallRequests).
				Args(count, method, noDelay, origin.Alias, origin.Host).File("ca.pem", origin.CA)
			var tunnelled, routed []float64
			for b.Loop() {
				execution := ns.Run(b, call)
				var inTunnel, onRoute float64
				_, err := fmt.Sscanf(execution.Status.Stdout, "%f "+harness.Anonymous+"%f "+secret.BearerFingerprint(), &inTunnel, &onRoute)
				harness.Expect(b, execution).Completed().That(err == nil, "two times, and the credential on the route alone: %v", err)
				tunnelled, routed = append(tunnelled, inTunnel), append(routed, onRoute)
			}
			reportMedians(b, tunnelled, "tunnel-µs", routed, "route-µs")
		}
	}
	b.Run("GET", compareRequests("2000", "GET", "1"))
	b.Run("POST", compareRequests("500", "POST", "1"))
	b.Run("POST with Nagle's algorithm", compareRequests("100", "POST", "0"))
}
