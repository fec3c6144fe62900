// Package transfer moves large files between the store and sandbox Pods, so that no reconciler has to wait on one.
//
// The bytes stream through the manager and an exec, so a sandbox needs no network for them. As with a link, a caller states
// what it wants, the package repeats that until it is done or hopeless, and reports each change of what it knows. Any
// transfer can be repeated, by any leader: the store and the runner each take content only once its size and hash are right.
package transfer
