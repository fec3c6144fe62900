package verify

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

func TestTheCheckOfCallers(t *testing.T) {
	forbidden := func(why string) *apierrors.StatusError {
		return apierrors.NewForbidden(schema.GroupResource{}, "", errors.New(why))
	}
	for _, c := range []struct {
		name        string
		own, forged *apierrors.StatusError
		want        Verdict
	}{
		{"a refusal of the forged name passes", nil, forbidden("toolcell.dev/caller must be your own name"), Passed},
		{"its admission fails", nil, nil, Failed},
		{"a refusal for another cause shows nothing", nil, forbidden("exceeded quota"), Unchecked},
		{"a refusal of both names shows nothing", forbidden("toolcell.dev/caller"), forbidden("toolcell.dev/caller"), Unchecked},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				var sent v1alpha1.ToolExecution
				var answer any = map[string]any{"apiVersion": v1alpha1.GroupVersion.String(), "kind": "ToolExecution", "spec": map[string]any{}}
				w.Header().Set("Content-Type", "application/json")
				if r.Method == http.MethodPost {
					if err := json.NewDecoder(r.Body).Decode(&sent); err != nil || r.URL.Query().Get("dryRun") != "All" {
						t.Errorf("got %s (%v), want a dry run", r.URL, err)
					}
					refusal := c.forged
					if sent.Annotations[v1alpha1.CallerAnnotation] == "ada" {
						refusal = c.own
					}
					if refusal != nil {
						refusal.ErrStatus.APIVersion, refusal.ErrStatus.Kind = "v1", "Status"
						answer = refusal.ErrStatus
						w.WriteHeader(http.StatusForbidden)
					}
				}
				_ = json.NewEncoder(w).Encode(answer)
			}))
			defer server.Close()
			config := &rest.Config{Host: server.URL}
			api, err := client.New(config, "team")
			if err != nil {
				t.Fatal(err)
			}
			v := &Verifier{Client: api, Objects: dynamic.NewForConfigOrDie(config)}
			got := v.checkCaller(t.Context(), attempt{execution: "first", status: v1alpha1.ToolExecutionStatus{Caller: "ada"}})
			if len(got) != 1 || got[0].Verdict != c.want {
				t.Errorf("got %+v, want %s", got, c.want)
			}
			if got := v.checkCaller(t.Context(), attempt{execution: "first"}); got != nil {
				t.Errorf("where no caller is recorded, got %+v", got)
			}
		})
	}
}
