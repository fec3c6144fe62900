// Package transfer is the sandbox's end of the way that large files take: the helper that the manager execs, and the
// runner's server behind it. Package wire describes the requests.
//
// A tool can connect to that server too. Each request names a job by its execution's UID, which no tool is told. Even with
// it, a tool could only bring content of the very hash that its job awaits, or read what its own sandbox wrote.
package transfer
