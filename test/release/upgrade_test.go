package release

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// upgrade moves from the released chart to this tree's, while calls run, wait and arrive. Both namespaces are served.
func upgrade(t *testing.T, dist folder, ns, limited *harness.Namespace) {
	// The CRDs must differ, even where no field has changed since the release.
	dist.run(t, "tar", "-xzf", chart)
	dist.replace(t, "toolcell/generated/default.yaml", "    - tex\n", "    - tex\n    - texnext\n")
	images := func() string {
		return dist.run(t, "kubectl", "get", "pods", "--namespace="+chartNamespace, "--output=jsonpath={.items[*].spec.containers[*].image}")
	}
	mustHave(t, "the Pods' images", images(), "manager:"+releasedTag, "egress-proxy:"+releasedTag)
	witness := ns.Witness(t)

	web := ns.WebServer(t, "web")
	createPolicy(t, limited, v1alpha1.ToolPolicySpec{MaxConcurrent: new(int32(1))})
	createPolicy(t, ns, v1alpha1.ToolPolicySpec{Egress: &v1alpha1.EgressGrant{Hosts: []string{web.Host}, PrivateCIDRs: []string{web.CIDR()}}})
	// Policies reach the manager in order, so both are in force once this Tool is ready.
	online := harness.ShellTool()
	online.Spec.Sandbox.Network = &v1alpha1.Network{Allow: []string{web.Host}}
	onlineTool := ns.CreateTool(t, online)
	ns.WaitTool(t, onlineTool, v1alpha1.ConditionReady)

	warmTool := ns.CreateTool(t, harness.ShellTool().Function("cat").InputSchema(`{"type": "object"}`).Warm(1))
	succeeded := ns.Create(t, harness.Shell(`echo out; echo err >&2; echo text >a; printf '\377' >b`))
	refused := ns.Run(t, harness.Call("absent"))
	harness.Expect(t, refused).Failed(v1alpha1.ReasonToolNotFound)
	fetch := func(path string) string {
		return "print(urllib.request.urlopen('http://" + web.Host + path + "').status)\n"
	}
	networked := ns.Hold(t, harness.Python("import urllib.request\n"+fetch("/before")+harness.PythonHold+fetch("/after")).Allow(web.Host))
	plain := limited.Hold(t, harness.Shell(witness.Announcement("held")+"echo before\n"+harness.ShellHold+"echo after"))
	queued := limited.Create(t, harness.Shell(witness.Announcement("queued")+"echo queued"))
	limited.WaitUntil(t, queued, func(s *v1alpha1.ToolExecutionStatus) bool { return strings.Contains(s.Message, "maxConcurrent") })
	harness.Expect(t, ns.Wait(t, succeeded)).Completed().Stdout("out\n").Stderr("err\n").Files("a", "b")
	idle := ns.WaitWarm(t, warmTool, 1)[0]
	stored := []string{"tex/" + succeeded, "tex/" + refused.Name, "tool/" + onlineTool, "tool/" + warmTool, "toolpolicy/" + ns.Name, "toolpolicy/" + limited.Name}
	before := readBack(t, ns, stored)

	arrivals := upgradeUnderLoad(t, dist, ns, witness)
	harness.Eventually(t, func() error {
		if left := images(); strings.Contains(left, ":"+releasedTag) {
			return fmt.Errorf("replaced Pods are left: %s", left)
		}
		return nil
	})
	mustHave(t, "the CRD", dist.run(t, "kubectl", "get", "crd/toolexecutions.toolcell.dev", "--output=jsonpath={.spec.names}"), "texnext")

	t.Run("the store has joined", func(t *testing.T) { mustHave(t, "the Pods' images", images(), "store:"+version) })
	t.Run("the pool is replaced, and serves a call", func(t *testing.T) {
		harness.Eventually(t, func() error {
			if slices.ContainsFunc(ns.Pool(t, warmTool), func(pod corev1.Pod) bool { return pod.UID == idle.UID }) {
				return fmt.Errorf("the pool still holds %s", idle.Name)
			}
			return nil
		})
		mustHave(t, "the new warm Pod", ns.WaitWarm(t, warmTool, 1)[0].Spec.String(), "runner:"+version)
		execution := ns.Run(t, harness.Call(warmTool).Input(`{"a":1}`))
		harness.Expect(t, execution).Completed().Start(v1alpha1.StartWarm).That(strings.TrimSpace(execution.Status.Stdout) == `{"a":1}`, "its input on stdout")
	})
	t.Run("every call runs once, and has its result", func(t *testing.T) {
		waiting := limited.Get(t, queued)
		harness.Expect(t, waiting).That(waiting.Status.Reason == v1alpha1.ReasonQueued, "it to wait for the call that runs")
		harness.Expect(t, plain.Release(t)).Completed().Stdout("before\nafter\n")
		harness.Expect(t, networked.Release(t)).Completed().Stdout("200\n200\n")
		harness.Expect(t, limited.Wait(t, queued)).Completed().Stdout("queued\n")
		markers := []string{"held", "queued"}
		for i, name := range arrivals {
			harness.Expect(t, ns.Wait(t, name)).Completed().Stdout(fmt.Sprintln(i))
			markers = append(markers, fmt.Sprint(i))
		}
		// Neither the witness nor the server's log depends on what Toolcell reports.
		witness.Await(t, func(seen map[string]harness.Sighting) error {
			for _, marker := range markers {
				if starts := len(seen[marker].Starts); starts != 1 {
					return fmt.Errorf("the witness saw the call %q start %d times", marker, starts)
				}
			}
			return nil
		})
		if got := web.Requests(t); !slices.Equal(got, []string{"/before", "/after"}) {
			t.Errorf("the server was asked for %q, want /before and /after once each", got)
		}
	})
	t.Run("results, Tools and policies read back unchanged", func(t *testing.T) {
		if diff := cmp.Diff(before, readBack(t, ns, stored)); diff != "" {
			t.Errorf("(-before +after):\n%s", diff)
		}
	})

	// helm uninstall removes the manager first, and the garbage collector can miss the Pods of a Tool that goes with its CRD.
	ns.Kubectl(t, "delete", "tool", warmTool, "--cascade=foreground", "--timeout=2m")
}

