package e2e

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

func TestEnding(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	const started, finished, succeeded = v1alpha1.ConditionStarted, v1alpha1.ConditionFinished, v1alpha1.ConditionSucceeded
	const yes, no = metav1.ConditionTrue, metav1.ConditionFalse

	t.Run("a tool that fails keeps its exit code and output", func(t *testing.T) {
		t.Parallel()
		harness.Expect(t, ns.Run(t, harness.Shell("echo so far; echo oops >&2; exit 3"))).
			Failed(v1alpha1.ReasonNonZeroExit).ExitCode(3).Stdout("so far\n").Stderr("oops\n").
			Condition(started, yes).Condition(finished, yes).Condition(succeeded, no)
	})
	t.Run("a command that does not exist never started", func(t *testing.T) {
		t.Parallel()
		harness.Expect(t, ns.Run(t, harness.Command(harness.WordcountImage, "sh"))).
			Failed(v1alpha1.ReasonCommandNotFound).MessageHas(`"sh"`).
			Condition(started, no).Condition(finished, yes).Condition(succeeded, no)
	})
	t.Run("a tool that times out keeps what it printed", func(t *testing.T) {
		t.Parallel()
		harness.Expect(t, ns.Run(t, harness.Python("import time\nprint('so far')\ntime.sleep(999)").Timeout(4))).
			Failed(v1alpha1.ReasonTimedOut).ExitCode(137).Stdout("so far\n").MessageHas("timeoutSeconds")
	})
	t.Run("a background process does not hold the result back", func(t *testing.T) {
		t.Parallel()
		// The timeout is beyond the harness's patience, so waiting for it fails the test too.
		harness.Expect(t, ns.Run(t, harness.Shell("sleep 999 & echo ok").Timeout(900))).Completed().Stdout("ok\n")
	})
	t.Run("orphans do not use up the process limit", func(t *testing.T) {
		t.Parallel()
		harness.Expect(t, ns.Run(t, harness.Shell("set -e; for i in $(seq 500); do (true &); done; echo ok"))).
			Completed().Stdout("ok\n").Stderr("")
	})
}
