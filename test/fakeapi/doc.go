// Package fakeapi is the one stand-in for a Kubernetes API server that the unit tests use.
//
// A Store keeps objects, with UIDs, versions, preconditions and a history of changes. It validates nothing and runs
// no controllers: what depends on those is tested against a real server, in test/api and on the cluster.
package fakeapi
