package faults

import (
	"testing"

	"github.com/toolcell/toolcell/test/harness"
)

func TestASessionKeepsItsStateAndItsOrderAmongFaults(t *testing.T) {
	ns := harness.NewNamespace(t)
	node := ns.Faults(t)
	ns.KeepLedgersAmong(t, harness.LedgerTool(),
		func() { node.KillLeader(t, "KILL") },
		func() { node.Restart(t, "kube-apiserver") },
		func() { node.Restart(t, "kubelet") },
	)
}

func TestSessionsNeedNoManagerToEndOrToKeepTheirOutput(t *testing.T) {
	harness.NewNamespace(t).CheckSessionsWithoutAManager(t, harness.LedgerTool(), 3)
}
