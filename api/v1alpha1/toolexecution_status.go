package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ToolExecutionStatus is an execution's progress, and then its result. It does not change once finished.
type ToolExecutionStatus struct {
	// Phase is Pending, Running, Succeeded or Failed.
	// +kubebuilder:validation:Enum=Pending;Running;Succeeded;Failed
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// Reason is one word for why the execution is in its phase, such as Completed or TimedOut.
	// Later versions may add reasons.
	// +optional
	Reason Reason `json:"reason,omitempty"`

	// Message gives the cause, and what to change.
	// +optional
	Message string `json:"message,omitempty"`

	// ExitCode is the tool's exit code, or 128 plus the signal that ended it.
	// +optional
	ExitCode *int32 `json:"exitCode,omitempty"`

	// Stdout is what was kept of the tool's standard output, as text. While the tool runs, it holds the beginning.
	// +optional
	Stdout string `json:"stdout,omitempty"`
	// StdoutBytes counts all that the tool wrote to stdout, kept or not. It is set at the finish.
	// +optional
	StdoutBytes *int64 `json:"stdoutBytes,omitempty"`
	// StdoutTruncated says that only the head and the tail were kept.
	// +optional
	StdoutTruncated *bool `json:"stdoutTruncated,omitempty"`
	// StdoutHeadBytes is, when truncated, how many of the kept bytes come before the cut.
	// +optional
	StdoutHeadBytes int64 `json:"stdoutHeadBytes,omitempty"`
	// StdoutBase64 is the exact bytes kept. It is set only when they had to be altered to be text.
	// +optional
	StdoutBase64 []byte `json:"stdoutBase64,omitempty"`

	// StdoutURL, when truncated, is a path on the API server that serves the whole stream. It is absent without a store,
	// or for a cause that the message gives.
	// +optional
	StdoutURL string `json:"stdoutURL,omitempty"`
	// StdoutTail is, while the tool runs, the most recent of what stdout holds beyond that beginning.
	// +optional
	StdoutTail *Tail `json:"stdoutTail,omitempty"`

	// Stderr is what was kept of the tool's standard error, as text. While the tool runs, it holds the beginning.
	// +optional
	Stderr string `json:"stderr,omitempty"`
	// StderrBytes counts all that the tool wrote to stderr, kept or not. It is set at the finish.
	// +optional
	StderrBytes *int64 `json:"stderrBytes,omitempty"`
	// StderrTruncated says that only the head and the tail were kept.
	// +optional
	StderrTruncated *bool `json:"stderrTruncated,omitempty"`
	// StderrHeadBytes is, when truncated, how many of the kept bytes come before the cut.
	// +optional
	StderrHeadBytes int64 `json:"stderrHeadBytes,omitempty"`
	// StderrBase64 is the exact bytes kept. It is set only when they had to be altered to be text.
	// +optional
	StderrBase64 []byte `json:"stderrBase64,omitempty"`

	// StderrURL, when truncated, is a path on the API server that serves the whole stream. It is absent without a store,
	// or for a cause that the message gives.
	// +optional
	StderrURL string `json:"stderrURL,omitempty"`
	// StderrTail is, while the tool runs, the most recent of what stderr holds beyond that beginning.
	// +optional
	StderrTail *Tail `json:"stderrTail,omitempty"`

	// Displays are what a kernel's cell showed, in order, with the value of its last expression last. At most 100
	// are listed.
	// +listType=atomic
	// +optional
	Displays []Display `json:"displays,omitempty"`
	// DisplaysOmitted counts the displays that are not listed.
	// +optional
	DisplaysOmitted int64 `json:"displaysOmitted,omitempty"`
	// Error is the exception that ended a kernel's cell.
	// +optional
	Error *CellError `json:"error,omitempty"`

	// KernelRestarted says that the session's kernel died or had to be killed, during this call or since the cell before.
	// Its variables are gone, and its files are not. The message says when it happened.
	// +optional
	KernelRestarted bool `json:"kernelRestarted,omitempty"`

	// SessionEnded says that the call's session was absent, had ended, or ended during the call. Its state is gone.
	// +optional
	SessionEnded bool `json:"sessionEnded,omitempty"`

	// Sequence orders the calls of one session that were created in the same second. It grows, with gaps.
	// +optional
	Sequence int64 `json:"sequence,omitempty"`

	// Uploads, while the execution waits for them, say where to send the files that the call gave no content for.
	// +listType=atomic
	// +optional
	Uploads []Upload `json:"uploads,omitempty"`

	// Files are the output files, by name. At most 1,000 are listed, or 100 without a store.
	// +listType=atomic
	// +optional
	Files []OutputFile `json:"files,omitempty"`
	// FilesOmitted counts the output files that are not listed.
	// +optional
	FilesOmitted int64 `json:"filesOmitted,omitempty"`
	// UnlistedFiles holds output files that are not listed. If its count is that of filesOmitted, it holds them all.
	// +optional
	UnlistedFiles *OutputArchive `json:"unlistedFiles,omitempty"`

	// Egress tallies the tool's traffic by destination. At most 50 are listed.
	// +listType=atomic
	// +optional
	Egress []Egress `json:"egress,omitempty"`
	// EgressOmitted counts the requests to destinations that are not listed.
	// +optional
	EgressOmitted int64 `json:"egressOmitted,omitempty"`

	// Usage is what the tool consumed.
	// +optional
	Usage *Usage `json:"usage,omitempty"`

	// Caller is the user who created the execution, also if it never ran. It is the annotation toolcell.dev/caller, and
	// is absent unless admission has checked that.
	// +optional
	Caller string `json:"caller,omitempty"`

	// Receipt records where, and under which terms, the call ran.
	// +optional
	Receipt *Receipt `json:"receipt,omitempty"`

	// Terms is the manager's copy of what it committed to, so that a change to the Tool cannot affect a
	// running call. It is removed at the finish. Its format is private.
	// +optional
	Terms string `json:"terms,omitempty"`

	// AdmissionTime is when the execution left the queue.
	// +optional
	AdmissionTime *metav1.Time `json:"admissionTime,omitempty"`
	// StartTime is when the call was handed to its Pod.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// CompletionTime is when the execution finished.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`

	// Conditions are Started, Finished and Succeeded. Once finished, Started=False means that the code never
	// ran, so a retry is safe, and Started=Unknown that it may have.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Tail is recent output of a tool that still runs. A follower that has read less than Offset has missed the difference.
type Tail struct {
	// Offset counts the bytes of the stream that come before these.
	Offset int64 `json:"offset"`

	// Text is at most 16 KiB of the stream.
	Text string `json:"text"`

	// Base64 is the exact bytes. It is set only when they had to be altered to be text.
	// +optional
	Base64 []byte `json:"base64,omitempty"`
}

// Exact returns the bytes, unaltered.
func (t *Tail) Exact() []byte { return exact(t.Text, t.Base64) }

// Egress tallies the requests to one destination that met one decision.
type Egress struct {
	// Host is the name or address that the tool asked for.
	Host string `json:"host"`
	// Port is the port that it asked for.
	Port int32 `json:"port"`
	// Route is the route that covers the requests' paths, if one does.
	// +optional
	Route string `json:"route,omitempty"`
	// Method is the requests' HTTP method, on a host that has a route.
	// +optional
	Method string `json:"method,omitempty"`
	// Decision is Allowed, Denied, or Failed for an allowed destination that could not be reached.
	Decision Decision `json:"decision"`
	// Requests counts HTTP requests and tunnelled connections.
	Requests int64 `json:"requests"`
	// Cut counts those that the proxy allowed and ended later, as for its limit on bytes. The message says why.
	// +optional
	Cut int64 `json:"cut,omitempty"`
	// BytesSent counts what the tool sent.
	BytesSent int64 `json:"bytesSent"`
	// BytesReceived counts what the tool received.
	BytesReceived int64 `json:"bytesReceived"`
}

// Usage is what a tool consumed.
type Usage struct {
	// DurationMillis is the time from the tool's start to its end. With a kernel or prestart, this and cpuMillis
	// count from the call's arrival.
	DurationMillis int64 `json:"durationMillis"`
	// CPUMillis is the CPU time of the tool and its descendants. In a session, it is that of all that ran during the call.
	CPUMillis int64 `json:"cpuMillis"`
	// PeakMemoryBytes is the most memory that the container held, scratch files included. gVisor does not tell it,
	// so there it is absent unless the limit was reached. In a session, it is the most since the Pod started.
	// +optional
	PeakMemoryBytes int64 `json:"peakMemoryBytes,omitempty"`
	// Incomplete says that the whole container was killed for its memory. The tool then took at least these times,
	// and the peak is its limit.
	// +optional
	Incomplete bool `json:"incomplete,omitempty"`
}

// Receipt records where, and under which terms, a call ran.
type Receipt struct {
	// Caller is the user who made the call or opened the session, as in status.caller.
	// +optional
	Caller string `json:"caller,omitempty"`
	// PodName is the Pod that served this execution or its session, and no other.
	PodName string `json:"podName"`
	// PodUID is that Pod's UID.
	PodUID string `json:"podUID"`
	// NodeName is the node that the Pod ran on.
	NodeName string `json:"nodeName"`
	// ContainerID is the runtime's name for the container.
	ContainerID string `json:"containerID"`
	// ImageID is the image that the runtime resolved.
	ImageID string `json:"imageID"`
	// RunnerInstance identifies the one process that could accept the call.
	RunnerInstance string `json:"runnerInstance"`
	// InputSHA256 is the hash of spec.call as canonical JSON (RFC 8785).
	InputSHA256 string `json:"inputSHA256"`
	// PlanSHA256 covers all that decided the run: the call, inherited files, the sandbox and the Tool's code.
	PlanSHA256 string `json:"planSHA256"`
	// ToolGeneration is the version of the Tool that ran.
	// +optional
	ToolGeneration int64 `json:"toolGeneration,omitempty"`
	// Limits are the limits that were in force.
	Limits Limits `json:"limits"`
	// TimeoutSeconds is the timeout that was in force.
	TimeoutSeconds int32 `json:"timeoutSeconds"`
	// RuntimeClassName is the Pod's runtime class.
	// +optional
	RuntimeClassName string `json:"runtimeClassName,omitempty"`
	// Start is Warm if the Pod came from the Tool's pool, and otherwise Cold. For a call in a session it is Session.
	Start Start `json:"start"`

	// SessionUID is the session that the call shared its Pod with.
	// +optional
	SessionUID string `json:"sessionUID,omitempty"`

	// Keep is what that session kept between its calls.
	// +optional
	Keep Keep `json:"keep,omitempty"`
	// Network is SocketsDenied for a tool without IP sockets, and PolicyVerified for one whose
	// NetworkPolicy was seen to hold.
	Network Isolation `json:"network"`
	// KubeletCheckWaived says that the seal check left out the node's kubelet port, by the manager's setting.
	// +optional
	KubeletCheckWaived bool `json:"kubeletCheckWaived,omitempty"`
	// HadSecret says whether the tool ran with a Secret in its environment, in which case its stderr is not for a
	// model to see. It is absent from a receipt that a manager wrote before this field existed.
	// +optional
	HadSecret *bool `json:"hadSecret,omitempty"`
}

// Finished says whether the status is final.
func (s *ToolExecutionStatus) Finished() bool {
	return s.Phase == PhaseSucceeded || s.Phase == PhaseFailed
}

// ExactStdout returns the kept bytes of stdout, unaltered.
func (s *ToolExecutionStatus) ExactStdout() []byte { return exact(s.Stdout, s.StdoutBase64) }

// ExactStderr returns the kept bytes of stderr, unaltered.
func (s *ToolExecutionStatus) ExactStderr() []byte { return exact(s.Stderr, s.StderrBase64) }

func exact(text string, unaltered []byte) []byte {
	if len(unaltered) > 0 {
		return unaltered
	}
	return []byte(text)
}
