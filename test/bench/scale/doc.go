// Package scale measures the manager's memory, CPU, latency and API requests while many results are stored or many
// calls wait.
//
// The manager's own binary runs against a real API server and etcd, and only the node is simulated.
// Run it with make bench-scale. It needs Linux, for /proc, and no cluster.
package scale
