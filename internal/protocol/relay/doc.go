// Package relay joins two TCP connections, for the runner and the proxy. The kernel moves the bytes, so an open
// connection holds no buffer here. It also has what both need to pass on an HTTP request unchanged, and the
// frames in which they exchange notes beside a tool's bytes.
package relay
