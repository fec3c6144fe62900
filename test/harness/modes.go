package harness

import (
	"fmt"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// InEveryMode makes an inline call cold and warm, each without a network and with one that allows no host. check
// gives each finished execution to a subtest that is named after its mode.
func (ns *Namespace) InEveryMode(t *testing.T, b *Builder) (check func(func(*testing.T, *v1alpha1.ToolExecution))) {
	t.Helper()
	networks := []v1alpha1.Isolation{v1alpha1.IsolationSocketsDenied, v1alpha1.IsolationPolicyVerified}
	waits := []func() []*v1alpha1.ToolExecution{ns.ColdAndWarm(t, b), ns.ColdAndWarm(t, (&Builder{*b.DeepCopy()}).Allow())}
	return func(each func(*testing.T, *v1alpha1.ToolExecution)) {
		t.Helper()
		for i, network := range networks {
			for _, execution := range waits[i]() {
				t.Run(fmt.Sprint(execution.Status.Receipt.Start, " and ", network), func(t *testing.T) {
					Expect(t, execution).That(execution.Status.Receipt.Network == network, "a receipt that says %s", network)
					each(t, execution)
				})
			}
		}
	}
}
