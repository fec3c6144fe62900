// Package link keeps the manager in touch with its runners, so that no reconciler has to wait on one.
//
// A link is a connection to one runner, and carries jobs. It attaches to the runner's stdin and stdout, which needs no
// open port, and attaches again when that fails or falls silent. Attach does not replay, but the container log holds the
// same frames, so a link fills any gap from the log and merges by sequence number. A session outlasts its log, so
// its runner keeps the frames and replays them. A caller states what it wants, the
// link repeats that until the runner has it, and reports each change of what it knows.
package link
