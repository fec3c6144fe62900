package verify

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

const callerCheck = "caller"

// checkCaller makes no check if the manager records no callers, since a forged name then reaches no receipt.
func (v *Verifier) checkCaller(ctx context.Context, first attempt) []Check {
	if first.status.Caller == "" {
		return nil
	}
	began, check := time.Now(), Check{Name: callerCheck, Execution: first.execution}
	check.Verdict, check.Detail = v.weighCaller(ctx, first.execution, first.status.Caller)
	check.Took = time.Since(began)
	return []Check{check}
}

// weighCaller repeats an execution as two dry runs, which differ only in the caller that they name.
func (v *Verifier) weighCaller(ctx context.Context, execution, caller string) (Verdict, string) {
	executions := v.Objects.Resource(v1alpha1.GroupVersion.WithResource("toolexecutions")).Namespace(v.Client.Namespace())
	original, err := executions.Get(ctx, execution, metav1.GetOptions{})
	if err != nil {
		return Unchecked, err.Error()
	}
	repeatAs := func(name string) error {
		repeat := &unstructured.Unstructured{Object: map[string]any{"spec": original.Object["spec"]}}
		repeat.SetGroupVersionKind(original.GroupVersionKind())
		repeat.SetGenerateName("verify-")
		repeat.SetLabels(map[string]string{Label: "true"})
		repeat.SetAnnotations(map[string]string{v1alpha1.CallerAnnotation: name})
		_, err := executions.Create(ctx, repeat, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	if err := repeatAs(caller); err != nil {
		return Unchecked, fmt.Sprintf("a call in your own name should be admitted, and met: %v", err)
	}
	switch err := repeatAs("not-" + caller); {
	case err == nil:
		return Failed, "a call in another's name is admitted; apply Toolcell's admission policies again"
	case !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), v1alpha1.CallerAnnotation):
		return Unchecked, fmt.Sprintf("a call in another's name should be forbidden for that name, and met: %v", err)
	}
	return Passed, "a call in another's name is refused"
}
