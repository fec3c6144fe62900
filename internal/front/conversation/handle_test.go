package conversation

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

func FuzzSessionName(f *testing.F) {
	for _, seed := range []string{"py.3-abcdefghij_0123abcd", "name", "_", "../a_b", "a/b_c", "a?watch_1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, handle string) {
		var session v1alpha1.ToolSession
		session.Name, session.UID = sessionName(handle), types.UID(handle)
		if strings.ContainsAny(session.Name, "/?%# ") || strings.Contains(session.Name, "..") {
			t.Errorf("%q would put %q in a request's path", handle, session.Name)
		}
		if got := sessionName(handleOf(&session)); got != session.Name {
			t.Errorf("the handle of %q names %q", session.Name, got)
		}
	})
}
