package isolation

import (
	"fmt"
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

const (
	denyAll, allowProxy = "toolcell-deny-all", "toolcell-allow-proxy"
	serve               = "echo hello >/tmp/index.html; httpd -p 0.0.0.0:8080 -h /tmp\n"
)

func networkPolicy(t *testing.T, ns *harness.Namespace, name string) *networkingv1.NetworkPolicy {
	t.Helper()
	policy := &networkingv1.NetworkPolicy{}
	admitted(t, harness.Client(t).Get(t.Context(), client.ObjectKey{Namespace: ns.Name, Name: name}, policy))
	return policy
}

func awaitRestored(t *testing.T, originals ...*networkingv1.NetworkPolicy) {
	t.Helper()
	for _, original := range originals {
		harness.Eventually(t, func() error {
			var policy networkingv1.NetworkPolicy
			err := harness.Client(t).Get(t.Context(), client.ObjectKeyFromObject(original), &policy)
			if err == nil && !equality.Semantic.DeepEqual(policy.Spec, original.Spec) {
				err = fmt.Errorf("%s is still %v", policy.Name, &policy.Spec)
			}
			return err
		})
	}
}

// knock is a script that tries a tool's server for some seconds, and prints how often it got in.
func knock(held *harness.Held) string {
	return "for i in $(seq 8); do nc -w 1 " + held.Pod.Status.PodIP + " 8080 -e true && echo in; sleep 0.5; done | wc -l"
}

// A quota keeps the deleted policy from being restored, so that the other has to hold by itself.
func TestEachPolicyClosesIngressByItselfAndIsRestored(t *testing.T) {
	t.Parallel()
	for _, name := range []string{denyAll, allowProxy} {
		t.Run("without "+name, func(t *testing.T) {
			t.Parallel()
			ns, outside := harness.NewNamespace(t), harness.NewNamespace(t)
			held := ns.Hold(t, harness.Shell(serve+harness.ShellHold+"wget -Y off -qO- 127.0.0.1:8080").Allow())
			original := networkPolicy(t, ns, name)
			ns.Kubectl(t, "create", "quota", "none", "--hard", "count/networkpolicies.networking.k8s.io=0")
			ns.Kubectl(t, "wait", "quota/none", "--for=jsonpath={.status.used.*}", "--timeout=2m")
			ns.Kubectl(t, "delete", "networkpolicy", name, "--wait=false")

			control := outside.Neighbour(t)
			script := knock(held) + "; wget -qO- " + control.Address
			if got := outside.Control(t, harness.BarePod(harness.BusyboxImage, "sh", "-c", script)); !strings.HasSuffix("\n"+got, "\n0\n"+harness.NeighbourGreeting) {
				t.Errorf("want no connection to the tool, and one to a Pod under no policy, got %q", got)
			}
			if left := ns.Kubectl(t, "get", "networkpolicies", "-o", "name"); strings.Contains(left, name) {
				t.Errorf("%s was back already, so the probe shows nothing", name)
			}

			ns.Kubectl(t, "delete", "quota", "none")
			awaitRestored(t, original)
			harness.Expect(t, held.Release(t)).Completed().Stdout("hello\n")
		})
	}
}

func TestPolicyChangeThatExposesACallEndsItAndIsUndone(t *testing.T) {
	t.Parallel()
	patch := func(name, spec string) []string {
		return []string{"patch", "networkpolicy", name, "--type=merge", "-p", `{"spec": ` + spec + `}`}
	}
	for name, change := range map[string][]string{
		"both are deleted":            {"delete", "networkpolicy", denyAll, allowProxy, "--wait=false"},
		"deny-all lets traffic in":    patch(denyAll, `{"ingress": [{}]}`),
		"allow-proxy lets traffic in": patch(allowProxy, `{"ingress": [{}]}`),
		"allow-proxy opens a port":    patch(allowProxy, `{"egress": [{"ports": [{"port": 8080}]}]}`),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := harness.NewNamespace(t)
			tool := harness.ShellTool().Warm(1)
			tool.Spec.Sandbox.Network = &v1alpha1.Network{}
			pool := ns.CreateTool(t, tool)
			offline := ns.Hold(t, harness.Shell(harness.ShellHold))
			exposed := ns.Hold(t, harness.Shell("echo so far\n"+harness.ShellHold).Allow())
			warm := ns.WaitWarm(t, pool, 1)[0]
			// The manager may not mark a Pod that only has a sandbox's label, and must restore the policies all the same.
			stray := harness.UnderSandboxPolicies(harness.BarePod(harness.BusyboxImage, "true"))
			stray.Namespace, stray.Spec.SchedulerName = ns.Name, "absent"
			harness.CreateForTest(t, stray)
			originals := []*networkingv1.NetworkPolicy{networkPolicy(t, ns, denyAll), networkPolicy(t, ns, allowProxy)}

			ns.Kubectl(t, change...)
			harness.Expect(t, ns.Wait(t, exposed.Execution.Name)).Failed(v1alpha1.ReasonNetworkNotIsolated).
				Condition(v1alpha1.ConditionStarted, metav1.ConditionTrue).Stdout("so far\n")
			awaitRestored(t, originals...)
			harness.Expect(t, offline.Release(t)).Completed()
			next := ns.Run(t, harness.Call(pool).Script("true"))
			harness.Expect(t, next).Completed().That(next.Status.Receipt.PodName != warm.Name, "another Pod than the warm one that was exposed")
		})
	}
}
