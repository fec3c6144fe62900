// Package simulation tests the manager in a simulated cluster, on a fake clock.
//
// The controllers, the binding, the queue, the links and the runners' side of the protocol are the real ones, and the
// last two talk over pipes. Simulated are the API server, the cache, the work queues, the kubelet and the tools.
// TestSimulation plays random schedules of faults, and the other tests each play one story.
package simulation
