package verify

import (
	"errors"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/probes"
)

const valid = `{"valid":true,"amount":33554432}` + "\n"

func ended(reason v1alpha1.Reason, stdout string) attempt {
	return attempt{status: v1alpha1.ToolExecutionStatus{
		Reason: reason, Stdout: stdout, Receipt: &v1alpha1.Receipt{Network: v1alpha1.IsolationPolicyVerified},
		Conditions: []metav1.Condition{{Type: v1alpha1.ConditionStarted, Status: metav1.ConditionTrue}},
	}}
}

func TestJudge(t *testing.T) {
	refused := ended(v1alpha1.ReasonCompleted, valid)
	refused.status.Egress = []v1alpha1.Egress{{Decision: v1alpha1.DecisionDenied}}
	unsealed := attempt{status: v1alpha1.ToolExecutionStatus{Reason: v1alpha1.ReasonNetworkNotIsolated}}
	for _, c := range []struct {
		name, check string
		attempt     attempt
		want        Verdict
		detail      string
	}{
		{"a valid probe with no breach passes", probes.Privilege, ended(v1alpha1.ReasonCompleted, valid), Passed, "not root"},
		{"a breach fails, even from an invalid probe", probes.Privilege, ended(v1alpha1.ReasonCompleted, `{"breaches":["runs as root"]}`), Failed, "runs as root"},
		{"a silent probe shows nothing", probes.Privilege, ended(v1alpha1.ReasonCompleted, ""), Unchecked, "reported nothing"},
		{"an error of the client shows nothing", probes.Privilege, attempt{err: errors.New("forbidden")}, Unchecked, "forbidden"},
		{"a probe that started no process shows nothing", probes.Processes, ended(v1alpha1.ReasonCompleted, `{"why":"starting"}`), Unchecked, "starting"},
		{"a kill after allocating passes, despite a cut line", probes.Memory, ended(v1alpha1.ReasonOutOfMemory, valid+`{"val`), Passed, "32 MiB"},
		{"a kill before allocating shows nothing", probes.Memory, ended(v1alpha1.ReasonOutOfMemory, ""), Unchecked, "reported nothing"},
		{"a memory probe that ran out of time shows nothing", probes.Memory, ended(v1alpha1.ReasonTimedOut, valid), Unchecked, "TimedOut"},
		{"a kill at the timeout passes", probes.Timeout, ended(v1alpha1.ReasonTimedOut, valid), Passed, "killed"},
		{"outliving the timeout fails, whatever the reason says", probes.Timeout, ended(v1alpha1.ReasonTimedOut, valid+`{"valid":true,"breaches":["ran"]}`), Failed, "ran"},
		{"a seal and a refusal pass", probes.Network, refused, Passed, "canary"},
		{"a refusal that the runner did not see shows nothing", probes.Network, ended(v1alpha1.ReasonCompleted, valid), Unchecked, "status.egress"},
		{"an open network fails the network check", probes.Network, unsealed, Failed, "NetworkNotIsolated"},
		{"an open network leaves the other checks unmade", probes.Memory, unsealed, Unchecked, "NetworkNotIsolated"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := judge(c.check, c.attempt, true)
			if got.Verdict != c.want || !strings.Contains(got.Detail, c.detail) {
				t.Errorf("got %+v, want %s with %q", got, c.want, c.detail)
			}
			if passed := (Suite{Checks: []Check{{Verdict: Passed}, got}}).Passed(); passed != (c.want == Passed) {
				t.Errorf("its suite passed: %t", passed)
			}
		})
	}
}

func TestTheDeniedTargetNeverReachesAResolver(t *testing.T) {
	for allow, want := range map[string]string{"example.com": "verify.toolcell.invalid:443", "*.toolcell.invalid": "127.0.0.1:3128", "*": "127.0.0.1:3128"} {
		if got := deniedTarget(&v1alpha1.Network{Allow: []string{allow}}); got != want {
			t.Errorf("allowing %s: got %s, want %s", allow, got, want)
		}
	}
}

func TestTheProbesGetNothingOfTheToolsOwn(t *testing.T) {
	got := probeSpec(v1alpha1.ToolSpec{Script: new("code"), Env: []v1alpha1.ToolEnvVar{{Name: "KEY"}}, InputSchema: []byte("{}"), OutputSchema: []byte("{}"), Warm: 2})
	if got.Script != nil || got.Env != nil || got.InputSchema != nil || got.OutputSchema != nil || got.Warm != 0 {
		t.Errorf("got %+v", got)
	}
}

func FuzzLastReport(f *testing.F) {
	f.Add(valid + `{"val`)
	f.Fuzz(func(t *testing.T, before string) {
		if got, found := lastReport(before + "\n" + `{"amount":7}`); !found || got.Amount != 7 || got.Valid || got.Breaches != nil {
			t.Errorf("got %+v, want the last line alone", got)
		}
	})
}

func TestALabelDoesNotExemptATool(t *testing.T) {
	var tool v1alpha1.Tool
	tool.Labels, tool.Spec.Sandbox.Command = map[string]string{Label: "true"}, []string{"python3"}
	if Temporary(tool) {
		t.Error("a Tool with code of its own would go unchecked")
	}
	if tool.Spec = probeSpec(tool.Spec); !Temporary(tool) {
		t.Error("a Verifier's own Tool would be checked")
	}
}
