package api

import (
	"testing"
)

func TestOnlyASessionsLifetimeTTLAndCloseCanChange(t *testing.T) {
	for _, spec := range []string{"toolRef: {name: a}", "toolRef: {name: a}, env: [{name: A, value: a}, {name: C}], idleSeconds: 5"} {
		session, err := tryCreateKind(t, "ToolSession", spec)
		if err != nil {
			t.Fatal(err)
		}
		for _, patch := range []string{"toolRef: {name: b}", "keep: Nothing", "env: [{name: A, value: b}]", "idleSeconds: 6", "startTimeoutSeconds: 1", "queueTimeoutSeconds: 1"} {
			wantRefusal(t, patchSpec(t, session, patch), "create another ToolSession")
		}
		for _, patch := range []string{"lifetimeSeconds: 9", "lifetimeSeconds: null", "ttlSecondsAfterFinished: 0", "close: true"} {
			if err := patchSpec(t, session, patch); err != nil {
				t.Errorf("%s: %v", patch, err)
			}
		}
		for _, patch := range []string{"close: false", "close: null"} {
			wantRefusal(t, patchSpec(t, session, patch), "cannot be opened again")
		}
	}
}

func TestWhatIsRefusedAboutSessions(t *testing.T) {
	for _, c := range []struct{ kind, spec, says string }{
		{"ToolSession", "keep: Nothing", "spec.toolRef"},
		{"ToolSession", "toolRef: {name: a}, keep: Files", `"Everything", "Nothing"`},
		{"ToolSession", "toolRef: {name: a}, idleSeconds: 0", "spec.idleSeconds"},
		{"ToolExecution", sandbox + ", sessionRef: {name: a}", "needs toolRef"},
		{"ToolExecution", "toolRef: {name: a}, call: {command: []}", "spec.call.command"},
		{"Tool", sandbox + ", sessions: {}", "only an Interpreter has sessions"},
	} {
		_, err := tryCreateKind(t, c.kind, c.spec)
		wantRefusal(t, err, c.says)
	}
}
