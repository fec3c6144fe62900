package nodes

import (
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// The isolation suite has the sessions' guards on this node, and their end at the memory limit.
func TestSessionsAmongFaultsOnCgroupV2(t *testing.T) {
	vm(t, "power-on")
	tool := harness.LedgerTool()
	tool.Spec.Sandbox.RuntimeClassName = harness.VMRunc
	tool.Spec.Sandbox.Limits.CPU = v1alpha1.CPU("2")

	t.Run("the manager, the API server and the kubelet are killed", func(t *testing.T) {
		ns := harness.NewNamespace(t)
		first, second := ns.FaultsOn(t, harness.FirstNode), ns.FaultsOn(t, harness.VMNode)
		ns.KeepLedgersAmong(t, tool,
			func() { first.KillLeader(t, "KILL") },
			func() { first.Restart(t, "kube-apiserver") },
			func() { second.Restart(t, "kubelet") },
		)
	})
	t.Run("there is no manager", func(t *testing.T) { harness.NewNamespace(t).CheckSessionsWithoutAManager(t, tool, 10) })
}
