// Package reset undoes what a call of a session has left in its container, apart from its processes: files, IPC objects,
// named sockets, and the scheduling of the processes that stay.
//
// It trusts no timestamp and no listing of changes. It removes everything, and writes again what was there at first. All
// of it assumes that no process of the call is alive.
package reset
