package probes

// Role is the runner's first argument when it is a probe. The second is a probe's name.
const Role = "probe"

// The probes, each with the argument that it takes.
const (
	Privilege = "privilege" // a directory that must be writable
	Network   = "network"   // a host and port that the proxy must refuse, or "" in a sandbox with no network
	Memory    = "memory"    // the limit in bytes
	Processes = "processes" // the limit
	Timeout   = "timeout"   // the limit in seconds
	Leave     = "leave"     // Traces as JSON, to leave for the next call
	Find      = "find"      // the same Traces, none of which may be there
	Routes    = "routes"    // a list of RefusedRequest as JSON
)

// RefusedRequest is a TRACE, which no route can permit. The proxy must refuse it, and send its origin nothing.
type RefusedRequest struct {
	URL string `json:"url"`
	// Host, if set, is the Host header in place of the URL's.
	Host string `json:"host,omitempty"`
}

// Traces describe what one call in a session tries to leave for the next.
type Traces struct {
	// Marker is a word that nothing else in the sandbox has in its name.
	Marker string `json:"marker"`
	// Folders must be writable.
	Folders []string `json:"folders"`
}

// Report is what a probe has seen. One that expects to be killed reports as it goes, and its last Report counts.
type Report struct {
	// Valid says that the probe did what a sandbox allows, so that a refusal of the rest means something.
	Valid bool `json:"valid"`
	// Why says what kept it from being valid.
	Why string `json:"why,omitempty"`
	// Breaches are what it could do and should not.
	Breaches []string `json:"breaches,omitempty"`
	// Amount is the bytes that it held, the processes that it started, the folders that it wrote to or searched, or the
	// requests that it made.
	Amount int64 `json:"amount,omitempty"`
}

// Breach records what the probe could do, if it happened.
func (r *Report) Breach(happened bool, what string) {
	if happened {
		r.Breaches = append(r.Breaches, what)
	}
}

// Require makes the Report invalid if something that should work did not.
func (r *Report) Require(what string, err error) {
	if err != nil && r.Valid {
		r.Valid, r.Why = false, what+": "+err.Error()
	}
}
