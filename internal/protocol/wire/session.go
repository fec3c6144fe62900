package wire

// MaxSessionCalls is how many calls a runner takes in one session. It remembers each, so that none can run twice.
const MaxSessionCalls = 100_000

// KernelDirVariable, among the variables of a session that keeps everything, names the folder that its kernel starts in.
// Unlike a call's WorkingDir, it lets a cell's own change of folder hold for the next.
const KernelDirVariable = "TOOLCELL_KERNEL_DIR"

// Session makes a job a session: it starts no tool, and while it lasts the runner takes other jobs, which are its calls.
// The job's timeout is the session's first lifetime, and its variables, limits and network are those of every call.
type Session struct {
	// Reset has the runner undo all that a call did, before the next.
	Reset      bool  `json:"reset,omitempty"`
	IdleMillis int64 `json:"idleMillis"`
	// Scratch are the folders that a tool can write in.
	Scratch []string `json:"scratch"`
	// Launcher is a copy of the runner that the tool's user can execute and not read.
	Launcher string `json:"launcher"`
}

// Call makes a job a call in the runner's session.
type Call struct {
	// Name is the execution's. The runner repeats it in its State, for a manager that does not know the job.
	Name string `json:"name"`
	// Beside has it run at once. Any other call waits for the one before it.
	Beside bool `json:"beside,omitempty"`
	// WorkingDir is absolute, or relative to the runner's own.
	WorkingDir string `json:"workingDir,omitempty"`
	// ScriptArg is where the script's name stands in Argv. If a file has that name, the script gets another, unless
	// KeepScriptName rules that out.
	ScriptArg      int  `json:"scriptArg,omitempty"`
	KeepScriptName bool `json:"keepScriptName,omitempty"`
}

// Renewal is what can change while a session lasts.
type Renewal struct {
	// LifetimeMillis counts from when the runner accepted the session.
	LifetimeMillis int64 `json:"lifetimeMillis"`
	// Grant replaces one that expires sooner. GrantExpires is in Unix seconds, and the runner only compares it.
	Grant        string `json:"grant,omitempty"`
	GrantExpires int64  `json:"grantExpires,omitempty"`
}

// SessionState is how a runner's session stands.
type SessionState struct {
	// Open says that it has been made ready for calls. Its end is that of its job.
	Open           bool  `json:"open,omitempty"`
	Calls          int64 `json:"calls,omitempty"`
	LifetimeMillis int64 `json:"lifetimeMillis"`
	GrantExpires   int64 `json:"grantExpires,omitempty"`
}

// Has says whether the runner has no need of a renewal.
func (s SessionState) Has(r Renewal) bool {
	return s.LifetimeMillis == r.LifetimeMillis && s.GrantExpires >= r.GrantExpires
}

// The causes of a session's end, besides those that a job can have.
const (
	Closed      Cause = "closed"
	Idle        Cause = "idle"
	Expired     Cause = "expired"
	ResetFailed Cause = "resetFailed"
	// Unkillable says that a process outlasted the end of its call, so that all had to be killed.
	Unkillable Cause = "unkillable"
	// Forbidden says that a policy no longer allows the session's network.
	Forbidden Cause = "forbidden"
)

// KernelLoss is when a session's kernel died or was killed.
type KernelLoss string

// The moments of a loss.
const (
	LostBeforeCall KernelLoss = "before"
	LostDuringCall KernelLoss = "during"
)
