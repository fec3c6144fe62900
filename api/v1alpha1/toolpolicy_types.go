package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ToolPolicy bounds the executions, sessions and Tools of the namespaces that it selects. Every policy that selects a
// namespace must pass.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=toolcell
// +kubebuilder:printcolumn:name="Inline",type=string,JSONPath=`.spec.inline`
// +kubebuilder:printcolumn:name="Concurrent",type=integer,JSONPath=`.spec.maxConcurrent`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ToolPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec holds the bounds. A change applies to calls that have not started.
	Spec ToolPolicySpec `json:"spec"`
}

// ToolPolicyList is a list of policies.
//
// +kubebuilder:object:root=true
type ToolPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ToolPolicy `json:"items"`
}

// InlineRule says whether an execution may describe its own sandbox.
type InlineRule string

// The rules for inline sandboxes.
const (
	InlineAllowed InlineRule = "Allowed"
	InlineDenied  InlineRule = "Denied"
)

// ToolPolicySpec holds bounds. A field that is absent bounds nothing, and grants nothing.
type ToolPolicySpec struct {
	// NamespaceSelector chooses the namespaces. Absent or empty, it chooses all.
	// +kubebuilder:validation:XValidation:rule="!has(self.matchExpressions) || self.matchExpressions.all(e, e.operator in ['In', 'NotIn', 'Exists', 'DoesNotExist'])",message="an operator must be In, NotIn, Exists or DoesNotExist"
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// Inline is Denied to admit only calls of registered Tools. Default: Allowed.
	// +kubebuilder:validation:Enum=Allowed;Denied
	// +optional
	Inline InlineRule `json:"inline,omitempty"`

	// Images are patterns, one of which the image must match, such as registry.example.com/tools/* or python:3.*.
	// Both sides are normalised as a container runtime would. A pattern without a tag or digest matches any.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=512
	// +listType=atomic
	// +optional
	Images []string `json:"images,omitzero"`

	// RequireDigest admits only images that are pinned by digest.
	// +optional
	RequireDigest bool `json:"requireDigest,omitempty"`

	// RuntimeClassNames are the runtime classes, one of which a sandbox must name.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=253
	// +listType=atomic
	// +optional
	RuntimeClassNames []string `json:"runtimeClassNames,omitzero"`

	// SeccompProfiles grants the Localhost profiles that a Tool may name. With no grant in any policy, it may name none.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=255
	// +listType=atomic
	// +optional
	SeccompProfiles []string `json:"seccompProfiles,omitzero"`

	// Egress grants the hosts and routes that sandboxes may list. With no grant in any policy, they may list none.
	// +optional
	Egress *EgressGrant `json:"egress,omitempty"`

	// MaxLimits are the highest limits that a sandbox may set. A default above one of them is lowered to it.
	// +optional
	MaxLimits *Limits `json:"maxLimits,omitempty"`

	// Files changes the limits on large files.
	// +optional
	Files *FileLimits `json:"files,omitempty"`

	// MaxTimeoutSeconds is the longest timeout. The default of 30 is lowered to it.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxTimeoutSeconds *int32 `json:"maxTimeoutSeconds,omitempty"`

	// MaxWarm is the most warm Pods that each Tool may keep.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxWarm *int32 `json:"maxWarm,omitempty"`

	// MaxConcurrent is how many executions of each namespace may hold a Pod at once. The rest queue, oldest first.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	MaxConcurrent *int32 `json:"maxConcurrent,omitempty"`

	// MaxSessions is how many sessions of each namespace may hold a Pod at once. The rest queue, oldest first, and 0
	// refuses all. Neither sessions nor their calls count against maxConcurrent.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	MaxSessions *int32 `json:"maxSessions,omitempty"`

	// MaxSessionSeconds is the longest that a session may last. Lowering it shortens those that are open.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxSessionSeconds *int32 `json:"maxSessionSeconds,omitempty"`
}

// EgressGrant is how far sandboxes may reach. Where several policies have hosts, each must pass.
// +kubebuilder:validation:XValidation:rule="has(self.hosts) || has(self.routes)",message="set hosts, routes or both"
type EgressGrant struct {
	// Hosts must cover every entry of a sandbox's allow and tunnels. They are written as allow is: no port means
	// 80 and 443. A bare * is any host and any port. Without hosts, the policy neither grants nor bounds them.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=300
	// +listType=atomic
	// +optional
	Hosts []string `json:"hosts,omitzero"`

	// Routes are the APIs that the namespace's Tools may name in sandbox.network.routes. No policy's hosts bound them.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +listType=map
	// +listMapKey=name
	// +optional
	Routes []Route `json:"routes,omitzero"`

	// PrivateCIDRs are the non-public addresses that those hosts and routes may resolve to. Loopback, link-local and
	// cloud metadata addresses are refused whatever this says.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=49
	// +kubebuilder:validation:items:XValidation:rule="isCIDR(self)",message="must be an address range such as 10.20.0.0/24"
	// +listType=atomic
	// +optional
	PrivateCIDRs []string `json:"privateCIDRs,omitzero"`
}
