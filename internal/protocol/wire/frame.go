package wire

import (
	"encoding/json"
	"io"
	"iter"
)

const (
	// maxFrameBytes holds the largest frame: a file or a display of 1 MiB, in base64.
	maxFrameBytes = 2 << 20
	// maxIDBytes bounds an instance's ID and a job's.
	maxIDBytes = 64
	// MaxFiles is how many output files a runner lists, and MaxFilesWithoutStore how many for a job that has no Store.
	MaxFiles, MaxFilesWithoutStore = 1000, 100
)

// Frame is a message from the runner. One of its payloads is set.
type Frame struct {
	Version  int    `json:"v"`
	Instance string `json:"instance"`
	// JobID names the job that the frame is about. A State has none.
	JobID string `json:"jobID,omitempty"`
	// Seq numbers the frames of a job from 1, so that those from the attach and from the container log can
	// be merged. A State and a Declined have none.
	Seq int64 `json:"seq,omitempty"`

	State *State `json:"state,omitempty"`
	// Declined answers an offer that starts nothing.
	Declined Declined `json:"declined,omitempty"`
	// Accepted answers an offer that the runner takes. It precedes the tool's start.
	Accepted bool `json:"accepted,omitempty"`
	// SessionCalls comes with Accepted, and counts the session's calls so far.
	SessionCalls int64 `json:"sessionCalls,omitempty"`

	Delivery Delivery   `json:"delivery,omitempty"`
	Output   *Output    `json:"output,omitempty"`
	File     *File      `json:"file,omitempty"`
	Display  *Display   `json:"display,omitempty"`
	Error    *CellError `json:"error,omitempty"`
	Egress   *Egress    `json:"egress,omitempty"`
	Usage    *Usage     `json:"usage,omitempty"`
	End      *End       `json:"end,omitempty"`
}

// Declined is why a runner did not take an offer.
type Declined string

const (
	// AlreadyTaken says that the runner has this job, or has been told to cancel it.
	AlreadyTaken Declined = "alreadyTaken"
	// Busy says that the runner has another job. It proves that this one has not run here, and never will.
	Busy Declined = "busy"
	// Released says that the job's frames are gone, because a manager had stored its result or seen it deleted.
	Released Declined = "released"
)

// State answers the empty order, and follows each change of the seal, of a prestarted tool or of a session.
type State struct {
	// PodUID tells this Pod from a later one of the same name.
	PodUID string `json:"podUID"`
	// Jobs are those that the runner has accepted or cancelled, and that have not been released.
	Jobs []JobState `json:"jobs,omitempty"`
	// Version1LastSeq is what a runner of Version1 sends in place of Jobs.
	Version1LastSeq int64 `json:"lastSeq,omitempty"`
	// Seal is nil until the check is ordered.
	Seal *Seal `json:"seal,omitempty"`
	// Prestart is nil until that is ordered.
	Prestart *Readiness `json:"prestart,omitempty"`
	// Session is nil unless the runner has accepted one.
	Session *SessionState `json:"session,omitempty"`
}

// JobState is how far a job has come.
type JobState struct {
	ID string `json:"id"`
	// LastSeq is the number of the job's last frame so far.
	LastSeq int64 `json:"lastSeq"`
	// Name is that of a call in a session.
	Name string `json:"name,omitempty"`
}

// Stream is a file descriptor of the tool.
type Stream int

// The streams that are captured.
const (
	Stdout Stream = 1
	Stderr Stream = 2
)

// Output is a piece of a stream. Pieces may overlap. Without data, it says that the stream has grown to Offset.
type Output struct {
	Stream Stream `json:"stream"`
	Offset int64  `json:"offset"`
	Data   []byte `json:"data,omitempty"`
}

