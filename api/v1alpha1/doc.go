// Package v1alpha1 holds the types of the toolcell.dev/v1alpha1 API.
//
// It depends on apimachinery and the core API types alone, so that an agent can use it with plain client-go.
//
// +kubebuilder:object:generate=true
// +groupName=toolcell.dev
package v1alpha1
