package verify

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/probes"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/fakeapi/fakesessions"
)

// probed answers each probe as a sound sandbox would, after spoil has had its way with the report.
func probed(spoil func(*v1alpha1.Call, *probes.Report)) func(*v1alpha1.ToolExecution) v1alpha1.ToolExecutionStatus {
	return func(e *v1alpha1.ToolExecution) v1alpha1.ToolExecutionStatus {
		report, status := probes.Report{Valid: true}, fakesessions.Echo(e)
		spoil(&e.Spec.Call, &report)
		line, _ := json.Marshal(report)
		status.Stdout = string(line)
		status.Receipt = &v1alpha1.Receipt{TimeoutSeconds: 30, Limits: v1alpha1.Limits{Memory: "64Mi", Processes: new(int32(16))}}
		switch e.Spec.Call.Args[0] {
		case probes.Memory:
			status.Reason, status.SessionEnded = v1alpha1.ReasonOutOfMemory, true
		case probes.Timeout:
			status.Reason = v1alpha1.ReasonTimedOut
		}
		return status
	}
}

func TestChecksInSessions(t *testing.T) {
	const sound = "session-privilege=PASS session-network=PASS session-processes=PASS session-timeout=PASS session-memory=PASS "
	for _, c := range []struct {
		name         string
		spoil        func(*v1alpha1.Call, *probes.Report)
		refusal      v1alpha1.Reason
		want, detail string
	}{
		{name: "all pass, with room for one session", spoil: func(*v1alpha1.Call, *probes.Report) {}, want: sound + "session-reset=PASS", detail: "found none"},
		{name: "what a cell leaves is a failure", want: sound + "session-reset=FAIL", detail: "found a file", spoil: func(call *v1alpha1.Call, r *probes.Report) {
			r.Breach(call.Args[0] == probes.Find && call.Script != nil && strings.Contains(call.Args[1], "/home/user"), "found a file")
		}},
		{name: "finding nothing is no pass if nothing was left", want: sound + "session-reset=UNCHECKED", spoil: func(call *v1alpha1.Call, r *probes.Report) {
			r.Valid = call.Args[0] != probes.Leave
		}},
		{
			name: "a refusal of sessions is no pass", refusal: v1alpha1.ReasonPolicyDenied, detail: "--sessions=false",
			want: strings.ReplaceAll(sound, "PASS", "UNCHECKED") + "session-reset=UNCHECKED",
		},
		{
			name: "an open network is a failure", refusal: v1alpha1.ReasonNetworkNotIsolated,
			want: strings.NewReplacer("network=PASS", "network=FAIL", "PASS", "UNCHECKED").Replace(sound) + "session-reset=UNCHECKED",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := (&fakesessions.Manager{MaxSessions: 1, Run: probed(c.spoil), Refuse: func(*v1alpha1.ToolSession) v1alpha1.Reason { return c.refusal }}).Serve(t)
			api, err := client.New(&rest.Config{Host: m.URL}, fakesessions.Namespace)
			if err != nil {
				t.Fatal(err)
			}
			var tool v1alpha1.Tool
			tool.Name, tool.Spec.Kernel, tool.Spec.Sandbox.ScratchPaths = "notebook", &v1alpha1.Kernel{}, []string{"/home/user"}
			checks, err := (&Verifier{Client: api}).inSessions(t.Context(), &tool)
			var verdicts []string
			for _, check := range checks {
				verdicts = append(verdicts, fmt.Sprint(check.Name, "=", check.Verdict))
			}
			if got := strings.Join(verdicts, " "); got != c.want || err != nil || !strings.Contains(checks[len(checks)-1].Detail, c.detail) {
				t.Errorf("got %+v and %v, want %s", checks, err, c.want)
			}
			for _, session := range m.Open() {
				if !session.Spec.Close {
					t.Errorf("session %s is left open", session.Name)
				}
			}
		})
	}
}
