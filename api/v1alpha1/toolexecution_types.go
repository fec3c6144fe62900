package v1alpha1

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ToolExecution is one call of a tool. Toolcell runs it at most once, in a Pod that serves nothing else or
// in the session that it names, and writes the result to its status.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=tex,categories=toolcell
// +kubebuilder:selectablefield:JSONPath=`.status.phase`
// +kubebuilder:selectablefield:JSONPath=`.spec.toolRef.name`
// +kubebuilder:selectablefield:JSONPath=`.spec.sessionRef.name`
// +kubebuilder:printcolumn:name="Tool",type=string,JSONPath=`.spec.toolRef.name`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="Exit",type=integer,JSONPath=`.status.exitCode`
// +kubebuilder:printcolumn:name="Millis",type=integer,JSONPath=`.status.usage.durationMillis`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Start",type=string,JSONPath=`.status.receipt.start`,priority=1
// +kubebuilder:printcolumn:name="Session",type=string,JSONPath=`.spec.sessionRef.name`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:printcolumn:name="Caller",type=string,JSONPath=`.status.caller`,priority=1
type ToolExecution struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to run. Only cancel and ttlSecondsAfterFinished can change.
	Spec ToolExecutionSpec `json:"spec"`

	// Status holds the progress, and then the result.
	// ---
	// Atomic because it has one writer, and tracking an owner for each field slows every write.
	// +structType=atomic
	// +optional
	Status ToolExecutionStatus `json:"status,omitzero"`
}

// ToolExecutionList is a list of executions.
//
// +kubebuilder:object:root=true
type ToolExecutionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ToolExecution `json:"items"`
}

// ToolExecutionSpec says what to run, and where.
//
// +kubebuilder:validation:XValidation:rule="has(self.toolRef) != has(self.sandbox)",message="set exactly one of toolRef and sandbox"
// +kubebuilder:validation:XValidation:rule="has(self.toolRef) == has(oldSelf.toolRef)",message="toolRef and sandbox cannot change; create another ToolExecution"
// +kubebuilder:validation:XValidation:rule="!(has(oldSelf.cancel) && oldSelf.cancel) || (has(self.cancel) && self.cancel)",message="a cancellation cannot be undone; create another ToolExecution",fieldPath=".cancel"
// +kubebuilder:validation:XValidation:rule="has(self.sessionRef) == has(oldSelf.sessionRef)",message="sessionRef cannot change; create another ToolExecution"
// +kubebuilder:validation:XValidation:rule="!has(self.sessionRef) || has(self.toolRef)",message="a call in a session needs toolRef, with the session's Tool",fieldPath=".sessionRef"
type ToolExecutionSpec struct {
	// ToolRef names a Tool in this namespace. Set either this or sandbox.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change; create another ToolExecution"
	// +optional
	ToolRef *ToolReference `json:"toolRef,omitempty"`

	// SessionRef names a ToolSession of that Tool, in which the call runs. Without it the call gets a fresh Pod.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change; create another ToolExecution"
	// +optional
	SessionRef *SessionReference `json:"sessionRef,omitempty"`

	// Sandbox describes the tool in place. Set either this or toolRef.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change; create another ToolExecution"
	// +optional
	Sandbox *Sandbox `json:"sandbox,omitempty"`

	// On Kubernetes 1.32, CEL finds a call with a null input unequal even to itself, which would refuse every status
	// write. So when both are such calls, the rule below compares their other fields, as lists: the API server finds
	// no bound for the cost of comparing optional values one by one.

	// Call is what this execution brings. Its script, arguments, input, environment and files may total 192 KiB.
	// +kubebuilder:default={}
	// +kubebuilder:validation:XValidation:rule="self == oldSelf || (self != self && oldSelf != oldSelf && [dyn(self.?script), dyn(self.?command), dyn(self.?workingDir), dyn(self.?args), dyn(self.?stdin), dyn(self.?files), dyn(self.?filesFrom), dyn(self.?outputs), dyn(self.?env), dyn(self.?timeoutSeconds), dyn(self.?startTimeoutSeconds), dyn(self.?queueTimeoutSeconds)] == [dyn(oldSelf.?script), dyn(oldSelf.?command), dyn(oldSelf.?workingDir), dyn(oldSelf.?args), dyn(oldSelf.?stdin), dyn(oldSelf.?files), dyn(oldSelf.?filesFrom), dyn(oldSelf.?outputs), dyn(oldSelf.?env), dyn(oldSelf.?timeoutSeconds), dyn(oldSelf.?startTimeoutSeconds), dyn(oldSelf.?queueTimeoutSeconds)])",message="cannot change; create another ToolExecution"
	// +optional
	Call Call `json:"call"`

	// TTLSecondsAfterFinished is how long the finished execution is kept. Default: 3600. -1 keeps it for good,
	// which GitOps needs: otherwise the deleted object is created, and run, again.
	// +kubebuilder:validation:Minimum=-1
	// +optional
	TTLSecondsAfterFinished *int32 `json:"ttlSecondsAfterFinished,omitempty"`

	// Cancel stops the execution and keeps its output so far. It cannot be unset.
	// +optional
	Cancel bool `json:"cancel,omitempty"`
}

