package scale

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

var (
	queued      = flag.Int("queued", 5000, "how many calls BenchmarkQueuedNeighbour queues")
	queuedLarge = flag.Int("queued-large", 3000, "how many calls BenchmarkQueuedLargeCalls queues")
)

// BenchmarkQueuedNeighbour measures what one namespace's long queue costs the rest.
func BenchmarkQueuedNeighbour(b *testing.B) {
	const samples = 9
	cluster := startCluster(b)
	node := startNode(b, cluster)
	for _, name := range []string{"busy", "unrelated"} {
		cluster.createNamespace(b, name)
	}
	cluster.createPolicy(b, "busy", v1alpha1.ToolPolicySpec{MaxConcurrent: new(int32(1))})
	// With a Pod for each sample, none waits for the pool to refill.
	warm, unrelated := cluster.createTool(b, namespace, samples), cluster.createTool(b, "unrelated", 0)
	startManager(b, buildManager(b), node)

	awaitPool := func() {
		cluster.awaitObject(b, warm, "a full pool", func() bool { return warm.Status.WarmReady == samples })
		node.awaitQuiet(b)
	}
	warmCalls := func() (first, median float64) {
		var times []float64
		for range samples {
			times = append(times, cluster.timeWarmCall(b, warm).Seconds()*1000)
		}
		return times[0], slices.Sorted(slices.Values(times))[samples/2]
	}
	// The first round pays for what the manager and the API server set up on first use.
	awaitPool()
	warmCalls()
	awaitPool()
	quietFirst, quiet := warmCalls()
	awaitPool()
	last := cluster.enqueue(b, "busy", *queued, stuckImage, "pass")
	busyFirst, busy := warmCalls()
	b.ReportMetric(quiet, "quiet-p50-ms")
	b.ReportMetric(quietFirst, "quiet-first-ms")
	b.ReportMetric(busy, "busy-p50-ms")
	b.ReportMetric(busyFirst, "busy-first-ms")
	b.ReportMetric(busy/quiet, "p50-ratio")
	b.ReportMetric(busyFirst/quietFirst, "first-ratio")

	cluster.awaitMessage(b, last, "maxConcurrent")
	awaitPool()
	before := node.requests.Load()
	cluster.createPolicy(b, "unrelated", v1alpha1.ToolPolicySpec{RequireDigest: true})
	cluster.awaitObject(b, unrelated, "the policy to take effect", func() bool {
		return slices.ContainsFunc(unrelated.Status.Conditions, func(c metav1.Condition) bool { return c.Reason == string(v1alpha1.ReasonPolicyDenied) })
	})
	node.awaitQuiet(b)
	b.ReportMetric(float64(node.requests.Load()-before), "requests/unrelated-policy")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkFullQuotas measures the requests for calls that can do nothing but wait.
func BenchmarkFullQuotas(b *testing.B) {
	const namespaces, callsEach, window = 20, 20, 15 * time.Second
	cluster := startCluster(b)
	node := startNode(b, cluster)
	startManager(b, buildManager(b), node)

	var quota *corev1.ResourceQuota
	for i := range namespaces {
		name := fmt.Sprint("full-", i)
		cluster.createNamespace(b, name)
		quota = &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "tight"}}
		quota.Spec.Hard = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1")}
		check(b, cluster.api.Create(b.Context(), quota))
		// No quota controller runs here, and admission reads the status alone.
		quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: quota.Spec.Hard}
		check(b, cluster.api.Status().Update(b.Context(), quota))
	}
	for i := range namespaces {
		cluster.enqueue(b, fmt.Sprint("full-", i), callsEach, image, "pass")
	}
	var all v1alpha1.ToolExecutionList
	await(b, "every namespace to meet its quota", func(ctx context.Context) (bool, error) {
		if err := cluster.api.List(ctx, &all); err != nil {
			return false, err
		}
		refused := map[string]bool{}
		for _, execution := range all.Items {
			if strings.Contains(execution.Status.Message, "ResourceQuota tight") {
				refused[execution.Namespace] = true
			}
		}
		return len(refused) == namespaces, nil
	})

	// The first window lets the last writes of status pass.
	node.rates(window / 3)
	requests, creations := node.rates(window)
	b.ReportMetric(requests, "requests/s")
	b.ReportMetric(creations, "refused-pods/s")

	// A manager that had given up would have the best figures of all.
	check(b, cluster.api.List(b.Context(), &all))
	if slices.ContainsFunc(all.Items, func(e v1alpha1.ToolExecution) bool { return e.Status.Finished() }) {
		b.Fatal("a call has finished, though its quota is full")
	}
	quota.Status.Used = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")}
	check(b, cluster.api.Status().Update(b.Context(), quota))
	await(b, "a call to run once its quota has room", func(ctx context.Context) (bool, error) {
		err := cluster.api.List(ctx, &all, client.InNamespace(quota.Namespace))
		return slices.ContainsFunc(all.Items, func(e v1alpha1.ToolExecution) bool { return e.Status.Phase == v1alpha1.PhaseSucceeded }), err
	})
	b.ReportMetric(0, "ns/op")
}

// BenchmarkQueuedLargeCalls measures the memory that waiting calls hold.
func BenchmarkQueuedLargeCalls(b *testing.B) {
	const scriptBytes = 180_000
	cluster := startCluster(b)
	node := startNode(b, cluster)
	cluster.createPolicy(b, namespace, v1alpha1.ToolPolicySpec{MaxConcurrent: new(int32(1))})
	manager := startManager(b, buildManager(b), node)
	cluster.execute(b, 1)
	b.ReportMetric(manager.peakMiB(b), "idle-MiB")

	last := cluster.enqueue(b, namespace, *queuedLarge, stuckImage, strings.Repeat("#", scriptBytes))
	cluster.awaitMessage(b, last, "maxConcurrent")
	node.awaitQuiet(b)
	b.ReportMetric(manager.peakMiB(b), "peak-MiB")
	b.ReportMetric(0, "ns/op")
}
