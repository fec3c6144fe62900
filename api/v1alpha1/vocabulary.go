package v1alpha1

// Phase is the stage that an execution has reached.
type Phase string

// The phases. Succeeded and Failed are final.
const (
	PhasePending   Phase = "Pending"
	PhaseRunning   Phase = "Running"
	PhaseSucceeded Phase = "Succeeded"
	PhaseFailed    Phase = "Failed"
)

// Reason says why an execution is in its phase. The set is open.
type Reason string

// Reasons of an execution that has not finished.
const (
	ReasonQueued   Reason = "Queued"
	ReasonStarting Reason = "Starting"
	ReasonRunning  Reason = "Running"
)

// Reasons of a tool that ran.
const (
	ReasonCompleted      Reason = "Completed"
	ReasonNonZeroExit    Reason = "NonZeroExit"
	ReasonTimedOut       Reason = "TimedOut"
	ReasonOutOfMemory    Reason = "OutOfMemory"
	ReasonOutOfDisk      Reason = "OutOfDisk"
	ReasonCancelled      Reason = "Cancelled"
	ReasonEvicted        Reason = "Evicted"
	ReasonKilled         Reason = "Killed"
	ReasonInvalidOutput  Reason = "InvalidOutput"
	ReasonOutputTooLarge Reason = "OutputTooLarge"
)

// Reasons of a call that was refused before any Pod was used.
const (
	ReasonInvalidInput  Reason = "InvalidInput"
	ReasonToolNotFound  Reason = "ToolNotFound"
	ReasonToolInvalid   Reason = "ToolInvalid"
	ReasonPolicyDenied  Reason = "PolicyDenied"
	ReasonQueueTimedOut Reason = "QueueTimedOut"
)

// ReasonCredentialUnavailable means that the Secret of one of the Tool's routes is missing, or cannot be used. The code has not run.
const ReasonCredentialUnavailable Reason = "CredentialUnavailable"

// Reasons of a tool that could not start.
const (
	ReasonImageUnavailable   Reason = "ImageUnavailable"
	ReasonCommandNotFound    Reason = "CommandNotFound"
	ReasonUnschedulable      Reason = "Unschedulable"
	ReasonQuotaExceeded      Reason = "QuotaExceeded"
	ReasonPodRejected        Reason = "PodRejected"
	ReasonProxyUnavailable   Reason = "ProxyUnavailable"
	ReasonNetworkNotIsolated Reason = "NetworkNotIsolated"
	ReasonStartTimedOut      Reason = "StartTimedOut"
	ReasonKernelFailed       Reason = "KernelFailed"
	ReasonPrestartFailed     Reason = "PrestartFailed"
)

// Reasons of a call whose large files did not reach its Pod. Its code has not run.
const (
	ReasonUploadTimedOut   Reason = "UploadTimedOut"
	ReasonStoreUnavailable Reason = "StoreUnavailable"
	ReasonStoreFull        Reason = "StoreFull"
	ReasonFileGone         Reason = "FileGone"
)

// Reasons of a call whose session is not there for it. With SessionEnded, the Started condition says whether it had begun.
const (
	ReasonSessionNotFound Reason = "SessionNotFound"
	ReasonSessionEnded    Reason = "SessionEnded"
)

// Reasons of a session. It also waits, fails to start and loses its Pod for the reasons that an execution does.
const (
	ReasonReady       Reason = "Ready"
	ReasonClosed      Reason = "Closed"
	ReasonIdle        Reason = "Idle"
	ReasonExpired     Reason = "Expired"
	ReasonResetFailed Reason = "ResetFailed"
)

// ReasonRunnerUnreachable, in a Tool's conditions, means that the manager cannot attach to a warm Pod that runs.
const ReasonRunnerUnreachable Reason = "RunnerUnreachable"

// ReasonLost means that the Pod vanished after the call was sent. It may have run, and is not run again.
const ReasonLost Reason = "Lost"

// The conditions of an execution.
const (
	ConditionStarted   = "Started"
	ConditionFinished  = "Finished"
	ConditionSucceeded = "Succeeded"
)

// Start says where an execution's Pod came from.
type Start string

// The kinds of start.
const (
	StartCold    Start = "Cold"
	StartWarm    Start = "Warm"
	StartSession Start = "Session"
)

// Isolation says how a tool's network was known to be closed.
type Isolation string

// The kinds of isolation.
const (
	IsolationSocketsDenied  Isolation = "SocketsDenied"
	IsolationPolicyVerified Isolation = "PolicyVerified"
)

// Decision is what became of a request to the egress proxy.
type Decision string

// The decisions.
const (
	DecisionAllowed Decision = "Allowed"
	DecisionDenied  Decision = "Denied"
	DecisionFailed  Decision = "Failed"
)

// TraceParentAnnotation, on an execution, holds the W3C traceparent that the manager's spans continue.
const TraceParentAnnotation = "toolcell.dev/traceparent"

// CallerAnnotation, on an execution or a session, holds the name of the user who creates it. Admission takes no other
// name. Read the status's caller, which is set only where that check was in force.
const CallerAnnotation = "toolcell.dev/caller"

// In a namespace whose ToolAccessLabel is ToolAccessRBAC, a call needs the CallerAnnotation, and VerbUse on its Tool.
const (
	ToolAccessLabel = "toolcell.dev/tool-access"
	ToolAccessRBAC  = "rbac"
	VerbUse         = "use"
)
