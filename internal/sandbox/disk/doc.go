// Package disk watches a working directory that is on the node's disk.
//
// Kubernetes enforces the size of such a volume late, by eviction, and does not see a file that is open and deleted. The
// watch is quicker, and has no more rights than the tool, which can hide files from it. So the limit is soft.
package disk
