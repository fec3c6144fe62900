package verify

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/probes"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/fakesessions"
)

func TestChecksOfTheStore(t *testing.T) {
	for _, c := range []struct {
		name, want              string
		toolType                v1alpha1.ToolType
		scratch                 v1alpha1.Size
		noStore, skip, corrupts bool
		intercept               func(http.ResponseWriter, *http.Request) bool
	}{
		{name: "a sound store passes", want: "large-file=PASS altered-url=PASS "},
		{name: "other content is a failure", corrupts: true, want: "large-file=FAIL altered-url=UNCHECKED "},
		{name: "a store that reads no signature is a failure", want: "large-file=PASS altered-url=FAIL ", intercept: func(w http.ResponseWriter, r *http.Request) bool {
			altered := r.URL.Query().Get("signature") != "signed"
			if altered {
				w.(http.Flusher).Flush()
			}
			return altered
		}},
		{name: "a store that is down is no pass", want: "large-file=UNCHECKED altered-url=UNCHECKED ", intercept: func(w http.ResponseWriter, _ *http.Request) bool {
			fakeapi.RefuseTransfer(w, http.StatusServiceUnavailable, "no endpoints")
			return true
		}},
		{name: "none without a store", noStore: true},
		{name: "none for a Function", toolType: v1alpha1.ToolTypeFunction},
		{name: "none without room for the file", scratch: "1Mi"},
		{name: "none when they are left out", skip: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := &fakesessions.Manager{NoStore: c.noStore}
			m.Run = func(e *v1alpha1.ToolExecution) v1alpha1.ToolExecutionStatus {
				status := probed(func(*v1alpha1.Call, *probes.Report) {})(e)
				status.SessionEnded, status.Files = false, m.ReturnFiles(e).Files
				if status.Receipt.Limits.Output, status.Receipt.Limits.Scratch = "1Mi", "64Mi"; c.scratch != "" {
					status.Receipt.Limits.Scratch = c.scratch
				}
				if c.corrupts {
					status.Files = []v1alpha1.OutputFile{m.Store.Files.Output(largeFileName, []byte("other"))}
				}
				return status
			}
			api, err := client.New(&rest.Config{Host: m.Serve(t).URL}, fakesessions.Namespace)
			if err != nil {
				t.Fatal(err)
			}
			api.RetryTimeout = 0
			m.Store.Files.Intercept(c.intercept)
			tool := &v1alpha1.Tool{Spec: v1alpha1.ToolSpec{Type: c.toolType}}
			suite, err := (&Verifier{Client: api, SkipFiles: c.skip}).Verify(t.Context(), tool)
			var got strings.Builder
			for _, check := range suite.Checks[len(checks):] {
				fmt.Fprint(&got, check.Name, "=", check.Verdict, " ")
			}
			if err != nil || got.String() != c.want {
				t.Errorf("got %+v and %v, want %s", suite.Checks, err, c.want)
			}
		})
	}
}
