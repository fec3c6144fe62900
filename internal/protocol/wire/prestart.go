package wire

// Prestart has the runner start the tool ahead of its job, once the Pod is sealed. The next job then goes to that process.
type Prestart struct {
	// Job is all that the Tool decides of its jobs. It has no input, timeout or grant.
	Job Job `json:"job"`
	// Kernel makes Job.Argv the command that the kernel's driver is given to. Without it, that is the tool itself.
	Kernel *Kernel `json:"kernel,omitempty"`
}

// Kernel is what a kernel does before its call.
type Kernel struct {
	Preload []string `json:"preload,omitempty"`
	// MayServeSession gives it the guards of a session's process, which it could not be given later.
	MayServeSession bool `json:"mayServeSession,omitempty"`
}

// Readiness is how a prestarted tool stands. While it is neither ready nor has a Stop, it is starting.
type Readiness struct {
	// Ready says that it waits for its job.
	Ready bool `json:"ready,omitempty"`
	// Stop says why it never will, in the runner's words.
	Stop
	// LastWords are the tool's own, and may hold any Secret that it has.
	LastWords string `json:"lastWords,omitempty"`
}
