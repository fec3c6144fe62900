// Package kernel holds the driver that runs a notebook cell, and the runner's side of the talk with it. The driver is the
// Python in ./python. It shares a process with the cell, so all that it says is as untrusted as stdout.
package kernel
