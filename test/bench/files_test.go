package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// BenchmarkFiles measures large files beside kubectl exec, the memory that they take, and what they cost other calls.
func BenchmarkFiles(b *testing.B) {
	s := newStage(b)
	tool := s.CreateTool(b, harness.DiskTool("3Gi"))
	for _, part := range []struct {
		name    string
		measure func(*testing.B, string)
	}{{"speed", s.filesBesideExec}, {"memory", s.memoryBySize}, {"neighbours", s.warmCallsBesideTransfers}} {
		b.Run(part.name, func(b *testing.B) {
			part.measure(b, tool)
			b.ReportMetric(0, "ns/op")
		})
	}
}

// plugin runs the plugin to its end, and returns its peak resident memory in MiB.
func (s stage) plugin(ctx context.Context, args ...string) (peakMiB float64, err error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "kubectl-toolcell", append(args, "--namespace", s.Name)...)
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	// A child's rusage would count this process's memory too, which it had until its exec.
	for {
		select {
		case err := <-ended:
			if err != nil {
				return 0, fmt.Errorf("%q: %w: %s", args, err, &stderr)
			}
			return peakMiB, nil
		case <-time.After(100 * time.Millisecond):
			if process, err := procfs.NewProc(cmd.Process.Pid); err == nil {
				status, _ := process.NewStatus() // It may have just ended.
				peakMiB = max(peakMiB, float64(status.VmHWM)/(1<<20))
			}
		}
	}
}

func (s stage) mustPlugin(b *testing.B, args ...string) (peakMiB float64) {
	peakMiB, err := s.plugin(b.Context(), args...)
	if err != nil {
		b.Fatal(err)
	}
	return peakMiB
}

// filesBesideExec times each command from its start to its exit, in one open session. The sides take turns.
func (s stage) filesBesideExec(b *testing.B, tool string) {
	const size, rounds = 200 << 20, 5
	session := s.OpenSession(b, tool, v1alpha1.KeepEverything)
	defer session.Close(b)
	local, sum := harness.NoiseFile(b, "data", size)
	back := filepath.Join(b.TempDir(), "back")
	// The shell outlives cat, since an exec whose process has closed its stdout has its stdin cut.
	kubectl := func(websocket bool, script string) func() {
		return func() {
			cmd := exec.CommandContext(b.Context(), "sh", "-c", "kubectl -n $0 exec "+script, s.Name, session.Status.Receipt.PodName, local, back)
			cmd.Env = append(os.Environ(), fmt.Sprint("KUBECTL_REMOTE_COMMAND_WEBSOCKETS=", websocket))
			if output, err := cmd.CombinedOutput(); err != nil {
				b.Fatalf("%v: %s", err, output)
			}
		}
	}
	const catIn, catOut = `-i $1 -- sh -c 'cat >data; true' <$2`, `$1 -- cat data >$3`
	ways := []struct {
		name    string
		in, out func()
		seconds [2][]float64
	}{
		{name: "kubectl exec", in: kubectl(true, catIn), out: kubectl(true, catOut)},
		{name: "kubectl exec by SPDY", in: kubectl(false, catIn), out: kubectl(false, catOut)},
		{
			name: "Toolcell",
			in:   func() { s.mustPlugin(b, "session", "upload", session.Name, local, "data") },
			out:  func() { s.mustPlugin(b, "session", "download", session.Name, "data", back) },
		},
	}
	for range rounds {
		for w, way := range ways {
			for direction, move := range []func(){way.in, way.out} {
				began := time.Now()
				move()
				ways[w].seconds[direction] = append(ways[w].seconds[direction], time.Since(began).Seconds())
			}
			if harness.SumOfFile(b, back) != sum || os.Remove(back) != nil {
				b.Fatalf("%s brought back other content", way.name)
			}
			s.Expect(b, session.Command("rm", "data")).Completed()
		}
	}
	speed := func(way, direction int) float64 {
		return size / 1e6 / slices.Sorted(slices.Values(ways[way].seconds[direction]))[rounds/2]
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\n200 MiB\tin MB/s\tout MB/s\tToolcell's share in\tout\t")
	for w, way := range ways {
		fmt.Fprintf(table, "%s\t%.0f\t%.0f\t%.2f\t%.2f\t\n", way.name, speed(w, 0), speed(w, 1), speed(2, 0)/speed(w, 0), speed(2, 1)/speed(w, 1))
	}
	table.Flush()
}

// memoryBySize sends a file into a new session and fetches it back. The peaks of the store and the managers are reset first.
func (s stage) memoryBySize(b *testing.B, tool string) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\npeak resident MiB\tstore\tmanager\trunner\tclient\t")
	for _, size := range []int64{100 << 20, 1 << 30} {
		session := s.OpenSession(b, tool, v1alpha1.KeepEverything)
		node := session.Status.Receipt.NodeName
		peakOf := func(program string) float64 {
			return mebibytes(b, s.OnNode(b, node, `for p in $(pidof `+program+`); do awk '/VmHWM/ { print $2 }' /proc/$p/status; done | sort -n | tail -1`))
		}
		local, sum := harness.NoiseFile(b, "data", size)
		s.OnNode(b, node, `for p in $(pidof store manager); do echo 5 >/proc/$p/clear_refs; done`)
		client := max(s.mustPlugin(b, "session", "upload", session.Name, local, "data"), s.mustPlugin(b, "session", "download", session.Name, "data", local+".back"))
		if harness.SumOfFile(b, local+".back") != sum {
			b.Fatal("other content came back")
		}
		runner := mebibytes(b, s.Run(b, session.Command("awk", "/VmHWM/ { print $2 }", "/proc/1/status")).Status.Stdout)
		fmt.Fprintf(table, "%s\t%.0f\t%.0f\t%.0f\t%.0f\t\n", v1alpha1.SizeOf(size), peakOf("store"), peakOf("manager"), runner, client)
		session.Close(b)
	}
	table.Flush()
}

// warmCallsBesideTransfers has ten sessions each upload 50 MiB, again and again.
func (s stage) warmCallsBesideTransfers(b *testing.B, tool string) {
	const transfers, calls = 10, 20
	warm := s.tool(b, 2, nil)
	defer s.Kubectl(b, "delete", "tool", warm)
	call, settle := s.call(warm, v1alpha1.StartWarm), func() { s.settle(b, 2, warm) }
	rows := []row{{"warm, alone", measure(b, call, calls, settle)}}

	local, _ := harness.NoiseFile(b, "data", 50<<20)
	var sessions []*harness.Session
	for range transfers {
		sessions = append(sessions, s.OpenSession(b, tool, v1alpha1.KeepEverything))
	}
	measuring, stop := context.WithCancel(b.Context())
	defer stop()
	var uploaders errgroup.Group
	for _, session := range sessions {
		defer session.Close(b)
		uploaders.Go(func() (err error) {
			for err == nil && measuring.Err() == nil {
				_, err = s.plugin(b.Context(), "session", "upload", session.Name, local, "data")
			}
			return err
		})
	}
	rows = append(rows, row{"warm, during ten transfers", measure(b, call, calls, settle)})
	stop()
	if err := uploaders.Wait(); err != nil {
		b.Fatal(err)
	}
	printRows(rows)
}
