// Package store keeps the files that are too large for etcd, and serves the protocol of package permit.
//
// It holds no Kubernetes credentials and decides nothing: it obeys the URLs that the manager signed. Its Storage, a volume
// or a bucket, is the record of what exists. The ledger counts that and the PUTs in flight, so that no PUT needs a listing.
// On a volume the count is exact. Replicas that share a bucket learn of each other's objects up to a minute late, so
// each can admit a whole quota within that minute. None refuses a request before it has counted afresh.
package store
