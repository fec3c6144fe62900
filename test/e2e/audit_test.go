package e2e

import (
	"fmt"
	"testing"

	"github.com/toolcell/toolcell/test/harness"
)

func TestDeletingARunningCallDoesNotHideItFromTheAudit(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	running := ns.WaitRunning(t, ns.Create(t, harness.Shell("sleep 300").Timeout(300)))
	ns.Kubectl(t, "delete", "tex", running.Name)
	harness.Eventually(t, func() error {
		if lines := harness.AuditLines(t, running.UID); len(lines) != 1 || lines[0]["reason"] != "Deleted" || lines[0]["receipt"] == nil {
			return fmt.Errorf("the audit lines are %v", lines)
		}
		return nil
	})
}
