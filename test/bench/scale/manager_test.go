package scale

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"
)

// manager is a running cmd/manager.
type manager struct {
	process procfs.Proc
	stop    func()
}

var prebuilt = flag.String("manager", "", "the absolute path of a manager to measure (default this tree's, built)")

func buildManager(b *testing.B) string {
	if *prebuilt != "" {
		return *prebuilt
	}
	binary := filepath.Join(b.TempDir(), "manager")
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-o", binary, "../../../cmd/manager").CombinedOutput(); err != nil {
		b.Fatalf("building the manager: %v\n%s", err, out)
	}
	return binary
}

func startManager(b *testing.B, binary string, node *node) *manager {
	log, err := os.Create(filepath.Join(b.TempDir(), "log"))
	check(b, err)
	defer log.Close()
	command := exec.Command(binary, "--kubeconfig="+node.kubeconfig, "--namespace=toolcell-system",
		"--runner-image=toolcell.local/runner:dev", "--leader-elect=false", "--health-probe-bind-address=0")
	// An empty environment keeps the caller's GOGC and the like out of the figures.
	command.Env, command.Stderr = []string{}, log
	check(b, command.Start())
	stop := sync.OnceFunc(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
		if b.Failed() {
			text, _ := os.ReadFile(log.Name())
			b.Logf("the manager's log ends:\n%s", text[max(0, len(text)-2000):])
		}
	})
	b.Cleanup(stop)
	process, err := procfs.NewProc(command.Process.Pid)
	check(b, err)
	return &manager{process: process, stop: stop}
}

// cpu is the user and system time used so far.
func (m *manager) cpu(b *testing.B) time.Duration {
	stat, err := m.process.Stat()
	check(b, err)
	return time.Duration(stat.CPUTime() * float64(time.Second))
}

// peakMiB is the highest resident size since the process started.
func (m *manager) peakMiB(b *testing.B) float64 {
	status, err := m.process.NewStatus()
	check(b, err)
	return float64(status.VmHWM) / mib
}
