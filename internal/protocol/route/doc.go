// Package route says which route, if any, a request falls under. The manager checks a policy's routes with it, and the
// proxy each request. It does no I/O.
//
// Origins do not agree on what a path means, and the proxy passes a path on as it was written. So a request gets a route
// only if its path falls under the same one when it is read strictly, and when it is read as loosely as any origin would.
package route
