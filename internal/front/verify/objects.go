package verify

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// writeTimeout bounds a write that goes on after a Ctrl-C.
const writeTimeout = 10 * time.Second

func (v *Verifier) tools() dynamic.ResourceInterface {
	return v.Objects.Resource(v1alpha1.GroupVersion.WithResource("tools")).Namespace(v.Client.Namespace())
}

// register creates a temporary Tool, and waits until the manager knows it. The name is set if the Tool was created.
func (v *Verifier) register(ctx context.Context, original *v1alpha1.Tool, spec v1alpha1.ToolSpec) (name string, _ error) {
	tool := &v1alpha1.Tool{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Tool"},
		ObjectMeta: metav1.ObjectMeta{Name: "verify-" + strings.ToLower(rand.Text()[:10]), Labels: map[string]string{Label: "true"}},
		Spec:       spec,
	}
	if original.UID != "" {
		tool.OwnerReferences = []metav1.OwnerReference{{APIVersion: tool.APIVersion, Kind: tool.Kind, Name: original.Name, UID: original.UID}}
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(tool)
	if err != nil {
		return "", err
	}
	// A create that is broken off could still land, and would never be deleted.
	patient, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	if _, err := v.tools().Create(patient, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{}); apierrors.IsForbidden(err) {
		return "", fmt.Errorf("that takes the rights to create and delete tools.toolcell.dev and to create pods in namespace %s: %w", v.Client.Namespace(), err)
	} else if err != nil {
		return "", err
	}
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, v.Client.ManagerTimeout, true, func(ctx context.Context) (bool, error) {
		seen, err := v.Client.Tool(ctx, tool.Name)
		return err == nil && len(seen.Status.Conditions) > 0, err
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		err = client.ErrNoManager
	}
	return tool.Name, err
}

func (v *Verifier) unregister(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	patient, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	if err := v.tools().Delete(patient, name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("the temporary Tool is left; remove it with kubectl delete tool %s: %w", name, err)
	}
	return nil
}

// RunnerImage reads the one image that every installation has from the manager's Deployment.
func (v *Verifier) RunnerImage(ctx context.Context, systemNamespace string) (string, error) {
	object, err := v.Objects.Resource(appsv1.SchemeGroupVersion.WithResource("deployments")).Namespace(systemNamespace).
		Get(ctx, "toolcell-manager", metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	var manager appsv1.Deployment
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &manager); err != nil {
		return "", err
	}
	for _, container := range manager.Spec.Template.Spec.Containers {
		for _, arg := range container.Args {
			if image, found := strings.CutPrefix(arg, "--runner-image="); found {
				return image, nil
			}
		}
	}
	return "", errors.New("the manager's Deployment has no --runner-image")
}
