// Package proxy is the one way out of a sandbox: an HTTP and CONNECT proxy that obeys signed grants.
//
// For each request it normalises the host, authorises it, resolves it once, and dials the very address that it
// checked, or has an upstream proxy connect to it. For a host that has routes, and no other, it ends the tool's TLS,
// decides each request, and adds the route's credential.
//
// It holds no Kubernetes credentials and no state that replicas must share. Its log is the authoritative record of egress,
// since the tallies in status come from inside the sandbox.
package proxy
