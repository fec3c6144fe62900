// Package keys makes the keys that sign grants, and publishes their public halves for the proxy. Store does the same
// for the URLs of large files. The package also makes the key that the gateway's replicas share.
//
// A Secret holds the current key for grants and the next, and both are published. Deleting it rotates: the next key,
// which every proxy already has, takes over at once, and the old one stays published until its grants have expired.
// A second Secret backs the keys up for a manager that starts meanwhile, and a third gives the proxy the keys for
// routes, which are derived from these. The proxy's Service owns all four objects.
package keys
