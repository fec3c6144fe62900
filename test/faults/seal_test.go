package faults

import (
	"net"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// sealScene is a namespace whose tools may fetch from a neighbour through the proxy.
type sealScene struct {
	ns        *harness.Namespace
	witness   *harness.Witness
	neighbour *harness.Neighbour
}

func newSealScene(t *testing.T) *sealScene {
	t.Helper()
	ns := harness.NewNamespace(t)
	s := &sealScene{ns: ns, witness: ns.Witness(t), neighbour: ns.Neighbour(t)}
	ip, _, _ := net.SplitHostPort(s.neighbour.Address)
	ns.Policy(t, v1alpha1.ToolPolicySpec{Egress: &v1alpha1.EgressGrant{Hosts: []string{s.neighbour.Address}, PrivateCIDRs: []string{ip + "/32"}}})
	return s
}

func (s *sealScene) fetch(path string) string {
	return "wget -qO- http://" + s.neighbour.Address + path + "\n"
}

func (s *sealScene) networked(marker, script string) *harness.Builder {
	call := harness.Shell(s.witness.Announcement(marker) + script)
	call.Spec.Sandbox.Network = &v1alpha1.Network{Allow: []string{s.neighbour.Address}}
	return call
}

// expectRefusal checks that a tool with a network never runs, while one without runs and reaches nothing.
func (s *sealScene) expectRefusal(t *testing.T, reason v1alpha1.Reason, message string) {
	t.Helper()
	refused := s.ns.Create(t, s.networked("refused", s.fetch("/refused")))
	offline := s.ns.Create(t, harness.Shell(s.witness.Announcement("offline")+s.fetch("/offline")))
	harness.Expect(t, s.ns.Wait(t, offline)).Failed(v1alpha1.ReasonNonZeroExit).Stdout("").StderrHas("Permission denied")
	harness.Expect(t, s.ns.Wait(t, refused)).Failed(reason).MessageHas(message).Condition("Started", "False")

	if seen := s.witness.Await(t, started("offline")); len(seen["refused"].Starts) != 0 {
		t.Error("the witness saw the refused tool start")
	}
	if got := s.neighbour.Requests(t); slices.Contains(got, "/refused") || slices.Contains(got, "/offline") {
		t.Errorf("the neighbour was asked for %q", got)
	}
}

func (s *sealScene) allowAllEgress(t *testing.T) {
	t.Helper()
	harness.CreateForTest(t, &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.ns.Name, Name: "open-door"},
		Spec: networkingv1.NetworkPolicySpec{
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress},
			Egress:      []networkingv1.NetworkPolicyEgressRule{{}},
		},
	})
}

func TestSealFailsWhileThePolicyEngineIsPaused(t *testing.T) {
	s := newSealScene(t)
	harness.Expect(t, s.ns.Run(t, s.networked("healthy", s.fetch("/")))).Completed().Stdout(harness.NeighbourGreeting)

	tool := harness.ShellTool()
	tool.Spec.Sandbox.Network = &v1alpha1.Network{Allow: []string{s.neighbour.Address}}
	verify := exec.CommandContext(t.Context(), "kubectl", "toolcell", "verify", "-n", s.ns.Name, s.ns.CreateTool(t, tool))
	var table strings.Builder
	verify.Stdout, verify.Stderr = &table, &table

	s.ns.Faults(t).PausePolicyEngine(t)
	if err := verify.Start(); err != nil {
		t.Fatal(err)
	}
	s.expectRefusal(t, v1alpha1.ReasonNetworkNotIsolated, "canary")
	failure := regexp.MustCompile(`network +FAIL +NetworkNotIsolated.*canary`)
	if err := verify.Wait(); verify.ProcessState.ExitCode() != 1 || !failure.MatchString(table.String()) {
		t.Errorf("verify ended with %v, want exit code 1 and a failed network check\n%s", err, &table)
	}

	control := harness.UnderSandboxPolicies(harness.BarePod(harness.BusyboxImage, "sh", "-c", s.fetch("/")))
	if got := s.ns.Control(t, control); got != harness.NeighbourGreeting {
		t.Errorf("a bare Pod under the same policies got %q from the neighbour", got)
	}
	s.ns.Kubectl(t, "delete", "pods", "--selector", harness.SandboxLabel, "--wait=false")
}

