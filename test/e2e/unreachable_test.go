package e2e

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/test/harness"
)

func TestFrozenRunnerIsPassedOver(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	// Nothing calls the idle Tool, so only the heartbeat can show that its runner is frozen.
	called, idle := ns.CreateTool(t, harness.ShellTool().Warm(2)), ns.CreateTool(t, harness.ShellTool().Warm(1))
	frozen, frozenIdle := ns.WaitWarm(t, called, 2)[0], ns.WaitWarm(t, idle, 1)[0]
	ns.FreezeRunners(t, frozen, frozenIdle)
	// There is a call for each Pod of the pool, so the order in which they are handed out does not matter.
	call := harness.Call(called).Script("echo ran")
	calls := []string{ns.Create(t, call), ns.Create(t, call)}

	t.Run("it stops counting as ready", func(t *testing.T) {
		harness.Eventually(t, func() error {
			if ready := ns.Tool(t, idle).Status.WarmReady; ready != 0 {
				return fmt.Errorf("warmReady is %d, want 0", ready)
			}
			return nil
		})
	})
	t.Run("calls complete on other Pods", func(t *testing.T) {
		for _, name := range calls {
			execution := ns.Wait(t, name)
			harness.Expect(t, execution).Completed().Stdout("ran\n").
				That(execution.Status.Receipt.PodUID != string(frozen.UID), "another Pod than %s", frozen.Name)
		}
	})
}

func TestWarmPoolReportsARunnerThatCannotBeAttached(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	ns.RefuseAttaches(t, "no attaching on Fridays")
	tool := ns.CreateTool(t, harness.ShellTool().Warm(1))
	if warm := waitWarmReason(t, ns, tool, "RunnerUnreachable"); warm.Status != metav1.ConditionFalse || !strings.Contains(warm.Message, "cannot attach") {
		t.Errorf("want Warm=False, saying that the manager cannot attach, got %v", warm)
	}
}
