package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// BenchmarkCallsThroughTheGateway times E2B's SDK beside direct calls of the same Tool. The sides take turns, on a quiet node.
func BenchmarkCallsThroughTheGateway(b *testing.B) {
	s := newStage(b)
	tool := s.CreateTool(b, harness.PythonTool().Kernel().Sessions().Warm(1))
	session := s.OpenSession(b, tool, v1alpha1.KeepEverything)
	defer session.Close(b)
	sdk, stop := s.startSDK(b, tool)
	defer stop()
	for _, pair := range []struct {
		name        string
		direct, sdk subject
	}{
		{"runCode, beside a cell in a session", s.cell(session), sdk("cell")},
		{"Sandbox.create, beside a warm call", s.callWith(tool, v1alpha1.Call{Script: new(code)}, v1alpha1.StartWarm, printsTheAnswer), sdk("create")},
	} {
		rows := []row{{name: "direct"}, {name: "SDK"}}
		for round := range *pairedCalls + 1 {
			for i, call := range []subject{pair.direct, pair.sdk} {
				s.settle(b, 1, tool)
				if got := must(b, call); round > 0 {
					rows[i].samples = append(rows[i].samples, got)
				}
			}
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
		fmt.Fprintf(table, "\n%s\nms\tn\tp50\tp90\tp99\tof direct\tcreate\t\n", pair.name)
		for _, r := range rows {
			fmt.Fprintf(table, "%s\t%s\n", r.name, r.spread(rows[0].percentile(50, total)))
		}
		table.Flush()
	}
	b.ReportMetric(0, "ns/op")
}

// startSDK runs Node in the node's network, where it reaches the gateway's Service as an agent in the cluster would. A
// port-forward would add three hops that no user has. So this needs PROVIDER=node.
func (s stage) startSDK(b *testing.B, tool string) (subjectFor func(operation string) subject, stop func()) {
	address := harness.System.Kubectl(b, "get", "service", "toolcell-gateway", "-o", "jsonpath={.spec.clusterIP}")
	folder := harness.SDKFolder(b, "test/sdk")
	wanted := harness.Node(b, folder, harness.E2BVariables("http://"+address+":8080", s.Agent(b).Key()), folder+"/e2b_bench.ts", tool)
	node := exec.CommandContext(b.Context(), "cluster", slices.Concat([]string{"exec", "env", "-i"}, wanted.Env, wanted.Args)...)
	node.Dir, node.Stderr = "../..", os.Stderr
	orders, err := node.StdinPipe()
	if err != nil {
		b.Fatal(err)
	}
	answers, err := node.StdoutPipe()
	if err == nil {
		err = node.Start()
	}
	if err != nil {
		b.Fatal(err)
	}
	subjectFor = func(operation string) subject {
		return func(context.Context) (sample, error) {
			var milliseconds float64
			fmt.Fprintln(orders, operation)
			_, err := fmt.Fscanln(answers, &milliseconds)
			return sample{total: time.Duration(milliseconds * float64(time.Millisecond))}, err
		}
	}
	return subjectFor, func() {
		orders.Close()
		if err := node.Wait(); err != nil {
			b.Error(err)
		}
	}
}
