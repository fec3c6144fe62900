// Package transfer is the sandbox's end of the way that large files take: the helper that the manager execs, and the
// runner's server behind it. Package wire describes the requests.
//
// A tool can connect to that server too. Each request names a job by its execution's UID, which is no secret. With it, a
// tool can only bring content of the very hash that a job awaits, or read output that its own sandbox still holds.
package transfer
