// Package pool keeps started, sealed and attached Pods ready for each Tool, and hands each to one execution.
//
// A claim and a deletion both carry the Pod's resourceVersion, so of any two that race for a Pod, one fails.
// What the pool remembers only saves attempts that would fail, and Pods that would be surplus.
package pool
