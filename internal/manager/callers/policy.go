package callers

import (
	"errors"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// policyName is that of the admission policy, and of its binding.
const policyName = "toolcell-callers"

// expressions are those of config/admission/callers.yaml. TestTheShippedPolicyIsBelieved keeps the two the same.
var expressions = []string{
	"request.operation != 'CREATE' || object.metadata.?annotations[?'toolcell.dev/caller'].orValue(request.userInfo.username) == request.userInfo.username",
	"request.operation != 'UPDATE' || object.metadata.?annotations[?'toolcell.dev/caller'] == oldObject.metadata.?annotations[?'toolcell.dev/caller']",
}

// policyScope returns the namespaces in which a policy refuses every false claim, or why it lets some pass.
func policyScope(policy *admissionv1.ValidatingAdmissionPolicy) (labels.Selector, error) {
	spec := &policy.Spec
	switch {
	case ptr.Deref(spec.FailurePolicy, admissionv1.Fail) != admissionv1.Fail:
		return nil, errors.New("its failurePolicy is not Fail")
	case len(spec.MatchConditions) > 0 || spec.ParamKind != nil:
		return nil, errors.New("it has matchConditions or parameters")
	case spec.MatchConstraints == nil:
		return nil, errors.New("it matches nothing")
	}
	for _, expression := range expressions {
		if !slices.ContainsFunc(spec.Validations, func(v admissionv1.Validation) bool {
			return strings.Join(strings.Fields(v.Expression), " ") == expression
		}) {
			return nil, errors.New("its validations are not those of this version")
		}
	}
	return scopeOf(spec.MatchConstraints)
}

// bindingScope is as policyScope.
func bindingScope(binding *admissionv1.ValidatingAdmissionPolicyBinding) (labels.Selector, error) {
	switch spec := &binding.Spec; {
	case spec.PolicyName != policyName:
		return nil, errors.New("it binds another policy")
	case !slices.Contains(spec.ValidationActions, admissionv1.Deny):
		return nil, errors.New("its validationActions lack Deny")
	case spec.MatchResources == nil:
		return labels.Everything(), nil
	default:
		return scopeOf(spec.MatchResources)
	}
}

// scopeOf accepts a selector of namespaces, since managed clusters add one to leave out their own. It accepts none of
// objects, whose labels a caller chooses.
func scopeOf(match *admissionv1.MatchResources) (labels.Selector, error) {
	if objects := match.ObjectSelector; objects != nil && len(objects.MatchLabels)+len(objects.MatchExpressions) > 0 {
		return nil, errors.New("it has an objectSelector")
	}
	// A binding without rules has those of its policy, and the API server takes no policy without any.
	if len(match.ExcludeResourceRules) > 0 || (len(match.ResourceRules) > 0 && !slices.ContainsFunc(match.ResourceRules, coversEveryWrite)) {
		return nil, errors.New("its rules leave out some writes of executions or sessions")
	}
	if match.NamespaceSelector == nil {
		return labels.Everything(), nil
	}
	return metav1.LabelSelectorAsSelector(match.NamespaceSelector)
}

func coversEveryWrite(rule admissionv1.NamedRuleWithOperations) bool {
	return len(rule.ResourceNames) == 0 && ptr.Deref(rule.Scope, admissionv1.AllScopes) != admissionv1.ClusterScope &&
		covers(rule.APIGroups, v1alpha1.GroupVersion.Group) && covers(rule.APIVersions, v1alpha1.GroupVersion.Version) &&
		covers(rule.Resources, "toolexecutions", "toolsessions") && covers(rule.Operations, admissionv1.Create, admissionv1.Update)
}

func covers[T ~string](listed []T, wanted ...T) bool {
	return slices.Contains(listed, "*") || !slices.ContainsFunc(wanted, func(one T) bool { return !slices.Contains(listed, one) })
}
