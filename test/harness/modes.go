package harness

import (
	"fmt"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// A mode is a call that was made in one way, and is yet to be awaited.
type mode struct {
	network v1alpha1.Isolation
	// where ends the name of its subtest.
	where string
	wait  func() *v1alpha1.ToolExecution
}

// Check gives each finished execution to a subtest that is named after its mode.
type Check func(func(*testing.T, *v1alpha1.ToolExecution))

// InEveryMode makes an inline call cold and warm, each without a network and with one that allows no host, and then
// twice in a kernel and in each kind of session. In the VM it makes only the cold ones, and one in a session.
func (ns *Namespace) InEveryMode(t *testing.T, b *Builder) Check {
	t.Helper()
	networked := (&Builder{*b.DeepCopy()}).Allow()
	const denied, verified, inKernel = v1alpha1.IsolationSocketsDenied, v1alpha1.IsolationPolicyVerified, " in a kernel"
	modes := []mode{{denied, "", ns.cold(t, b)}, {verified, "", ns.cold(t, networked)}, {denied, inKernel, ns.kernel(t, b, v1alpha1.StartCold)}}
	modes = append(modes, mode{denied, "", ns.inSession(t, b, v1alpha1.KeepEverything)})
	if !OnVM() {
		modes = append(modes, mode{denied, "", ns.warm(t, b)}, mode{verified, "", ns.warm(t, networked)},
			mode{verified, inKernel, ns.kernel(t, networked, v1alpha1.StartWarm)},
			mode{verified, inKernel, ns.inSession(t, networked, v1alpha1.KeepNothing)})
	}
	return checkModes(t, modes...)
}

// InEveryModeOrOnceInVM is InEveryMode for a guard that has nothing to do with the network.
func (ns *Namespace) InEveryModeOrOnceInVM(t *testing.T, b *Builder) Check {
	t.Helper()
	if OnVM() {
		return checkModes(t, mode{v1alpha1.IsolationSocketsDenied, "", ns.cold(t, b)})
	}
	return ns.InEveryMode(t, b)
}

func checkModes(t *testing.T, modes ...mode) Check {
	return func(each func(*testing.T, *v1alpha1.ToolExecution)) {
		t.Helper()
		for _, m := range modes {
			execution := m.wait()
			t.Run(fmt.Sprint(execution.Status.Receipt.Start, " and ", m.network, m.where), func(t *testing.T) {
				Expect(t, execution).That(execution.Status.Receipt.Network == m.network, "a receipt that says %s", m.network)
				each(t, execution)
			})
		}
	}
}
