package release

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// chartNamespace is not the default, so that the admission policies must have followed it.
const chartNamespace = "toolcell-chart"

func TestInstall(t *testing.T) {
	dist := makeRelease(t, "dist")
	for _, program := range programs {
		load(t, dist.path(archiveOf(program)))
	}
	// kind needs this check off, as would any cluster with its policy engine.
	const noKubeletCheck = "--seal-kubelet-check=false"
	kubeletCheck := !strings.Contains(dist.run(t, "kubectl", "get", "deployments", "--namespace=toolcell-system", "--output=yaml"), noKubeletCheck)
	if !kubeletCheck {
		dist.replace(t, "install.yaml", "--seal-kubelet-check=true", noKubeletCheck)
	}

	t.Cleanup(func() { checkout.run(t, "make", "up") })
	dist.run(t, "kubectl", "delete", "--filename=install.yaml", "--ignore-not-found", "--timeout=2m")
	removed(t, dist)

	t.Run("install.yaml installs, runs an execution and uninstalls", func(t *testing.T) {
		dist.run(t, "kubectl", "apply", "--server-side", "--filename=install.yaml")
		dist.run(t, "kubectl", "rollout", "status", "deployment", "--namespace=toolcell-system", "--timeout=2m")
		ns := harness.NewNamespace(t)
		harness.Expect(t, ns.Run(t, harness.Shell("echo $((6*7))"))).Completed().Stdout("42\n")
		networked := harness.ShellTool().Warm(1)
		networked.Spec.Sandbox.Network = &v1alpha1.Network{}
		ns.WaitWarm(t, ns.CreateTool(t, networked), 1)
		awaitOwner := func(want string) {
			harness.Eventually(t, func() error {
				if got := ns.Kubectl(t, "get", "networkpolicy/toolcell-allow-proxy", "--output=jsonpath={.metadata.ownerReferences[*].kind}"); got != want {
					return fmt.Errorf("the policy's owner is %q, want %q", got, want)
				}
				return nil
			})
		}
		held := ns.Hold(t, harness.Shell(harness.ShellHold).Allow())
		awaitOwner("")
		harness.Expect(t, held.Release(t)).Completed()
		awaitOwner("CustomResourceDefinition")

		t.Run("gateway.yaml serves, gets a new key, and keeps the TLS that was added to it", func(t *testing.T) {
			system, user := harness.System.Name, newGatewayUser(t, dist, harness.NewNamespace(t))
			dist.run(t, "kubectl", "apply", "--server-side", "--filename=gateway.yaml")
			user.connect(t, system, "")
			user.runExample(t)

			harness.System.Kubectl(t, "delete", "secret", "toolcell-gateway-key", "--wait=false")
			ca := createCertificate(t, system, "toolcell-gateway-tls")
			harness.System.Kubectl(t, "patch", "deployment", "toolcell-gateway", "--patch="+tlsPatch)
			dist.run(t, "kubectl", "apply", "--server-side", "--filename=gateway.yaml")
			user.connect(t, system, ca)
			harness.System.Kubectl(t, "get", "secret", "toolcell-gateway-key")
			user.callOverMCP(t)
		})
		dist.run(t, "kubectl", "delete", "--filename=install.yaml", "--timeout=2m")
		removed(t, dist)
	})

	uninstall := func(t *testing.T) {
		dist.run(t, "helm", "uninstall", "toolcell", "--namespace="+chartNamespace, "--ignore-not-found", "--wait", "--timeout=2m")
		dist.run(t, "kubectl", "delete", "namespace", chartNamespace, "--ignore-not-found", "--timeout=2m")
	}
	install := func(t *testing.T, chart string, settings ...string) {
		t.Cleanup(func() { uninstall(t) })
		dist.run(t, "helm", append([]string{"install", "toolcell", chart, "--namespace=" + chartNamespace, "--create-namespace", "--wait", "--timeout=2m",
			fmt.Sprint("--set=manager.flags.seal-kubelet-check=", kubeletCheck)}, settings...)...)
	}

	t.Run("the chart installs, runs an execution, and serves the gateway over TLS", func(t *testing.T) {
		dist.run(t, "kubectl", "create", "namespace", chartNamespace)
		ca := createCertificate(t, chartNamespace, "certificate")
		install(t, chart, "--set=manager.replicas=1,proxy.replicas=1,gateway.enabled=true,gateway.replicas=1,gateway.tls.secretName=certificate")
		harness.Expect(t, harness.NewNamespace(t).Run(t, harness.Shell("echo $((6*7))"))).Completed().Stdout("42\n")
		user := newGatewayUser(t, dist, harness.NewNamespace(t))
		user.connect(t, chartNamespace, ca)
		user.runExample(t)
		user.callOverMCP(t)
		user.verify(t)
	})

	t.Run("the chart upgrades from the release, serves the listed namespaces alone and uninstalls", func(t *testing.T) {
		served, limited, behindGateway, other := harness.NewNamespace(t), harness.NewNamespace(t), harness.NewNamespace(t), harness.NewNamespace(t)
		install(t, buildReleased(t), "--set=namespaces={"+served.Name+","+limited.Name+","+behindGateway.Name+"}")
		ignored := other.Create(t, harness.Shell("true"))

		t.Run("the upgrade loses nothing", func(t *testing.T) { upgrade(t, dist, served, limited) })
		t.Run("the gateway is off after the upgrade, and serves once it is turned on", func(t *testing.T) {
			if objects := dist.run(t, "kubectl", "get", "deployments,services,secrets", "--namespace="+chartNamespace, "--output=name"); strings.Contains(objects, "gateway") {
				t.Errorf("the upgrade made a gateway:\n%s", objects)
			}
			user := newGatewayUser(t, dist, behindGateway)
			dist.run(t, "helm", "upgrade", "toolcell", chart, "--namespace="+chartNamespace, "--reset-then-reuse-values", "--set=gateway.enabled=true")
			user.connect(t, chartNamespace, "")
			user.runExample(t)
			user.callOverMCP(t)
		})

		for ns, want := range map[*harness.Namespace]string{served: "yes\n", other: "no\n"} {
			// It exits with 1 for no.
			got, _ := ns.TryKubectl("", "auth", "can-i", "list", "pods", "--as=system:serviceaccount:"+chartNamespace+":toolcell-manager")
			if got != want {
				t.Errorf("may the manager list Pods in %s? got %q, want %q", ns.Name, got, want)
			}
		}
		if phase := other.Get(t, ignored).Status.Phase; phase != "" && phase != v1alpha1.PhasePending || other.Kubectl(t, "get", "pods,networkpolicies", "--output=name") != "" {
			t.Errorf("a namespace that is not listed was served; its execution's phase is %q", phase)
		}
		uninstall(t)
		removed(t, dist)
	})
}

// removed waits until nothing of Toolcell's is left.
func removed(t *testing.T, dist folder) {
	t.Helper()
	dist.run(t, "kubectl", "wait", "pods", "--all-namespaces", "--selector="+harness.SandboxLabel, "--for=delete", "--timeout=2m")
	harness.Eventually(t, func() error {
		names := dist.run(t, "kubectl", "get", "--all-namespaces", "--output=name",
			"namespaces,crds,clusterroles,clusterrolebindings,rolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings,networkpolicies,pods")
		for name := range strings.FieldsSeq(names) {
			if strings.Contains(name, "/toolcell-") || strings.HasSuffix(name, ".toolcell.dev") {
				return fmt.Errorf("%s is left", name)
			}
		}
		return nil
	})
}
