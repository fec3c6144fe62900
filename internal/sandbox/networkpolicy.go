package sandbox

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/toolcell/toolcell/internal/wire"
)

// ProxyName is the name of the proxy's Service, and of its Pods in their app.kubernetes.io/name label.
const ProxyName = "toolcell-egress-proxy"

// Policies are the NetworkPolicies that must exist before the Pod does.
func (s Settings) Policies(pod *corev1.Pod) []*networkingv1.NetworkPolicy {
	if pod.Labels[Label] == Proxied {
		return []*networkingv1.NetworkPolicy{DenyAll(pod.Namespace), s.allowProxy(pod.Namespace)}
	}
	return []*networkingv1.NetworkPolicy{DenyAll(pod.Namespace)}
}

// Opening names a NetworkPolicy that allows the Pod more than Toolcell's own do. Policies add up, and the seal
// check cannot try every destination.
func (s Settings) Opening(pod *corev1.Pod, policies []networkingv1.NetworkPolicy) string {
	for _, policy := range policies {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		selects := err != nil || selector.Matches(labels.Set(pod.Labels))
		allows := (len(policy.Spec.Ingress) > 0 && slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress)) ||
			(len(policy.Spec.Egress) > 0 && slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeEgress))
		if selects && allows && !same(policy.Spec, s.allowProxy(pod.Namespace).Spec) {
			return policy.Name
		}
	}
	return ""
}

func (s Settings) allowProxy(namespace string) *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{
		ObjectMeta: policyMeta(namespace, "toolcell-allow-proxy"),
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: map[string]string{Label: Proxied}},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress},
			Egress: []networkingv1.NetworkPolicyEgressRule{{
				To: []networkingv1.NetworkPolicyPeer{{
					NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: s.Namespace}},
					PodSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{"app.kubernetes.io/name": ProxyName}},
				}},
				Ports: []networkingv1.NetworkPolicyPort{{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(wire.ProxyPort))}},
			}},
		},
	}
}

// DenyAll is the NetworkPolicy that closes every sandbox Pod of a namespace, in both directions.
func DenyAll(namespace string) *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{
		ObjectMeta: policyMeta(namespace, "toolcell-deny-all"),
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: Label, Operator: metav1.LabelSelectorOpExists},
			}},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
		},
	}
}

func policyMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"app.kubernetes.io/managed-by": "toolcell"}}
}
