// Package isolation tests a sandbox's guards on a real node. Run it with make test-isolation.
//
// Each claim has a control: the same probe in a bare Pod, where it must succeed. Without one, a broken probe would
// pass for a working guard. Probes touch only their own Pod and the servers that their test started.
package isolation
