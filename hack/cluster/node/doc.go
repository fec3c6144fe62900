// Package node runs one real Kubernetes node, control plane included, straight on a Linux host.
//
// The node has its own network, mount, PID, UTS, IPC and cgroup namespaces and no uplink, so a test
// of a guard that fails still reaches nothing outside. Its files are in one folder and its processes
// descend from one PID 1, which is this program run again: see Reenter. Ending that process ends the
// node, and leaves only the folder and some empty cgroups to remove.
package node