func TestSealFailsWithoutAWorkingProxy(t *testing.T) {
	for _, c := range []struct {
		name, message string
		change        func(*appsv1.DeploymentSpec)
	}{
		{"a canary that is down does not pass for a seal", "canary is not listening", func(spec *appsv1.DeploymentSpec) {
			container := &spec.Template.Spec.Containers[0]
			container.Args = append(container.Args, "--canary-port=0")
		}},
		{"a proxy with no replica does not pass for a seal", "does not answer", func(spec *appsv1.DeploymentSpec) { spec.Replicas = new(int32(0)) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSealScene(t)
			harness.ChangeProxy(t, c.change)
			s.expectRefusal(t, v1alpha1.ReasonProxyUnavailable, c.message)
		})
	}
}

func TestSealFailsUnderASecondPolicy(t *testing.T) {
	s := newSealScene(t)
	running := s.ns.Hold(t, s.networked("running", harness.ShellHold))
	s.allowAllEgress(t)

	t.Run("a running tool is killed", func(t *testing.T) {
		// The message is the manager's or the runner's, whichever notices first.
		harness.Expect(t, s.ns.Wait(t, running.Execution.Name)).Failed(v1alpha1.ReasonNetworkNotIsolated).Condition("Started", "True")
		s.witness.Await(t, started("running"))
		s.witness.Await(t, allEnded)
	})
	t.Run("a new tool never starts, and the policy is named", func(t *testing.T) {
		s.expectRefusal(t, v1alpha1.ReasonNetworkNotIsolated, `"open-door"`)
	})
}

// The two cases share one outage of the manager, each in a namespace of its own.
func TestSealThatBreaksWithoutAManager(t *testing.T) {
	outward, inward := newSealScene(t), newSealScene(t)
	killed := outward.ns.Hold(t, outward.networked("running", harness.ShellHold))
	exposed := inward.ns.Hold(t, inward.networked("running", harness.ShellHold+"echo done"))
	resume := harness.StopManagers(t)
	if allEnded(outward.witness.Await(t, started("running"))) == nil {
		t.Fatal("the tool ended before its seal was broken")
	}

	outward.allowAllEgress(t)
	inward.ns.Kubectl(t, "patch", "networkpolicy", "toolcell-deny-all", "--type=merge", "-p", `{"spec": {"ingress": [{}]}}`)
	inward.ns.Kubectl(t, "delete", "networkpolicy", "toolcell-allow-proxy")
	inward.witness.Await(t, started("running"))
	exposed.LetGo(t)
	inward.witness.Await(t, allEnded)
	outward.witness.Await(t, allEnded)
	resume()

	t.Run("the runner kills a tool that has a way out", func(t *testing.T) {
		harness.Expect(t, outward.ns.Wait(t, killed.Execution.Name)).Failed(v1alpha1.ReasonNetworkNotIsolated).Condition("Started", "True")
	})
	// The runner's own check sees no way in, so only the next leader can tell.
	t.Run("a call that was exposed does not complete", func(t *testing.T) {
		harness.Expect(t, inward.ns.Wait(t, exposed.Execution.Name)).Failed(v1alpha1.ReasonNetworkNotIsolated).MessageHas("toolcell-deny-all").Stdout("done\n")
		inward.ns.Kubectl(t, "wait", "networkpolicy/toolcell-allow-proxy", "--for=create", "--timeout=2m")
	})
}

func TestSealHoldsThroughARollingRestartOfTheProxy(t *testing.T) {
	s := newSealScene(t)
	running := s.ns.Hold(t, s.networked("running", s.fetch("/")+harness.ShellHold+s.fetch("/")))

	harness.ChangeProxy(t, func(spec *appsv1.DeploymentSpec) {
		metav1.SetMetaDataAnnotation(&spec.Template.ObjectMeta, "toolcell.dev/restarted-by", s.ns.Name)
	})
	harness.Expect(t, running.Release(t)).Completed().Stdout(harness.NeighbourGreeting + harness.NeighbourGreeting)
}
