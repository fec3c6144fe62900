package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"text/tabwriter"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

var pairedCalls = flag.Int("paired-calls", 40, "samples of print with and without a kernel; the slower calls get half as many")

const (
	// Both sides of the plot return a PNG: one as a file, and one as a display.
	plotCode  = "import matplotlib.pyplot as plt\nplt.plot([1, 4, 9, 16])\n"
	numpyCode = "import json, sys, numpy\nprint(int(numpy.prod(json.load(sys.stdin))))"
)

// A side is one way to make a call.
type side struct {
	tool *harness.ToolBuilder
	call v1alpha1.Call
}

// BenchmarkCallsStartedAhead compares warm calls with and without a kernel or prestart. The two sides take turns.
func BenchmarkCallsStartedAhead(b *testing.B) {
	s := newStage(b)
	script := func(text string) v1alpha1.Call { return v1alpha1.Call{Script: &text} }
	factors := v1alpha1.Call{Stdin: new("[6, 7]")}
	hasPNG := func(status *v1alpha1.ToolExecutionStatus) bool {
		return slices.ContainsFunc(status.Files, func(f v1alpha1.OutputFile) bool { return f.MediaType == "image/png" && f.Kept() }) ||
			slices.ContainsFunc(status.Displays, func(d v1alpha1.Display) bool { return d.MediaType == "image/png" && d.Kept() })
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\nms\tn\tp50\tp90\tp99\tof plain\tcreate\tto Running\ttool\trest\tidle MiB\t")
	for _, pair := range []struct {
		name         string
		plain, ahead side
		isRight      func(*v1alpha1.ToolExecutionStatus) bool
		n            int
	}{
		{"print", side{harness.PythonTool(), script(code)}, side{harness.PythonTool().Kernel(), script(code)}, printsTheAnswer, *pairedCalls},
		{
			"plot", side{harness.PythonTool(), script(plotCode + "plt.savefig('plot.png')")},
			side{harness.PythonTool().Kernel("matplotlib.pyplot"), script(plotCode + "plt.show()")}, hasPNG, *pairedCalls / 2,
		},
		{
			"numpy", side{harness.PythonTool().Function(numpyCode), factors},
			side{harness.PythonTool().Function(numpyCode).Prestart(), factors}, printsTheAnswer, *pairedCalls / 2,
		},
	} {
		b.Run(pair.name, func(b *testing.B) {
			taken, idleMiB := s.inTurns(b, pair.n, pair.isRight, pair.plain, pair.ahead)
			for i, suffix := range []string{"", ", started ahead"} {
				fmt.Fprintf(table, "%s%s\t%s%s%.1f\t\n", pair.name, suffix, taken[i].spread(taken[0].percentile(50, total)), taken[i].stages(), idleMiB[i])
			}
			b.ReportMetric(0, "ns/op")
		})
	}
	table.Flush()
}

// inTurns measures each side in a pool of one Pod. Every call finds all the pools full.
func (s stage) inTurns(b *testing.B, n int, isRight func(*v1alpha1.ToolExecutionStatus) bool, sides ...side) (taken []samples, idleMiB []float64) {
	var tools []string
	for _, side := range sides {
		tools = append(tools, s.CreateTool(b, side.tool.Warm(1)))
	}
	defer s.Kubectl(b, append([]string{"delete", "tool"}, tools...)...)
	taken = make([]samples, len(sides))
	for round := range n + 1 {
		for i, side := range sides {
			s.settle(b, 1, tools...)
			got, err := s.callWith(tools[i], side.call, v1alpha1.StartWarm, isRight)(b.Context())
			if err != nil {
				b.Fatal(err)
			}
			// The first round warms the caches up.
			if round > 0 {
				taken[i] = append(taken[i], got)
			}
		}
	}
	s.settle(b, 1, tools...)
	for _, tool := range tools {
		idleMiB = append(idleMiB, s.idleMemory(b, tool))
	}
	return taken, idleMiB
}
