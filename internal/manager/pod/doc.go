// Package pod knows the Kubernetes side of a run: it turns a plan into a Pod and NetworkPolicies, and reads
// a Pod back as a diagnosis. It does no I/O.
package pod
