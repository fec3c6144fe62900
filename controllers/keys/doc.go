// Package keys makes the keys that sign grants, and publishes their public halves for the proxy. Store does the same
// for the URLs of large files.
//
// The Secret holds the current key and the next, and both are published. Deleting the Secret rotates: the next key,
// which every proxy already has, takes over at once, and the old one stays published until its grants have expired.
// A second Secret backs the keys up for a manager that starts meanwhile, and a third gives the proxy the keys for
// routes, which are derived from these. The proxy's Service owns all four objects.
package keys
