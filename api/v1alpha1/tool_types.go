package v1alpha1

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Tool is a tool that an administrator defines once, and that executions in its namespace call by name.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.warm,statuspath=.status.warmReady,selectorpath=.status.selector
// +kubebuilder:resource:categories=toolcell
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.spec.type`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Warm",type=integer,JSONPath=`.status.warmReady`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Image",type=string,JSONPath=`.spec.sandbox.image`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type Tool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec defines the tool. A change applies to calls that have not started.
	Spec ToolSpec `json:"spec"`

	// Status says whether the tool can be called.
	// +optional
	Status ToolStatus `json:"status,omitzero"`
}

// ToolList is a list of Tools.
//
// +kubebuilder:object:root=true
type ToolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Tool `json:"items"`
}

// ToolType says what a call may bring.
type ToolType string

// The types of Tool.
const (
	ToolTypeFunction    ToolType = "Function"
	ToolTypeInterpreter ToolType = "Interpreter"
)

// ToolSpec defines a tool.
//
// +kubebuilder:validation:XValidation:rule="!has(self.script) || self.type == 'Function'",message="only a Function has a script of its own; an Interpreter's comes with each call",fieldPath=".script"
// +kubebuilder:validation:XValidation:rule="!has(self.env) || self.env.all(e, !has(e.valueFrom)) || (self.type == 'Function' && has(self.inputSchema))",message="secretKeyRef needs a Function with an inputSchema; any other Tool would show the Secret to its caller's code",fieldPath=".env"
// +kubebuilder:validation:XValidation:rule="!has(self.kernel) || self.type == 'Interpreter'",message="only an Interpreter has a kernel; set type: Interpreter, or give a Function prestart: true",fieldPath=".kernel"
// +kubebuilder:validation:XValidation:rule="!has(self.prestart) || !self.prestart || self.type == 'Function'",message="only a Function can be prestarted, since an Interpreter's code comes with each call; give it a kernel",fieldPath=".prestart"
// +kubebuilder:validation:XValidation:rule="!has(self.sessions) || self.type == 'Interpreter'",message="only an Interpreter has sessions; set type: Interpreter",fieldPath=".sessions"
type ToolSpec struct {
	// Description tells a model what the tool does, and when to use it.
	// +kubebuilder:validation:MaxLength=8192
	// +optional
	Description string `json:"description,omitempty"`

	// Type is Function, whose calls bring only JSON, as input or stdin; or Interpreter, whose calls may set any field.
	// +kubebuilder:validation:Enum=Function;Interpreter
	// +kubebuilder:default=Function
	// +optional
	Type ToolType `json:"type,omitempty"`

	// Sandbox is where each call runs.
	Sandbox Sandbox `json:"sandbox"`

	// Script is a Function's own code, so that a small tool needs no image build. What runs is the command, then this file.
	// +kubebuilder:validation:MaxLength=65536
	// +optional
	Script *string `json:"script,omitempty"`

	// Kernel, in an Interpreter, starts Python and imports modules ahead of each call. The call's script then runs as
	// a notebook cell, whose figures and last expression are returned in status.displays.
	// +optional
	Kernel *Kernel `json:"kernel,omitempty"`

	// Prestart, in a Function, starts the process ahead of each call. It runs until it reads stdin, where the call's
	// input arrives. It can reach no host before that.
	// +optional
	Prestart bool `json:"prestart,omitempty"`

	// Sessions, in an Interpreter, lets callers open ToolSessions, which keep one Pod for many calls. Even empty, it
	// allows them. A call that names no session still gets a fresh Pod.
	// +optional
	Sessions *Sessions `json:"sessions,omitempty"`

	// Env sets environment variables for every call. Nothing in a value is expanded.
	// +kubebuilder:validation:MaxItems=64
	// +listType=map
	// +listMapKey=name
	// +optional
	Env []ToolEnvVar `json:"env,omitempty"`

	// InputSchema is a JSON Schema, of at most 64 KiB, that each call's input must fit. It fills in no defaults.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	InputSchema json.RawMessage `json:"inputSchema,omitempty"`

	// OutputSchema is a JSON Schema, of at most 64 KiB. With it, stdout must be one JSON value that fits.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`

	// TimeoutSeconds bounds each run. A call can only lower it. Default: 30.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=86400
	// +optional
	TimeoutSeconds *int32 `json:"timeoutSeconds,omitempty"`

	// Warm is how many started Pods to keep ready. Each serves one call or session, and holds its full memory request while it waits.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	// +kubebuilder:default=0
	// +optional
	Warm int32 `json:"warm,omitempty"`

	// Pod holds settings of the Pod that only a Tool may choose.
	// +optional
	Pod *PodSettings `json:"pod,omitempty"`
}

// HasSecrets says whether the tool is given a Secret, which its stderr could then hold.
func (s *ToolSpec) HasSecrets() bool {
	return slices.ContainsFunc(s.Env, func(variable ToolEnvVar) bool { return variable.ValueFrom != nil })
}

