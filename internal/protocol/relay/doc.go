// Package relay joins two TCP connections, for the runner and the proxy. The kernel moves all but the first bytes, so an open
// connection holds at most a small buffer here.
//
// It also has what both need to pass on an HTTP request unchanged, and the frames in which they exchange notes beside a tool's bytes.
package relay
