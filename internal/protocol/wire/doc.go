// Package wire is the protocol between the manager and the runner: JSON lines on the runner's stdin
// (orders) and stdout (frames).
//
// Pods outlive an upgrade of the manager, so within one Version fields may be added but never change meaning.
// The manager also speaks Version1.
// Both sides skip lines that they cannot read, since an attach can begin or end in the middle of one.
package wire

import "strings"

// Version is the protocol version that every line carries.
const Version = 2

// PodUIDVariable is the environment variable that tells the runner the UID of its Pod.
const PodUIDVariable = "TOOLCELL_POD_UID"

// RunnerDrops says whether the runner keeps a variable of its container from the tool.
func RunnerDrops(name string) bool {
	return strings.HasPrefix(name, "KUBERNETES_") || name == PodUIDVariable || name == HomeVariable
}