// ToolReference names a Tool in the execution's namespace.
type ToolReference struct {
	// Name is the Tool's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`
	Name string `json:"name"`
}

// MaxCallBytes bounds a call's script, arguments, input, environment and files together.
// kubectl apply copies the object into an annotation, and annotations end at 256 KiB.
const MaxCallBytes = 192 << 10

// Call is the part of an execution that its caller chooses. Every field is optional.
//
// +structType=atomic
// +kubebuilder:validation:XValidation:rule="(has(self.script) ? size(self.script) : 0) + (has(self.stdin) ? size(self.stdin) : 0) + (has(self.files) ? self.files.map(f, has(f.text) ? size(f.text) : 0).sum() : 0) <= 196608",message="script, stdin and files may total 192 KiB; upload a large file: give it size and sha256 in place of its content"
type Call struct {
	// Script is saved in the working directory, with LF line ends and no byte order mark. What runs is the command,
	// then that file, then args.
	// +kubebuilder:validation:MaxLength=196608
	// +optional
	Script *string `json:"script,omitempty"`

	// Command, in a session, is a program and its arguments, to run in place of the Tool's command and a script. No
	// shell reads it. With keep: Everything it runs at once, beside any script.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=131071
	// +listType=atomic
	// +optional
	Command []string `json:"command,omitzero"`

	// WorkingDir, in a session, is the working directory of this call: a folder that exists, absolute or below /work.
	// Its script, files and outputs are there too. Default: /work.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	WorkingDir string `json:"workingDir,omitempty"`

	// Args follow the command and the script. No shell reads them.
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=131071
	// +listType=atomic
	// +optional
	Args []string `json:"args,omitzero"`

	// Input is any JSON value, written to the tool's stdin. Kubernetes rewrites it: 1.0 becomes 1, very large
	// integers are rounded, and kubectl apply drops nulls. To keep JSON exact, send it as stdin.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +nullable
	// +optional
	Input json.RawMessage `json:"input,omitempty"`

	// Stdin is exact text for the tool's stdin. Set either this or input.
	// +kubebuilder:validation:MaxLength=196608
	// +optional
	Stdin *string `json:"stdin,omitempty"`

	// Files are put in the working directory. Those that are uploaded do not count against the 192 KiB.
	// +kubebuilder:validation:MaxItems=1000
	// +listType=map
	// +listMapKey=name
	// +optional
	Files []InputFile `json:"files,omitzero"`

	// FilesFrom adds the output files of other executions in this namespace, and waits for them to finish.
	// Of two files with one name, the later execution's wins, and one in files wins over both.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	FilesFrom []FileSource `json:"filesFrom,omitzero"`

	// Outputs are patterns, such as *.png or out/**, for the files to return from the working directory.
	// Default: the new or changed files at its top level that are not hidden. An empty list returns none.
	// No wildcard matches the script, unless the tool has changed it.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=255
	// +listType=atomic
	// +optional
	Outputs []string `json:"outputs,omitzero"`

	// Env sets environment variables. Nothing in a value is expanded.
	// +kubebuilder:validation:MaxItems=128
	// +listType=map
	// +listMapKey=name
	// +optional
	Env []EnvVar `json:"env,omitzero"`

	// TimeoutSeconds bounds the tool's run, from its start. Default: 30, or the Tool's, which it can only lower.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=86400
	// +optional
	TimeoutSeconds *int32 `json:"timeoutSeconds,omitempty"`

	// StartTimeoutSeconds bounds the time from leaving the queue to the tool's start. Stored files have as long again
	// to reach the Pod. Default: 300.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=86400
	// +optional
	StartTimeoutSeconds *int32 `json:"startTimeoutSeconds,omitempty"`

	// QueueTimeoutSeconds bounds the wait for its uploads, in the queue, for the executions in filesFrom, and for its
	// session and its turn there. Default: 3600.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=604800
	// +optional
	QueueTimeoutSeconds *int32 `json:"queueTimeoutSeconds,omitempty"`
}

// FileSource names an execution whose output files another one starts with.
type FileSource struct {
	// Execution is the name of a ToolExecution in this namespace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`
	Execution string `json:"execution"`
}

// EnvVar is an environment variable with a literal value.
type EnvVar struct {
	// Name is the variable's name.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_.-]*$`
	Name string `json:"name"`

	// Value is the variable's value. Default: empty.
	// +kubebuilder:validation:MaxLength=130000
	// +optional
	Value *string `json:"value,omitempty"`
}
