// Package gateway serves MCP over HTTP and E2B's API behind one URL, for toolcell-gateway and for kubectl toolcell serve.
// It checks each request's origin, key and size, and holds its caller to a rate. It keeps no state that another replica
// would need, and has no rights of its own.
package gateway
