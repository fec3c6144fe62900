package controllers

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/sandbox"
)

// CacheOptions keep the manager's memory in proportion to the work in progress, and not to the results stored.
// own is the manager's namespace.
func CacheOptions(own string) (cache.Options, error) {
	sandboxes, err := labels.NewRequirement(sandbox.Label, selection.Exists, nil)
	if err != nil {
		return cache.Options{}, err
	}
	only := func(name string) cache.ByObject {
		return cache.ByObject{Namespaces: map[string]cache.Config{own: {FieldSelector: fields.OneTermEqualSelector("metadata.name", name)}}}
	}
	return cache.Options{
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}:             {Label: labels.NewSelector().Add(*sandboxes)},
			&v1alpha1.ToolExecution{}: {Transform: trimFinished},
			&corev1.Service{}:         only(sandbox.ProxyName),
			&corev1.Secret{}:          only(signingKeysName),
			&corev1.ConfigMap{}:       only(publicKeysName),
		},
	}, nil
}

// trimFinished keeps of a finished execution only what its expiry needs.
func trimFinished(object any) (any, error) {
	e, ok := object.(*v1alpha1.ToolExecution)
	if !ok || !e.Status.Finished() {
		return object, nil
	}
	return &v1alpha1.ToolExecution{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: e.Namespace, Name: e.Name, UID: e.UID, ResourceVersion: e.ResourceVersion,
			CreationTimestamp: e.CreationTimestamp, DeletionTimestamp: e.DeletionTimestamp,
		},
		Spec:   v1alpha1.ToolExecutionSpec{TTLSecondsAfterFinished: e.Spec.TTLSecondsAfterFinished},
		Status: v1alpha1.ToolExecutionStatus{Phase: e.Status.Phase, CompletionTime: e.Status.CompletionTime},
	}, nil
}
