package nodes

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// The runtimes take turns: side by side, they starve the emulator until gVisor's calls time out.
func TestRuntimes(t *testing.T) {
	vm(t, "power-on")
	for _, class := range []string{harness.GVisor, harness.VMRunc} {
		t.Run(class, func(t *testing.T) {
			t.Run("egress crosses nodes", func(t *testing.T) { checkEgress(t, harness.NewNamespace(t), class) })
			t.Run("a route adds its credential", func(t *testing.T) { checkRoute(t, harness.NewNamespace(t), class) })
			t.Run("an ordinary program runs, and its usage is true or absent", func(t *testing.T) { checkProgram(t, harness.NewNamespace(t), class) })
			t.Run("a prestarted Function waits for its input", func(t *testing.T) { checkPrestart(t, harness.NewNamespace(t), class) })
			t.Run("verify passes", func(t *testing.T) { checkVerify(t, harness.NewNamespace(t), class) })
		})
	}
}

// emulatedTimeout is in seconds. Under gVisor in the emulator, verify's probes alone can take more than the default 30.
const emulatedTimeout = 100

func under(class string, b *harness.Builder) *harness.Builder {
	b.Spec.Sandbox.RuntimeClassName = class
	return b.Timeout(emulatedTimeout)
}

func checkVerify(t *testing.T, ns *harness.Namespace, class string) {
	t.Helper()
	tool := harness.ShellTool().Timeout(emulatedTimeout)
	tool.Spec.Sandbox.RuntimeClassName, tool.Spec.Sandbox.Network = class, &v1alpha1.Network{}
	table, err := exec.CommandContext(t.Context(), "kubectl", "toolcell", "verify", "--namespace", ns.Name, ns.CreateTool(t, tool)).CombinedOutput()
	if passes := regexp.MustCompile(`(?m)^\S+ +\w+ +PASS `).FindAll(table, -1); err != nil || len(passes) != 6 {
		t.Errorf("want the five probes and the check of callers to pass, got %v\n%s", err, table)
	}
}

// gVisor does not show what a process waits for, so there this rests on its idleness.
func checkPrestart(t *testing.T, ns *harness.Namespace, class string) {
	t.Helper()
	tool := harness.ShellTool().Function("echo up; cat").Prestart().Timeout(emulatedTimeout)
	tool.Spec.Sandbox.RuntimeClassName = class
	harness.Expect(t, ns.Run(t, harness.Call(ns.CreateTool(t, tool)).Stdin("[]"))).Completed().Stdout("up\n[]")
}

func checkEgress(t *testing.T, ns *harness.Namespace, class string) {
	t.Helper()
	server := ns.WebServer(t, "web")
	ns.Policy(t, v1alpha1.ToolPolicySpec{Egress: &v1alpha1.EgressGrant{Hosts: []string{server.Host}, PrivateCIDRs: []string{server.CIDR()}}})
	const script = `get() { curl -s -o /dev/null -w '%{http_code} %{size_download}\n' --cacert ca.pem "$1"; }
get http://$1/bytes/1000000; get https://$1/bytes/1000000; get http://$1:8080/refused | cut -c1-3`
	call := harness.Command(harness.PythonImage, "sh", "main.sh").File("main.sh", script).File("ca.pem", server.CA).Args(server.Host)
	execution := ns.Run(t, under(class, call.Allow(server.Host)))
	harness.Expect(t, execution).Completed().Stdout("200 1000000\n200 1000000\n403\n").
		That(execution.Status.Receipt.NodeName == harness.VMNode, "a Pod on the second node")

	for _, where := range []*harness.Namespace{ns, harness.System} {
		nodes := where.Kubectl(t, "get", "pods", "--selector=!"+harness.SandboxLabel, "--output=jsonpath={..nodeName}")
		if !strings.Contains(nodes, harness.FirstNode) || strings.Contains(nodes, harness.VMNode) {
			t.Errorf("the Pods of %s are on %s, so the traffic may not have crossed", where.Name, nodes)
		}
	}
	if warnings := ns.Kubectl(t, "get", "events", "--field-selector=type=Warning,involvedObject.kind=ToolExecution", "--no-headers"); warnings != "" {
		t.Errorf("a call that succeeded left warnings:\n%s", warnings)
	}
}

func checkRoute(t *testing.T, ns *harness.Namespace, class string) {
	t.Helper()
	origin, secret := ns.Origin(t, "api"), harness.NewRouteSecret(t)
	ns.Policy(t, origin.Grant(origin.Route("v1", "/v1/", secret.Bearer())))
	tool := harness.ShellTool().Routes("v1").Timeout(emulatedTimeout)
	tool.Spec.Sandbox.Image, tool.Spec.Sandbox.RuntimeClassName = harness.PythonImage, class
	const script = `curl -sS $1/v1/a; curl -sS $1/v1/bytes/3000000 | wc -c; curl -sS $1/v2/ | cut -c1-9`
	execution := ns.Run(t, harness.Call(ns.CreateTool(t, tool)).Script(script).Args(origin.URL("")))
	harness.Expect(t, execution).Completed().Stdout(secret.BearerFingerprint()+"3000000\nToolcell:\n").
		That(execution.Status.Receipt.NodeName == harness.VMNode, "a Pod on the second node")
}

// everydayPython needs semaphores and shared memory, and says which kernel it has.
const everydayPython = `
import multiprocessing, os
from multiprocessing import shared_memory
block = shared_memory.SharedMemory(create=True, size=1 << 20)
block.close(); block.unlink()
with multiprocessing.Pool(2) as pool: print(pool.map(abs, [-1, -2]))
held = b'x' * 60_000_000
open('out.txt', 'w').write('42')
print('linux' if os.path.exists('/proc/self/personality') else 'gvisor', os.path.exists('/sys/fs/cgroup/cgroup.controllers'))
`

func checkProgram(t *testing.T, ns *harness.Namespace, class string) {
	t.Helper()
	execution := ns.Run(t, under(class, harness.Python(everydayPython)))
	usage := execution.Status.Usage
	expect := harness.Expect(t, execution).Completed().Files("out.txt").
		That(usage != nil && usage.DurationMillis > 0 && usage.CPUMillis > 0 && !usage.Incomplete, "times, got %+v", usage)
	if class == harness.GVisor {
		expect.Stdout("[1, 2]\ngvisor False\n").That(usage.PeakMemoryBytes == 0, "no peak, got %+v", usage)
	} else {
		expect.Stdout("[1, 2]\nlinux True\n").That(usage.PeakMemoryBytes > 60_000_000, "a peak above the allocation, got %+v", usage)
	}
}