// ToolEnvVar is an environment variable, with a literal value or one from a Secret.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.value) && has(self.valueFrom))",message="set either value or valueFrom"
type ToolEnvVar struct {
	// Name is the variable's name.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_.-]*$`
	Name string `json:"name"`

	// Value is the variable's value. Whoever can read the Tool can read it.
	// +kubebuilder:validation:MaxLength=16384
	// +optional
	Value string `json:"value,omitempty"`

	// ValueFrom takes the value from a Secret. It needs a Function with an inputSchema.
	// +optional
	ValueFrom *EnvSource `json:"valueFrom,omitempty"`
}

// EnvSource is where a variable's value comes from.
type EnvSource struct {
	// SecretKeyRef names a key of a Secret in the Tool's namespace. The kubelet reads it as the Pod starts; the
	// manager never does.
	SecretKeyRef corev1.SecretKeySelector `json:"secretKeyRef"`
}

// PodSettings are the settings of a Tool's Pods.
type PodSettings struct {
	// NodeSelector limits the Pods to nodes with these labels.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// Tolerations let the Pods onto tainted nodes.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// PriorityClassName sets the Pods' priority.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	PriorityClassName string `json:"priorityClassName,omitempty"`

	// ImagePullSecrets name Secrets that the kubelet pulls the image with.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`

	// Requests replace what the scheduler reserves: by default all of the memory limit, and a tenth of the CPU limit.
	// +optional
	Requests *Requests `json:"requests,omitempty"`

	// RunAsUser fixes the UID and GID, for an image or data that needs one. Linux counts processes per UID, so Pods
	// that have it share limits.processes on a node, unless the manager runs with --user-namespaces.
	// The user's name is toolcell, whatever the image calls that UID.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	RunAsUser *int64 `json:"runAsUser,omitempty"`

	// Data mounts volumes, read-only.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=mountPath
	// +optional
	Data []DataVolume `json:"data,omitempty"`

	// SeccompProfile replaces the runtime's default profile with one on the node, which a ToolPolicy must name.
	// The runner's own filter is still added.
	// +optional
	SeccompProfile *SeccompProfile `json:"seccompProfile,omitempty"`
}

// Requests are what the scheduler reserves for a Pod. Neither may exceed its limit.
type Requests struct {
	// CPU is a number of cores, such as 100m or 0.5.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	CPU CPU `json:"cpu,omitempty"`

	// Memory is a size such as 128Mi.
	// +optional
	Memory Size `json:"memory,omitempty"`
}

// DataVolume is a volume that a tool can read.
//
// +kubebuilder:validation:XValidation:rule="has(self.persistentVolumeClaim) != has(self.configMap)",message="set exactly one of persistentVolumeClaim and configMap"
type DataVolume struct {
	// MountPath is the directory that it appears at, such as /data. It cannot be in /work, /tmp, /dev, /proc or /sys.
	// +kubebuilder:validation:MaxLength=255
	MountPath string `json:"mountPath"`

	// PersistentVolumeClaim names a claim in the Tool's namespace.
	// +optional
	PersistentVolumeClaim *ClaimReference `json:"persistentVolumeClaim,omitempty"`

	// ConfigMap names a ConfigMap in the Tool's namespace. Each key becomes a file.
	// +optional
	ConfigMap *ConfigMapReference `json:"configMap,omitempty"`
}

// ClaimReference names a PersistentVolumeClaim.
type ClaimReference struct {
	// ClaimName is the claim's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	ClaimName string `json:"claimName"`
}

// ConfigMapReference names a ConfigMap.
type ConfigMapReference struct {
	// Name is the ConfigMap's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// SeccompProfile names a seccomp profile on the node.
type SeccompProfile struct {
	// Type is Localhost.
	// +kubebuilder:validation:Enum=Localhost
	// +kubebuilder:default=Localhost
	// +optional
	Type string `json:"type,omitempty"`

	// LocalhostProfile is the profile's path below the kubelet's seccomp directory.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	LocalhostProfile string `json:"localhostProfile"`
}

// ToolStatus says whether a Tool can be called.
type ToolStatus struct {
	// ObservedGeneration is the version of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// WarmReady counts the Pods that are started, sealed and waiting for a call.
	// +optional
	WarmReady int32 `json:"warmReady"`

	// Selector matches the Pods of the Tool's pool, idle or in use, for an autoscaler.
	// +optional
	Selector string `json:"selector,omitempty"`

	// CheckedRevision names the last version of the spec whose kernel or prestarted process was seen to start. Its
	// format is private.
	// +optional
	CheckedRevision string `json:"checkedRevision,omitempty"`

	// Routes say what the routes of sandbox.network open, for callers that cannot read the policies.
	// +listType=atomic
	// +optional
	Routes []RouteStatus `json:"routes,omitempty"`

	// Conditions are Ready, which explains a bad schema, a conflict with a policy or Pods that fail, before
	// anyone calls the tool; and, if it has a pool, Warm, which says whether that is full or what it waits for.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// The conditions of a Tool.
const (
	ConditionReady = "Ready"
	ConditionWarm  = "Warm"
)
