// Package controllers holds the reconcilers. Each observes, decides without I/O, and then acts.
//
// Nothing here is safe because a cache was fresh or a leader was alone. A job is sent only after a commit under an
// optimistic lock, and only to the runner instance that the commit names. TestSimulation guards this.
package controllers
