// Package fileop is how the gateway asks for an operation on a sandbox's files, in any image. A call runs the runner in
// its Role, with a Request on stdin. Stdout has the Answer on one line, and then the content of a file that was read.
package fileop

import (
	"io/fs"
	"time"
)

// Role is the runner's argument.
const Role = "files"

// MaxEntries bounds a listing.
const MaxEntries = 20_000

// Operation is what to do with a Request's Path.
type Operation string

// The operations.
const (
	Stat       Operation = "stat"
	List       Operation = "list"
	MakeFolder Operation = "makeFolder"
	Move       Operation = "move"
	Remove     Operation = "remove"
	Read       Operation = "read"
	// Place puts uploaded files where they belong, and has no Path.
	Place Operation = "place"
)

// Request is one operation. Its paths are absolute.
type Request struct {
	Operation Operation `json:"operation"`
	Path      string    `json:"path,omitempty"`
	// Destination is for Move.
	Destination string `json:"destination,omitempty"`
	// Depth is how many levels of folders List goes down.
	Depth int `json:"depth,omitempty"`
	// Uploads are for Place, which removes each that it cannot place.
	Uploads []Upload `json:"uploads,omitempty"`
	// Collectable are the folders whose files a call can return as outputs. Read only locates a large file in them.
	Collectable []string `json:"collectable,omitempty"`
}

// Upload is a file that the call has brought under a temporary name.
type Upload struct {
	Temporary   string `json:"temporary"`
	Destination string `json:"destination"`
}

// Answer is as untrusted as any output of a sandbox.
type Answer struct {
	// Problem is empty if the operation was done. Otherwise Message has the particulars.
	Problem Problem `json:"problem,omitempty"`
	Message string  `json:"message,omitempty"`
	// Entries describe what was listed, or the one file that the operation was about.
	Entries []Entry `json:"entries,omitempty"`
	// CollectFrom is the path, free of links, of a large file whose content does not follow.
	CollectFrom string `json:"collectFrom,omitempty"`
}

// Problem is the kind of a failure.
type Problem string

// The problems.
const (
	NotFound Problem = "notFound"
	// Exists is for a folder that MakeFolder had no need to make.
	Exists   Problem = "exists"
	Denied   Problem = "denied"
	ReadOnly Problem = "readOnly"
	Full     Problem = "full"
	Invalid  Problem = "invalid"
)

// Entry is a file, a folder or a link.
type Entry struct {
	Path string `json:"path"`
	// Mode is that of a link's target, if that exists.
	Mode       fs.FileMode `json:"mode"`
	Size       int64       `json:"size"`
	Owner      string      `json:"owner"`
	Group      string      `json:"group"`
	Modified   time.Time   `json:"modified"`
	LinkTarget string      `json:"linkTarget,omitempty"`
}
