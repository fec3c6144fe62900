package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ToolSession holds one Pod of a Tool for many calls. Each call is a ToolExecution that names it in sessionRef.
// It never moves to another Pod: when its Pod ends, so does the session.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=tses,categories=toolcell
// +kubebuilder:selectablefield:JSONPath=`.status.phase`
// +kubebuilder:selectablefield:JSONPath=`.spec.toolRef.name`
// +kubebuilder:printcolumn:name="Tool",type=string,JSONPath=`.spec.toolRef.name`
// +kubebuilder:printcolumn:name="Keep",type=string,JSONPath=`.spec.keep`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="Calls",type=integer,JSONPath=`.status.calls`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.status.expiryTime`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:printcolumn:name="Caller",type=string,JSONPath=`.status.caller`,priority=1
type ToolSession struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to keep, and for how long. Only lifetimeSeconds, close and ttlSecondsAfterFinished can change.
	Spec ToolSessionSpec `json:"spec"`

	// Status says whether the session takes calls, or why it has ended.
	// ---
	// Atomic because it has one writer.
	// +structType=atomic
	// +optional
	Status ToolSessionStatus `json:"status,omitzero"`
}

// ToolSessionList is a list of sessions.
//
// +kubebuilder:object:root=true
type ToolSessionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ToolSession `json:"items"`
}

// Keep says what a session keeps from one call to the next.
type Keep string

// The kinds of session.
const (
	KeepEverything Keep = "Everything"
	KeepNothing    Keep = "Nothing"
)

// ToolSessionSpec says what a session keeps, and for how long.
//
// +kubebuilder:validation:XValidation:rule="[dyn(self.?env), dyn(self.?idleSeconds), dyn(self.?startTimeoutSeconds), dyn(self.?queueTimeoutSeconds)] == [dyn(oldSelf.?env), dyn(oldSelf.?idleSeconds), dyn(oldSelf.?startTimeoutSeconds), dyn(oldSelf.?queueTimeoutSeconds)]",message="only lifetimeSeconds, close and ttlSecondsAfterFinished can change; create another ToolSession"
// +kubebuilder:validation:XValidation:rule="!(has(oldSelf.close) && oldSelf.close) || (has(self.close) && self.close)",message="a closed session cannot be opened again; create another ToolSession",fieldPath=".close"
type ToolSessionSpec struct {
	// ToolRef names a Tool in this namespace that has spec.sessions. Once the session has its Pod, editing or
	// deleting the Tool changes nothing.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change; create another ToolSession"
	ToolRef ToolReference `json:"toolRef"`

	// Keep is Everything, for files, variables and background processes to stay after a call. Or it is Nothing, for
	// each call to start clean without the cost of a new Pod, behind a weaker wall than a new Pod would be.
	// +kubebuilder:validation:Enum=Everything;Nothing
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change; create another ToolSession"
	// +kubebuilder:default=Everything
	// +optional
	Keep Keep `json:"keep,omitempty"`

	// Env sets environment variables for every call, over the Tool's. They may total 64 KiB.
	// +kubebuilder:validation:MaxItems=128
	// +listType=map
	// +listMapKey=name
	// +optional
	Env []EnvVar `json:"env,omitzero"`

	// IdleSeconds ends the session once no call has run for so long. A background process is no call. Default: 300.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=86400
	// +optional
	IdleSeconds *int32 `json:"idleSeconds,omitempty"`

	// LifetimeSeconds ends the session so long after its startTime, even during a call. It can be raised or lowered,
	// within the Tool's sessions.maxLifetimeSeconds and each ToolPolicy's maxSessionSeconds. Default: 3600, or the
	// lowest of those.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=86400
	// +optional
	LifetimeSeconds *int32 `json:"lifetimeSeconds,omitempty"`

	// StartTimeoutSeconds bounds the time from leaving the queue to having a Pod. Default: 300.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=86400
	// +optional
	StartTimeoutSeconds *int32 `json:"startTimeoutSeconds,omitempty"`

	// QueueTimeoutSeconds bounds the wait in the queue. Default: 3600.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=604800
	// +optional
	QueueTimeoutSeconds *int32 `json:"queueTimeoutSeconds,omitempty"`

	// TTLSecondsAfterFinished is how long the ended session is kept. Default: 3600. -1 keeps it for good.
	// +kubebuilder:validation:Minimum=-1
	// +optional
	TTLSecondsAfterFinished *int32 `json:"ttlSecondsAfterFinished,omitempty"`

	// Close ends the session, and any call that runs in it. It cannot be unset.
	// +optional
	Close bool `json:"close,omitempty"`
}

// SessionPhase is the stage that a session has reached.
type SessionPhase string

// The phases of a session. Ended is final.
const (
	SessionPending SessionPhase = "Pending"
	SessionReady   SessionPhase = "Ready"
	SessionEnded   SessionPhase = "Ended"
)

// ToolSessionStatus is a session's progress, and then why it ended. It does not change once ended.
type ToolSessionStatus struct {
	// Phase is Pending, Ready or Ended.
	// +kubebuilder:validation:Enum=Pending;Ready;Ended
	// +optional
	Phase SessionPhase `json:"phase,omitempty"`

	// Reason is one word for why the session is in its phase: for an end, Closed, Idle, Expired, ResetFailed, or one
	// of an execution's, such as OutOfMemory. Later versions may add reasons.
	// +optional
	Reason Reason `json:"reason,omitempty"`

	// Message gives the cause, and what to change.
	// +optional
	Message string `json:"message,omitempty"`

	// Calls counts the calls that the session's Pod has taken. Until the end, it may be two seconds behind.
	// +optional
	Calls int64 `json:"calls"`

	// Egress tallies all of the session's traffic by destination, between calls too. It is set at the end.
	// +listType=atomic
	// +optional
	Egress []Egress `json:"egress,omitempty"`

	// EgressOmitted counts the requests to destinations that are not listed.
	// +optional
	EgressOmitted int64 `json:"egressOmitted,omitempty"`

	// Caller is the user who created the session, also if it never opened. It is the annotation toolcell.dev/caller, and
	// is absent unless admission has checked that. Each call in the session has a caller of its own.
	// +optional
	Caller string `json:"caller,omitempty"`

	// Receipt records where, and under which terms, the session runs. Its inputSHA256 covers keep, env and idleSeconds.
	// +optional
	Receipt *Receipt `json:"receipt,omitempty"`

	// Terms is the manager's copy of the Tool as the session found it. It is removed at the end. Its format is private.
	// +optional
	Terms string `json:"terms,omitempty"`

	// AdmissionTime is when the session left the queue.
	// +optional
	AdmissionTime *metav1.Time `json:"admissionTime,omitempty"`

	// StartTime is when the session was given its Pod.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`

	// ExpiryTime is when its lifetime ends.
	// +optional
	ExpiryTime *metav1.Time `json:"expiryTime,omitempty"`

	// CompletionTime is when the session ended.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`

	// Conditions are Ready and Finished.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Finished says whether the status is final.
func (s *ToolSessionStatus) Finished() bool { return s.Phase == SessionEnded }

// SessionReference names a ToolSession in the execution's namespace.
type SessionReference struct {
	// Name is the session's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`
	Name string `json:"name"`

	// UID, if set, must be the session's, so that the call cannot run in a later session of that name.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	// +optional
	UID types.UID `json:"uid,omitempty"`
}

// Sessions lets a Tool be called in sessions.
type Sessions struct {
	// MaxLifetimeSeconds is the longest that a session may last. Default: 3600.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=86400
	// +optional
	MaxLifetimeSeconds *int32 `json:"maxLifetimeSeconds,omitempty"`
}
