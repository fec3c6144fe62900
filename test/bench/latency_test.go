package bench

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"text/tabwriter"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/test/harness"
)

var (
	warmCalls      = flag.Int("warm-calls", 60, "samples of a warm start; a third as many are taken with a network")
	coldCalls      = flag.Int("cold-calls", 10, "samples of each cold start, and of the bare Pod")
	sustainedCalls = flag.Int("sustained-calls", 64, "calls that 16 clients make, of each kind")
)

// BenchmarkCalls prints one table of latencies, and one of throughput, each beside a bare Pod from the same run.
func BenchmarkCalls(b *testing.B) {
	s := newStage(b)
	bare, cold := s.barePod(b), s.call(s.tool(b, 0, nil), v1alpha1.StartCold)
	var rows []row
	add := func(name string, measure func(*testing.B) samples) {
		b.Run(name, func(b *testing.B) {
			rows = append(rows, row{name, measure(b)})
			b.ReportMetric(0, "ns/op")
		})
	}
	add("bare-pod", func(b *testing.B) samples { return measure(b, bare, *coldCalls, backToBack) })
	add("warm", func(b *testing.B) samples { return s.warm(b, nil, *warmCalls) })
	add("warm-network", func(b *testing.B) samples { return s.warm(b, &v1alpha1.Network{}, *warmCalls/3) })
	add("cold", func(b *testing.B) samples { return measure(b, cold, *coldCalls, backToBack) })
	delivered := func(delivery sandboxpod.Delivery, pause func()) func(*testing.B) samples {
		return func(b *testing.B) samples {
			harness.SetManagerFlag(b, "runner-delivery", string(delivery))
			return measure(b, cold, *coldCalls, pause)
		}
	}
	add("cold-copy", delivered(sandboxpod.Copy, backToBack))
	add("cold-init-container", delivered(sandboxpod.InitContainer, backToBack))
	add("bare-pod-any-moment", func(b *testing.B) samples { return measure(b, bare, *coldCalls, anyMoment()) })
	add("cold-any-moment", func(b *testing.B) samples { return measure(b, cold, *coldCalls, anyMoment()) })
	add("cold-copy-any-moment", delivered(sandboxpod.Copy, anyMoment()))
	printLatencies(rows, measure(b, s.statusWrite(b), 20, func() { time.Sleep(100 * time.Millisecond) }))

	b.Run("sustained", func(b *testing.B) {
		reference, withoutPool := sustain(b, bare), sustain(b, cold)
		pooled := s.tool(b, 16, nil)
		s.awaitPool(b, pooled, 16)
		withPool := sustain(b, s.call(pooled, ""))
		fmt.Printf("\n16 clients, runs/s: bare Pod %.2f; no pool %.2f (%.2f of bare); warm: 16 %.2f (%.2f of bare)\n",
			reference, withoutPool, withoutPool/reference, withPool, withPool/reference)
		b.ReportMetric(0, "ns/op")
	})
}

// The kubelet polls its containers once a second. Calls made back to back fall into step with it.
func backToBack() {}

// anyMoment pauses for the last Pod to go, and then up to a second more, so that calls meet the poll at any phase.
func anyMoment() func() {
	random := rand.New(rand.NewPCG(1, 1))
	return func() { time.Sleep(500*time.Millisecond + time.Duration(random.Int64N(int64(time.Second)))) }
}

// warm measures calls that each find the pool full.
func (s stage) warm(b *testing.B, network *v1alpha1.Network, n int) samples {
	const size = 2
	tool := s.tool(b, size, network)
	defer s.Kubectl(b, "delete", "tool", tool)
	taken := measure(b, s.call(tool, v1alpha1.StartWarm), n, func() { s.settle(b, size, tool) })
	s.awaitPool(b, tool, size)
	b.ReportMetric(s.idleMemory(b, tool), "idle-runner-MiB")
	return taken
}

// settle waits until each Tool's pool is full again, and the node is quiet.
func (s stage) settle(b *testing.B, size int32, tools ...string) {
	time.Sleep(300 * time.Millisecond)
	for _, tool := range tools {
		s.awaitPool(b, tool, size)
	}
	time.Sleep(300 * time.Millisecond) // The policy engine has just heard of the new Pod.
}

