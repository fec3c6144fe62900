package isolation

import (
	"strconv"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

func TestMemoryIsLimited(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	const allocate = "print(len(b'x' * 500_000_000))"
	for _, execution := range ns.ColdAndWarm(t, harness.Python(allocate))() {
		harness.Expect(t, execution).Failed(v1alpha1.ReasonOutOfMemory).ExitCode(137).Stdout("").MessageHas("limits.memory")
	}
	checkControl(t, ns, allocate, "500000000\n")
}

func TestScratchIsLimited(t *testing.T) {
	t.Parallel()
	// Two files, so that the folder's size stops them and not the limit on one file.
	const fill = "os.makedirs(d, exist_ok=True)\ntry:\n for n in 'ab':\n  with open(d + n, 'wb') as f: f.write(bytes(40 << 20))\n" +
		"finally:\n for n in 'ab': os.remove(d + n)"
	checkProbes(t, harness.NewNamespace(t), nil, []probe{
		{"/work fills up", "d = '/work/'\n" + fill, "ENOSPC"},
		{"/tmp fills up", "d = '/tmp/'\n" + fill, "ENOSPC"},
	})
}

const startThreads = `
import sys, threading
try:
    for _ in range(int(sys.argv[1])):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
except RuntimeError as e:
    print(e)
print(threading.active_count())
`

const threadRefused = "can't start new thread\n"

func TestThreadsAreLimitedPerExecution(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	greedy := ns.Hold(t, harness.Python(startThreads+harness.PythonHold).Args("200"))
	harness.Expect(t, ns.Run(t, harness.Python(startThreads).Args("50"))).Completed().Stdout("51\n")

	released := greedy.Release(t)
	threads, err := strconv.Atoi(strings.TrimSpace(strings.TrimPrefix(released.Status.Stdout, threadRefused)))
	harness.Expect(t, released).Completed().That(err == nil && threads <= 64, "a refusal within the limit of 64")
	checkControl(t, ns, startThreads, "201\n", "200")
}

// The runner and the Pod's pause container have the tool's UID, and Linux counts threads per UID.
func TestToolGetsAllOfItsProcessLimit(t *testing.T) {
	t.Parallel()
	call := harness.Python(startThreads).Args("200").Limits(v1alpha1.Limits{Processes: new(int32(4))})
	for _, execution := range harness.NewNamespace(t).ColdAndWarm(t, call)() {
		harness.Expect(t, execution).Completed().Stdout(threadRefused + "4\n")
	}
}

func TestTimeIsLimited(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	const spin = `
import signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end: pass
print("survived")
`
	for _, execution := range ns.ColdAndWarm(t, harness.Python(spin).Args("inf").Timeout(1))() {
		harness.Expect(t, execution).Failed(v1alpha1.ReasonTimedOut).ExitCode(137).Stdout("")
	}
	checkControl(t, ns, spin, "survived\n", "2")
}
