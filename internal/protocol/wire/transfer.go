package wire

import (
	"fmt"
	"net/url"
)

// Large files pass neither in orders nor in frames, since all that the runner writes is copied to the container log. The
// manager execs a helper, which joins its stdin and stdout to a socket of the runner, and speaks HTTP/1.1 through that:
//
//	GET AwaitedPath  answers with the index in Job.Files that the runner has come to
//	PUT InputPath    brings that file. The runner answers 204 once it has checked the size and the hash, and put it in place.
//	GET OutputPath   serves output that the job's frames describe and do not hold
//
// The runner answers 410 if the job awaits or holds nothing, and 409 for an output that is no longer as it was described.

// TransferRole is the runner's argument as that helper, and EmptyRole as a tool that does nothing.
const TransferRole, EmptyRole = "transfer", "true"

// TransferCommand is the one command that the manager execs. An admission policy pins it.
func TransferCommand() []string { return []string{Launcher, TransferRole} }

// AwaitedPath is described above.
func AwaitedPath(jobID string) string { return "/jobs/" + jobID + "/awaited" }

// InputPath is described above.
func InputPath(jobID string, index int) string { return fmt.Sprint("/jobs/", jobID, "/inputs/", index) }

// OutputPath takes the name of a file, or one of the names below.
func OutputPath(jobID, name string) string {
	return "/jobs/" + jobID + "/output?name=" + url.QueryEscape(name)
}

// The names of outputs that are no files. No file's name begins with a slash.
const WholeStdout, WholeStderr, UnlistedFiles = "/stdout", "/stderr", "/unlisted"

// The formats of an archive.
const Tar, TarGzip = "tar", "tar.gz"

// MaxArchiveEntries is how many files and folders an archive may hold.
const MaxArchiveEntries = 50_000

// Store says that a job's large files go through the store, and within which limits.
type Store struct {
	MaxFileBytes int64 `json:"maxFileBytes"`
	MaxCallBytes int64 `json:"maxCallBytes"`
	MaxFiles     int   `json:"maxFiles"`
	QuotaBytes   int64 `json:"quotaBytes"`
	// DeliveryMillis is how long the runner waits for the job's stored files.
	DeliveryMillis int64 `json:"deliveryMillis"`
}

// Stored is where the manager finds an input file's content, in the job's own namespace.
type Stored struct {
	// Execution is a UID, or empty for the job's own.
	Execution string `json:"execution,omitempty"`
	Object    string `json:"object"`
}

// Delivery is how a job's stored files stand. A job without any tells of neither stage.
type Delivery string

// The stages.
const (
	DeliveryAwaited Delivery = "awaited"
	DeliveryDone    Delivery = "done"
)

// Packed describes the tar archive of the output files that are not listed.
type Packed struct {
	Count  int64  `json:"count"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// WholeStreamBytes is how much a sandbox keeps, all together, of streams that are past the limit on output. They are on its
// disk if that gives more room, and otherwise in its memory.
func (l Limits) WholeStreamBytes() (room int64, onDisk bool) {
	return max(l.MemoryBytes/8, l.DiskBytes/2), l.DiskBytes/2 > l.MemoryBytes/8
}