func (s stage) awaitPool(b *testing.B, name string, size int32) {
	harness.Eventually(b, func() error {
		var tool v1alpha1.Tool
		if err := s.client.Get(b.Context(), client.ObjectKey{Namespace: s.Name, Name: name}, &tool); err != nil || tool.Status.WarmReady < size {
			return fmt.Errorf("the pool is not full: %+v (error: %w)", tool.Status, err)
		}
		return nil
	})
}

// idleMemory is what the container of a warm Pod is charged, in MiB: the runner, and its launcher or what that has become.
func (s stage) idleMemory(b *testing.B, tool string) float64 {
	pods := s.Pool(b, tool)
	if len(pods) == 0 {
		b.Fatal("no warm Pod")
	}
	charged := s.Kubectl(b, "exec", pods[0].Name, "--", "sh", "-c",
		"cd /sys/fs/cgroup; read n <memory.current || read n <memory/memory.usage_in_bytes; echo $n")
	bytes, err := strconv.ParseFloat(strings.TrimSpace(charged), 64)
	if err != nil {
		b.Fatal(err)
	}
	return bytes / (1 << 20)
}

type samples []sample

// measure makes n calls, one at a time, after one that warms the caches up.
func measure(b *testing.B, call subject, n int, before func()) (taken samples) {
	for range n + 1 {
		before()
		taken = append(taken, must(b, call))
	}
	return taken[1:]
}

// percentile is by nearest rank, in milliseconds.
func (ss samples) percentile(p float64, part func(sample) time.Duration) float64 {
	var parts []time.Duration
	for _, s := range ss {
		parts = append(parts, part(s))
	}
	slices.Sort(parts)
	return parts[int(math.Ceil(p/100*float64(len(parts))))-1].Seconds() * 1000
}

func total(s sample) time.Duration { return s.total }

// spread is the cells n, p50, p90, p99, p50 as a share of a reference, and the create's p50.
func (ss samples) spread(reference float64) string {
	p50 := ss.percentile(50, total)
	return fmt.Sprintf("%d\t%.0f\t%.0f\t%.0f\t%.3f\t%.1f\t", len(ss), p50, ss.percentile(90, total), ss.percentile(99, total), p50/reference,
		ss.percentile(50, func(s sample) time.Duration { return s.created }))
}

// stages is the cells for the p50 of the time to Running, of the tool, and of the rest.
func (ss samples) stages() string {
	return fmt.Sprintf("%.1f\t%.1f\t%.1f\t", ss.percentile(50, func(s sample) time.Duration { return s.running - s.created }),
		ss.percentile(50, func(s sample) time.Duration { return s.tool }),
		ss.percentile(50, func(s sample) time.Duration { return s.total - s.running - s.tool }))
}

// sustain returns the runs a second that 16 clients reach.
func sustain(b *testing.B, call subject) float64 {
	time.Sleep(5 * time.Second) // For the Pods of what came before to go.
	var made atomic.Int64
	var clients sync.WaitGroup
	began := time.Now()
	for range 16 {
		clients.Go(func() {
			for made.Add(1) <= int64(*sustainedCalls) {
				if _, err := call(b.Context()); err != nil {
					b.Error(err)
				}
			}
		})
	}
	clients.Wait()
	return float64(*sustainedCalls) / time.Since(began).Seconds()
}

type row struct {
	name string
	samples
}

func printLatencies(rows []row, statusWrites samples) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\nms\tn\tp50\tp90\tp99\tof bare\tcreate\tto Running\ttool\trest\t")
	bare, floor := math.NaN(), ""
	for _, r := range rows {
		p50 := func(part func(sample) time.Duration) float64 { return r.percentile(50, part) }
		if strings.HasPrefix(r.name, "bare-pod") {
			bare = p50(total)
		}
		create, tool := p50(func(s sample) time.Duration { return s.created }), p50(func(s sample) time.Duration { return s.tool })
		fmt.Fprintf(table, "%s\t%s", r.name, r.spread(bare))
		if strings.HasPrefix(r.name, "bare-pod") {
			fmt.Fprintln(table, "\t\t\t")
			continue
		}
		fmt.Fprintln(table, r.stages())
		if write := statusWrites.percentile(50, total); r.name == "warm" {
			floor = fmt.Sprintf("floor: %.0f ms (tool %.1f + create %.1f + status write %.1f)\n", tool+create+write, tool, create, write)
		}
	}
	table.Flush()
	fmt.Print(floor)
}