// File is a file of the working directory. An output file that is too large has a size and hash, but no data.
type File struct {
	Name   string `json:"name"`
	Size   int64  `json:"size,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
	Data   []byte `json:"data,omitempty"`
	// Executable is the owner's executable bit. An input file without it is executable.
	Executable *bool `json:"executable,omitempty"`
	// Stored, on an input file with a size and a hash, says that the manager brings its content once the job is accepted.
	Stored *Stored `json:"stored,omitempty"`
	// Archive is the format of an input that is unpacked into a folder of its name, which may then be a single dot.
	Archive string `json:"archive,omitempty"`
}

// Cause is why a job ended, when the tool did not end by itself.
type Cause string

// The causes.
const (
	TimedOut    Cause = "timedOut"
	Cancelled   Cause = "cancelled"
	BadCommand  Cause = "badCommand"
	BadFiles    Cause = "badFiles"
	BadFolder   Cause = "badFolder"
	GuardFailed Cause = "guardFailed"
	Unsealed    Cause = "unsealed"
	NoProxy     Cause = "noProxy"
	OutOfDisk   Cause = "outOfDisk"
	// NotDelivered says that the job's stored files did not come in time, FileGone that the store has lost one, and NoStore
	// that it does not answer.
	NotDelivered Cause = "notDelivered"
	FileGone     Cause = "fileGone"
	NoStore      Cause = "noStore"
	// NotWaiting says that a prestarted tool ended before its job came, or never came to wait for one.
	NotWaiting Cause = "notWaiting"
)

// Stop is a cause, with its particulars.
type Stop struct {
	Cause  Cause  `json:"cause,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// Usage is what a job has taken so far. It stands in for an End that the runner does not live to send.
type Usage struct {
	DurationMillis int64 `json:"durationMillis"`
	CPUMillis      int64 `json:"cpuMillis"`
}

// End is the last frame of a job.
type End struct {
	// Started is false only if the tool's code never ran, and never will.
	Started bool   `json:"started"`
	Cause   Cause  `json:"cause,omitempty"`
	Detail  string `json:"detail,omitempty"`

	ExitCode int32 `json:"exitCode"`
	Signal   int32 `json:"signal,omitempty"`
	// OOMKills counts the processes that the kernel killed for memory while the job ran.
	OOMKills int64 `json:"oomKills,omitempty"`
	// ScratchFull says that one of the tool's folders had no room left.
	ScratchFull bool `json:"scratchFull,omitempty"`

	StdoutBytes  int64 `json:"stdoutBytes"`
	StderrBytes  int64 `json:"stderrBytes"`
	FilesOmitted int64 `json:"filesOmitted,omitempty"`
	// FilesSent counts the file frames before this one, so that the manager can tell when one is lost. Protocol 1 lacks it.
	FilesSent int `json:"filesSent,omitempty"`
	// Unlisted holds some of the omitted files. TooLarge names another that was omitted for its size.
	Unlisted *Packed `json:"unlisted,omitempty"`
	TooLarge *File   `json:"tooLarge,omitempty"`
	// These are set for a stream that is past the limit on output, and that the runner holds whole.
	StdoutSHA256 string `json:"stdoutSHA256,omitempty"`
	StderrSHA256 string `json:"stderrSHA256,omitempty"`
	// Displays counts all that a cell showed, sent or not.
	Displays int64 `json:"displays,omitempty"`
	// SessionCalls, at the end of a session, counts its calls.
	SessionCalls int64 `json:"sessionCalls,omitempty"`
	// SessionEnded says that Cause is why the call's session ended.
	SessionEnded bool       `json:"sessionEnded,omitempty"`
	KernelLost   KernelLoss `json:"kernelLost,omitempty"`

	DurationMillis int64 `json:"durationMillis"`
	CPUMillis      int64 `json:"cpuMillis"`
	// PeakMemoryBytes is 0 where the kernel does not tell.
	PeakMemoryBytes int64 `json:"peakMemoryBytes"`
}

// WriteFrame sends a frame in one write.
func WriteFrame(w io.Writer, frame Frame) error {
	frame.Version = Version
	return json.NewEncoder(w).Encode(frame)
}

// Frames yields the frames in r, each with the length of its line, until r ends. Their content is untrusted.
func Frames(r io.Reader) iter.Seq2[Frame, int] {
	return func(yield func(Frame, int) bool) {
		for line := range Lines(r, maxFrameBytes) {
			var frame Frame
			if json.Unmarshal(line, &frame) != nil || !frame.valid() {
				continue
			}
			if frame.Version == Version1 {
				frame = fromVersion1(frame)
			}
			if !yield(frame, len(line)) {
				return
			}
		}
	}
}

func (f Frame) valid() bool {
	numbered, needsJobID := f.State == nil && f.Declined == "", f.State == nil && f.Version == Version
	switch {
	case f.Version != Version && f.Version != Version1,
		f.Instance == "" || len(f.Instance) > maxIDBytes,
		(needsJobID && f.JobID == "") || len(f.JobID) > maxIDBytes,
		f.Seq < 0 || (f.Seq > 0) != numbered:
		return false
	}
	if o := f.Output; o != nil {
		return (o.Stream == Stdout || o.Stream == Stderr) && o.Offset >= 0 && o.Offset < 1<<60
	}
	return true
}
