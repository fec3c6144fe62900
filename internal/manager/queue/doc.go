// Package queue decides when an execution or a session may have a Pod, and when a pool may start one.
//
// It bounds the Pods that are starting across the cluster, and each namespace's executions that hold one. Within a
// namespace the oldest execution goes first, and pools go last; between namespaces, the one with the fewest starting.
// It also paces the retries of Pods that the API server refused. Nothing polls it: it wakes those whose turn has come.
// It lives in memory, and a new leader rebuilds it from the executions and Pods that exist.
package queue
