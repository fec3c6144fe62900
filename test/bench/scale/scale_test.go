package scale

import (
	"testing"
	"time"
)

const (
	few, many   = 500, 5000
	outputBytes = 64 << 10
	// measured is how many executions a CPU figure is the mean of. Half run before the count is reached, half after.
	measured = 200
	clients  = 4
	mib      = 1 << 20
)

// BenchmarkScale is one scenario, since every figure needs the same stored results.
func BenchmarkScale(b *testing.B) {
	cluster := startCluster(b)
	node := startNode(b, cluster)
	binary := buildManager(b)

	manager := startManager(b, binary, node)
	cluster.execute(b, 20)
	cpuAt := func(stored int) float64 {
		cluster.fillTo(b, stored-measured/2-clients)
		// These finish only once the manager's watch has brought all the copies.
		cluster.execute(b, clients)
		before := manager.cpu(b)
		cluster.execute(b, measured)
		return float64(manager.cpu(b)-before) / float64(time.Millisecond) / measured
	}
	withFew, withMany := cpuAt(few), cpuAt(many)
	b.ReportMetric(withFew, "cpu-ms/execution-at-500")
	b.ReportMetric(withMany, "cpu-ms/execution-at-5000")
	b.ReportMetric(withMany/withFew, "cpu-ratio")
	b.ReportMetric(manager.peakMiB(b), "peak-MiB")
	b.ReportMetric(cluster.etcdMiB(b), "etcd-MiB")
	manager.stop()

	restart := func(name string) {
		// The last by name is on the list's last page, and a manager that missed it would never delete it.
		awaitDeletion := cluster.expireLast(b)
		began := time.Now()
		manager := startManager(b, binary, node)
		cluster.execute(b, 1)
		b.ReportMetric(time.Since(began).Seconds(), name+"-s")
		awaitDeletion()
		cluster.execute(b, 20)
		b.ReportMetric(manager.peakMiB(b), name+"-peak-MiB")
		manager.stop()
	}
	restart("restart")
	if node.lists.Load() > 0 {
		b.Fatal("the manager listed the executions, so the restart did not measure a streaming list")
	}
	node.noWatchList.Store(true)
	restart("unstreamed-restart")
	if node.lists.Load() == 0 {
		b.Fatal("the manager did not list the executions, though streaming lists were refused")
	}
	b.ReportMetric(0, "ns/op")
}
