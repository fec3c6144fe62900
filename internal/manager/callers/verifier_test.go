package callers

import (
	"os"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/runtimeclient"
)

var installed = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// install is the policy and its binding, and a manager that looks at them.
type install struct {
	policy  admissionv1.ValidatingAdmissionPolicy
	binding admissionv1.ValidatingAdmissionPolicyBinding
	*Verifier
}

func shipped(t *testing.T) *install {
	t.Helper()
	data, err := os.ReadFile("../../../config/admission/callers.yaml")
	if err != nil {
		t.Fatal(err)
	}
	store := fakeapi.NewStore()
	if _, err := store.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team", Labels: map[string]string{corev1.LabelMetadataName: "team"}}}); err != nil {
		t.Fatal(err)
	}
	i := &install{Verifier: &Verifier{cache: runtimeclient.Client{Store: store}}}
	documents := strings.Split(string(data), "\n---\n")
	for n, object := range []metav1.Object{&i.policy, &i.binding} {
		if err := yaml.UnmarshalStrict([]byte(documents[n]), object); err != nil {
			t.Fatal(err)
		}
		object.SetUID("first")
		object.SetGeneration(1)
		object.SetCreationTimestamp(metav1.NewTime(installed))
	}
	return i
}

// look has the manager see both objects so long after their creation.
func (i *install) look(after time.Duration) {
	scope, _ := policyScope(&i.policy)
	i.Verifier.policy.saw(&i.policy, scope, installed.Add(after))
	scope, _ = bindingScope(&i.binding)
	i.Verifier.binding.saw(&i.binding, scope, installed.Add(after))
}

func (i *install) believes(t *testing.T, createdAfter time.Duration) bool {
	return i.CallerOf(t.Context(), &v1alpha1.ToolExecution{ObjectMeta: metav1.ObjectMeta{
		Namespace: "team", CreationTimestamp: metav1.NewTime(installed.Add(createdAfter)), Annotations: map[string]string{v1alpha1.CallerAnnotation: "ann"},
	}}) == "ann"
}

func (i *install) believesOnlyFrom(t *testing.T, written time.Duration) {
	t.Helper()
	for created, want := range map[time.Duration]bool{written - time.Minute: false, written + time.Second: false, written + loadTime: true} {
		if got := i.believes(t, created); got != want {
			t.Errorf("a call made %v after the policy was written: believed is %v", created-written, got)
		}
	}
}

func TestTheShippedPolicyIsBelieved(t *testing.T) {
	i := shipped(t)
	if i.believes(t, time.Hour) {
		t.Error("a name was believed before the policy was seen")
	}
	i.look(24 * time.Hour)
	i.believesOnlyFrom(t, 0)
}

func TestAWeakenedPolicyIsNotBelieved(t *testing.T) {
	leavingOut := func(namespace string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{namespace}},
		}}
	}
	labelled := &metav1.LabelSelector{MatchLabels: map[string]string{"checked": "true"}}
	for name, c := range map[string]struct {
		edit     func(*install)
		believed bool
	}{
		"it only warns":      {edit: func(i *install) { i.binding.Spec.ValidationActions[0] = admissionv1.Warn }},
		"another is bound":   {edit: func(i *install) { i.binding.Spec.PolicyName = "other" }},
		"it fails open":      {edit: func(i *install) { i.policy.Spec.FailurePolicy = new(admissionv1.Ignore) }},
		"it admits any name": {edit: func(i *install) { i.policy.Spec.Validations[0].Expression = "true" }},
		"it admits an edit":  {edit: func(i *install) { i.policy.Spec.Validations = i.policy.Spec.Validations[:1] }},
		"it has a condition": {edit: func(i *install) { i.policy.Spec.MatchConditions = make([]admissionv1.MatchCondition, 1) }},
		"it skips updates":   {edit: func(i *install) { i.policy.Spec.MatchConstraints.ResourceRules[0].Operations[1] = admissionv1.Delete }},
		"it skips sessions":  {edit: func(i *install) { i.policy.Spec.MatchConstraints.ResourceRules[0].Resources[1] = "tools" }},
		"it selects objects": {edit: func(i *install) {
			i.binding.Spec.MatchResources = &admissionv1.MatchResources{ObjectSelector: labelled}
		}},
		"it skips this team":   {edit: func(i *install) { i.policy.Spec.MatchConstraints.NamespaceSelector = leavingOut("team") }},
		"it skips kube-system": {edit: func(i *install) { i.policy.Spec.MatchConstraints.NamespaceSelector = leavingOut("kube-system") }, believed: true},
	} {
		t.Run(name, func(t *testing.T) {
			i := shipped(t)
			c.edit(i)
			if i.look(0); i.believes(t, time.Hour) != c.believed {
				t.Errorf("believed is %v", !c.believed)
			}
		})
	}
}

func TestNoCallFromBeforeTheLastEditIsBelieved(t *testing.T) {
	t.Run("an edit that the manager sees", func(t *testing.T) {
		i := shipped(t)
		i.look(0)
		i.binding.Generation = 3
		i.look(time.Hour)
		i.believesOnlyFrom(t, time.Hour)
	})
	t.Run("one before it started", func(t *testing.T) {
		i := shipped(t)
		i.policy.Generation, i.policy.ManagedFields = 3, []metav1.ManagedFieldsEntry{
			{Time: new(metav1.NewTime(installed.Add(time.Hour)))}, {Time: new(metav1.NewTime(installed.Add(2 * time.Hour))), Subresource: "status"},
		}
		i.look(3 * time.Hour)
		i.believesOnlyFrom(t, time.Hour)
	})
	t.Run("one that has left no time", func(t *testing.T) {
		i := shipped(t)
		i.policy.Generation = 3
		i.look(3 * time.Hour)
		i.believesOnlyFrom(t, 3*time.Hour)
	})
	t.Run("a binding that was deleted and made again", func(t *testing.T) {
		i := shipped(t)
		i.look(0)
		i.binding.UID, i.binding.CreationTimestamp = "second", metav1.NewTime(installed.Add(time.Hour))
		i.look(2 * time.Hour)
		i.believesOnlyFrom(t, time.Hour)
	})
}
