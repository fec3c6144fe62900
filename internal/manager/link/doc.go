// Package link keeps the manager in touch with its runners, so that no reconciler has to wait on one.
//
// A link attaches to a runner's stdin and stdout, which needs no open port. Attach does not replay, but the
// container log holds the same frames, so a link fills any gap from the log and merges by sequence number.
// A caller states what it wants, the link repeats that until the runner has it, and wakes the caller on news.
package link
