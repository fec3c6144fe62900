package nodes

import (
	"testing"

	"github.com/toolcell/toolcell/test/harness"
)

// The isolation suite has transfers and the limit of the disk under gVisor.
func TestALargeFileOnCgroupV2(t *testing.T) {
	vm(t, "power-on")
	ns, tool := harness.NewNamespace(t), harness.DiskTool("1Gi")
	tool.Spec.Sandbox.RuntimeClassName = harness.VMRunc
	ns.CheckLargeFile(t, tool, ns.StoreOnVolume(t), 30<<20)
}
