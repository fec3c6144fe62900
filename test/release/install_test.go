package release

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
		ns.WaitWarm(t, ns.CreateTool(t, harness.ShellTool().Warm(1)), 1)
		dist.run(t, "kubectl", "delete", "--filename=install.yaml", "--timeout=2m")
		removed(t, dist)
	})

	t.Run("the chart serves the listed namespace alone, upgrades and uninstalls", func(t *testing.T) {
		served, other := harness.NewNamespace(t), harness.NewNamespace(t)
		uninstall := func() {
			dist.run(t, "helm", "uninstall", "toolcell", "--namespace="+chartNamespace, "--ignore-not-found", "--wait", "--timeout=2m")
			dist.run(t, "kubectl", "delete", "namespace", chartNamespace, "--ignore-not-found", "--timeout=2m")
		}
		t.Cleanup(uninstall)
		dist.run(t, "helm", "install", "toolcell", chart, "--namespace="+chartNamespace, "--create-namespace", "--wait", "--timeout=2m",
			"--set=namespaces={"+served.Name+"}", fmt.Sprint("--set=manager.flags.seal-kubelet-check=", kubeletCheck))

		ignored := other.Create(t, harness.Shell("true"))
		harness.Expect(t, served.Run(t, harness.Shell("echo $((6*7))"))).Completed().Stdout("42\n")
		for ns, want := range map[*harness.Namespace]string{served: "yes\n", other: "no\n"} {
			// It exits with 1 for no.
			got, _ := ns.TryKubectl("", "auth", "can-i", "list", "pods", "--as=system:serviceaccount:"+chartNamespace+":toolcell-manager")
			if got != want {
				t.Errorf("may the manager list Pods in %s? got %q, want %q", ns.Name, got, want)
			}
		}

		t.Run("an upgrade loses no execution", func(t *testing.T) { upgrade(t, dist, served) })

		if phase := other.Get(t, ignored).Status.Phase; phase != "" && phase != v1alpha1.PhasePending || other.Kubectl(t, "get", "pods,networkpolicies", "--output=name") != "" {
			t.Errorf("a namespace that is not listed was served; its execution's phase is %q", phase)
		}
		uninstall()
		removed(t, dist)
	})
}

// upgrade moves to a chart with other CRDs and other names for the images, while executions run and more arrive.
func upgrade(t *testing.T, dist folder, ns *harness.Namespace) {
	dist.run(t, "tar", "-xzf", chart)
	dist.replace(t, "toolcell/generated/default.yaml", "    - tex\n", "    - tex\n    - texnext\n")
	dist.replace(t, "toolcell/values.yaml", ":"+version, ":next")
	for _, program := range programs {
		ref := "toolcell.local/" + program
		checkout.run(t, "bin/cluster", "exec", "ctr", "images", "tag", "--force", ref+":"+version, ref+":next")
	}
	pods := func() string {
		return dist.run(t, "kubectl", "get", "pods", "--namespace="+chartNamespace, "--output=jsonpath={.items[*].spec.containers[*].image}")
	}
	mustHave(t, "the Pods' images", pods(), "manager:"+version, "egress-proxy:"+version)

	web := ns.WebServer(t, "web")
	// Not ns.Policy, which waits in a new namespace that this manager does not serve.
	harness.CreateForTest(t, &v1alpha1.ToolPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: ns.Name},
		Spec: v1alpha1.ToolPolicySpec{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/metadata.name": ns.Name}},
			Egress:            &v1alpha1.EgressGrant{Hosts: []string{web.Host}, PrivateCIDRs: []string{web.CIDR()}},
		},
	})
	tool := harness.ShellTool()
	tool.Spec.Sandbox.Network = harness.Shell("").Allow(web.Host).Spec.Sandbox.Network
	ns.WaitTool(t, ns.CreateTool(t, tool), "Ready")
	fetch := "import urllib.request\nprint(urllib.request.urlopen('http://" + web.Host + "/').status)\n"
	plain := ns.Hold(t, harness.Shell("echo before\n"+harness.ShellHold+"echo after"))
	networked := ns.Hold(t, harness.Python(fetch+harness.PythonHold+fetch).Allow(web.Host))

	upgraded := make(chan error, 1)
	go func() {
		_, stderr, err := dist.try("helm", "upgrade", "toolcell", "./toolcell", "--namespace="+chartNamespace,
			"--reset-then-reuse-values", "--wait", "--timeout=2m")
		if err != nil {
			err = fmt.Errorf("helm upgrade: %w: %s", err, stderr)
		}
		upgraded <- err
	}()
	var arrivals []string
	pace := time.NewTicker(time.Second)
	defer pace.Stop()
	for running := true; running; {
		arrivals = append(arrivals, ns.Create(t, harness.Shell(fmt.Sprint("sleep 1; echo ", len(arrivals)))))
		select {
		case err := <-upgraded:
			if err != nil {
				t.Fatal(err)
			}
			running = false
		case <-pace.C:
		}
	}
	harness.Eventually(t, func() error {
		if images := pods(); strings.Contains(images, version) {
			return fmt.Errorf("replaced Pods are left: %s", images)
		}
		return nil
	})

	harness.Expect(t, plain.Release(t)).Completed().Stdout("before\nafter\n")
	harness.Expect(t, networked.Release(t)).Completed().Stdout("200\n200\n")
	for i, name := range arrivals {
		harness.Expect(t, ns.Wait(t, name)).Completed().Stdout(fmt.Sprintln(i))
	}
	t.Logf("%d executions arrived during the upgrade", len(arrivals))
	mustHave(t, "the CRD", dist.run(t, "kubectl", "get", "crd/toolexecutions.toolcell.dev", "--output=jsonpath={.spec.names}"), "texnext")
}

// removed takes the last step of docs/install.md, and waits until nothing of Toolcell's is left.
func removed(t *testing.T, dist folder) {
	t.Helper()
	dist.run(t, "kubectl", "wait", "pods", "--all-namespaces", "--selector="+harness.SandboxLabel, "--for=delete", "--timeout=2m")
	dist.run(t, "kubectl", "delete", "networkpolicies", "--all-namespaces", "--selector=app.kubernetes.io/managed-by=toolcell")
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
