// Package pool decides which warm Pods a Tool keeps, which are ready for a call, and how many more to start.
// It does no I/O: package binding holds the Pods, and the Tool's controller acts on what is decided here.
package pool
