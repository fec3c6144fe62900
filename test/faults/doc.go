// Package faults tests that executions run at most once, always end and leave nothing behind while parts of the
// cluster die. Run it with make test-faults.
//
// The tests kill the manager, the API server and the kubelet, so they run one after another, on a disposable cluster
// of one node that nothing else is using.
package faults
