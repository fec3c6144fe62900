package controllers

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/controllers/execution"
	"github.com/toolcell/toolcell/controllers/keys"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/rules"
)

// pageSize is how many executions the manager holds untrimmed while it lists them.
const pageSize = 50

// CacheOptions keep the manager's memory in proportion to the calls that run, and not to those that wait or have finished.
// own is the manager's namespace, and served those that it serves, or empty for all.
func CacheOptions(own string, served []string) (cache.Options, error) {
	sandboxes, err := labels.NewRequirement(sandboxpod.Label, selection.Exists, nil)
	if err != nil {
		return cache.Options{}, err
	}
	only := func(name string) cache.ByObject {
		return cache.ByObject{Namespaces: map[string]cache.Config{own: {FieldSelector: fields.OneTermEqualSelector("metadata.name", name)}}}
	}
	var namespaces map[string]cache.Config
	if len(served) > 0 {
		namespaces = map[string]cache.Config{}
	}
	for _, namespace := range served {
		namespaces[namespace] = cache.Config{}
	}
	return cache.Options{
		DefaultTransform:  cache.TransformStripManagedFields(),
		DefaultNamespaces: namespaces,
		NewInformer:       newInformer,
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}:             {Label: labels.NewSelector().Add(*sandboxes)},
			&v1alpha1.ToolExecution{}: {Transform: trimExecution},
			&corev1.Service{}:         {Namespaces: map[string]cache.Config{own: {}}},
			&corev1.Secret{}:          {Namespaces: map[string]cache.Config{own: {}}, Transform: trimSecret},
			&corev1.ConfigMap{}:       only(keys.ConfigMapName),
		},
	}, nil
}

func newInformer(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	if _, ok := kind.(*v1alpha1.ToolExecution); ok {
		executions := toolscache.ToListerWatcherWithContext(source)
		source = &toolscache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
				return listTrimmed(ctx, executions)
			},
			WatchFuncWithContext: executions.WatchWithContext,
		}
	}
	return toolscache.NewSharedIndexInformer(source, kind, resync, indexers)
}

// listTrimmed serves an informer whose API server cannot stream a list. Left to itself, the informer would hold every
// result before it trimmed any. The list asks for the latest version, since an API server ignores the limit for "0".
func listTrimmed(ctx context.Context, executions toolscache.ListerWithContext) (runtime.Object, error) {
	all := &v1alpha1.ToolExecutionList{}
	for {
		list, err := executions.ListWithContext(ctx, metav1.ListOptions{Limit: pageSize, Continue: all.Continue})
		if err != nil {
			return nil, err
		}
		page := list.(*v1alpha1.ToolExecutionList)
		for i := range page.Items {
			all.Items = append(all.Items, *execution.Trim(&page.Items[i]))
		}
		if all.ListMeta = page.ListMeta; all.Continue == "" {
			return all, nil
		}
	}
}

func trimExecution(object any) (any, error) {
	if e, ok := object.(*v1alpha1.ToolExecution); ok {
		return execution.Trim(e), nil
	}
	return object, nil
}

// trimSecret drops what no route can use, such as a Helm release, which can have a megabyte.
func trimSecret(object any) (any, error) {
	if secret, ok := object.(*corev1.Secret); ok && !rules.MayHoldCredential(secret) {
		secret.Data = nil
	}
	return cache.TransformStripManagedFields()(object)
}
