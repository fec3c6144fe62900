package api

import (
	"errors"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/callers"
)

func watchCallersAs(t *testing.T, user string, cache client.Reader) *callers.Verifier {
	t.Helper()
	config := rest.CopyConfig(serverConfig)
	config.Impersonate.UserName = user
	api, err := admissionclient.NewForConfig(config)
	check(t, err)
	return callers.Watch(t.Context(), api, cache)
}

func claiming(caller string) *v1alpha1.ToolExecution {
	return &v1alpha1.ToolExecution{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "test-", Annotations: map[string]string{v1alpha1.CallerAnnotation: caller}},
		Spec:       v1alpha1.ToolExecutionSpec{ToolRef: &v1alpha1.ToolReference{Name: "python"}},
	}
}

// awaitBelief asks about a call that is dated ahead, so that the test need not wait for the policy to age.
func awaitBelief(t *testing.T, verifier *callers.Verifier, believed bool) {
	t.Helper()
	later := claiming("ann")
	later.CreationTimestamp = metav1.NewTime(time.Now().Add(time.Hour))
	awaitAnswer(t, func() error {
		if got := verifier.CallerOf(t.Context(), later); (got == "ann") != believed {
			return errors.New("the caller is '" + got + "'")
		}
		return nil
	}, "")
}

func TestACallerIsBelievedOnlyWhileThePolicyIsInForce(t *testing.T) {
	admin, _ := withManagersRights(t)
	verifier := watchCallersAs(t, "system:serviceaccount:"+system+":toolcell-manager", admin)
	awaitBelief(t, verifier, true)
	tryForgery := func() error { return server.Create(t.Context(), claiming("mallory"), client.DryRunAll) }

	var binding *unstructured.Unstructured
	for _, object := range shipped(t) {
		if object.GetName() != "toolcell-callers" {
			continue
		}
		if strings.HasSuffix(object.GetKind(), "Binding") {
			binding = object
		}
		awaitAnswer(t, tryForgery, "must be your own name")
		check(t, server.Delete(t.Context(), object.DeepCopy()))
		awaitBelief(t, verifier, false)
		awaitAnswer(t, tryForgery, "")
		forged := claiming("mallory")
		check(t, server.Create(t.Context(), forged))

		apply(t, object)
		awaitBelief(t, verifier, true)
		if got := verifier.CallerOf(t.Context(), forged); got != "" {
			t.Errorf("a call that was made without the %s has the caller %q", object.GetKind(), got)
		}
		// An object from before the policy can still be cancelled.
		awaitAnswer(t, tryForgery, "must be your own name")
		check(t, patchSpec(t, forged, "cancel: true"))
	}

	check(t, server.Patch(t.Context(), binding.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"validationActions":["Audit"]}}`))))
	awaitBelief(t, verifier, false)
	apply(t, binding)
	awaitBelief(t, verifier, true)
}

func TestAManagerThatMayNotReadThePolicyStartsAndBelievesNobody(t *testing.T) {
	admin, _ := withManagersRights(t)
	verifier := watchCallersAs(t, "latecomer", admin)
	awaitBelief(t, verifier, false)
	check(t, admin.Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "latecomer"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "toolcell-manager"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "latecomer"}},
	}))
	awaitBelief(t, verifier, true)
}
