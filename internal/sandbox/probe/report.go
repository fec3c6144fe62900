// Package probe is the part of "kubectl toolcell verify" that runs in a sandbox, as its tool. It is built into the
// runner, which every sandbox has, so it needs nothing of the image. Each probe ends by itself a little past the limit
// that it tries, so a missing guard does the node no harm.
package probe

// Role is the runner's first argument when it is a probe. The second is a probe's name.
const Role = "probe"

// The probes, each with the argument that it takes.
const (
	Privilege = "privilege" // a directory that must be writable
	Network   = "network"   // a host and port that the proxy must refuse, or "" in a sandbox with no network
	Memory    = "memory"    // the limit in bytes
	Processes = "processes" // the limit
	Timeout   = "timeout"   // the limit in seconds
)

// Report is what a probe has seen. One that expects to be killed reports as it goes, and its last Report counts.
type Report struct {
	// Valid says that the probe did what a sandbox allows, so that a refusal of the rest means something.
	Valid bool `json:"valid"`
	// Why says what kept it from being valid.
	Why string `json:"why,omitempty"`
	// Breaches are what it could do and should not.
	Breaches []string `json:"breaches,omitempty"`
	// Amount is the bytes that it held, or the processes that it started.
	Amount int64 `json:"amount,omitempty"`
}

func (r *Report) breach(happened bool, what string) {
	if happened {
		r.Breaches = append(r.Breaches, what)
	}
}

// require makes the Report invalid if something that should work did not.
func (r *Report) require(what string, err error) {
	if err != nil && r.Valid {
		r.Valid, r.Why = false, what+": "+err.Error()
	}
}