// upgradeUnderLoad creates calls for as long as helm upgrades, and returns their names. Each prints its index.
func upgradeUnderLoad(t *testing.T, dist folder, ns *harness.Namespace, witness *harness.Witness) (arrivals []string) {
	t.Helper()
	upgraded := make(chan error, 1)
	go func() {
		_, stderr, err := dist.try("helm", "upgrade", "toolcell", "./toolcell", "--namespace="+chartNamespace,
			"--reset-then-reuse-values", "--wait", "--timeout=2m")
		if err != nil {
			err = fmt.Errorf("helm upgrade: %w: %s", err, stderr)
		}
		upgraded <- err
	}()
	// With no bound, calls would pile up on a small node and slow the upgrade, which would bring yet more calls.
	const mostUnfinished = 3
	var unfinished []string
	pace := time.NewTicker(time.Second)
	defer pace.Stop()
	for {
		unfinished = slices.DeleteFunc(unfinished, func(name string) bool { return ns.Get(t, name).Status.Finished() })
		if index := fmt.Sprint(len(arrivals)); len(unfinished) < mostUnfinished {
			name := ns.Create(t, harness.Shell(witness.Announcement(index)+"sleep 1; echo "+index))
			arrivals, unfinished = append(arrivals, name), append(unfinished, name)
		}
		select {
		case err := <-upgraded:
			if err != nil {
				t.Fatal(err)
			}
			t.Logf("%d executions arrived during the upgrade", len(arrivals))
			return arrivals
		case <-pace.C:
		}
	}
}

// createPolicy names the policy after the namespace. Namespace.Policy would wait in a new one, which is not served.
func createPolicy(t *testing.T, ns *harness.Namespace, spec v1alpha1.ToolPolicySpec) {
	t.Helper()
	spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: ns.Name}}
	harness.CreateForTest(t, &v1alpha1.ToolPolicy{ObjectMeta: metav1.ObjectMeta{Name: ns.Name}, Spec: spec})
}

// readBack returns what an upgrade must keep of each object. It is untyped, so that it holds the fields that this
// tree's types lack too.
func readBack(t *testing.T, ns *harness.Namespace, names []string) map[string]map[string]any {
	t.Helper()
	kept := map[string]map[string]any{}
	for _, name := range names {
		var object map[string]any
		if err := json.Unmarshal([]byte(ns.Kubectl(t, "get", name, "--output=json")), &object); err != nil {
			t.Fatal(err)
		}
		// A Tool's status describes the present, and each write of it moves the version.
		if object["kind"] == "Tool" {
			delete(object, "status")
		}
		delete(object["metadata"].(map[string]any), "resourceVersion")
		kept[name] = object
	}
	return kept
}
