// Package execution takes each ToolExecution from its creation to its deletion.
//
// To follow a call, read reconciler.go, which is the loop, and then its three parts in order: observe.go makes a
// snapshot, decide.go turns that into one action without any I/O, and act.go carries the action out. The way to
// a Pod is package start's, and a call in a session waits for its turn there in its place: see session.go.
//
// Nothing here is safe because a cache was fresh or a leader was alone. A job is sent only after a commit under an
// optimistic lock, and only to the runner instance that the commit names. TestSimulation guards this.
package execution
