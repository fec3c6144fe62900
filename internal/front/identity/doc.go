// Package identity says whose request the gateway is serving. The gateway has no rights of its own: the API server judges
// the request's ServiceAccount token, and all that is done for the request is done with that token.
package identity
