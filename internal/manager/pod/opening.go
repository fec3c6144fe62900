package pod

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Opening says how someone else's NetworkPolicy opens the Pod, if one does. Policies add up, and the seal check can try
// neither every destination nor any way in.
func (s Settings) Opening(pod *corev1.Pod, policies []networkingv1.NetworkPolicy) string {
	for i := range policies {
		if policy := &policies[i]; s.OwnPolicy(pod.Namespace, policy.Name) == nil && s.opens(policy, pod) {
			return fmt.Sprintf("NetworkPolicy %q selects it and allows traffic; make that policy skip Pods labelled %s", policy.Name, Label)
		}
	}
	return ""
}

// Exposure says how the state of Toolcell's own NetworkPolicies leaves a Pod with a network open, if it does. Each
// closes both directions by itself, so the loss of one exposes nothing.
func (s Settings) Exposure(pod *corev1.Pod, policies []networkingv1.NetworkPolicy, now time.Time) string {
	closed, intact := map[networkingv1.PolicyType]bool{}, 0
	for i := range policies {
		policy := &policies[i]
		wanted := s.OwnPolicy(pod.Namespace, policy.Name)
		if wanted == nil {
			continue
		}
		if s.opens(policy, pod) {
			return fmt.Sprintf("NetworkPolicy %q was edited to allow traffic; Toolcell restores it, so find what changes it", policy.Name)
		}
		if same(policy.Spec, wanted.Spec) {
			intact++
		}
		// The policy engine may not have heard yet of one that was restored a moment ago.
		created := policy.CreationTimestamp.Time
		inForce := !created.After(pod.CreationTimestamp.Time) || now.Sub(created) > usualSealTime
		for _, direction := range policy.Spec.PolicyTypes {
			closed[direction] = closed[direction] || (inForce && selects(policy, pod))
		}
	}
	if intact == len(s.Policies(pod)) || (closed[networkingv1.PolicyTypeIngress] && closed[networkingv1.PolicyTypeEgress]) {
		return ""
	}
	return fmt.Sprintf("NetworkPolicies %q and %q were deleted or edited; Toolcell restores them, so find what changes them", denyAllName, allowProxyName)
}

// opens says whether a policy allows the Pod more than its way to the proxy.
func (s Settings) opens(policy *networkingv1.NetworkPolicy, pod *corev1.Pod) bool {
	spec := policy.Spec
	ingress := len(spec.Ingress) > 0 && slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeIngress)
	egress := len(spec.Egress) > 0 && slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeEgress) &&
		!same(spec.Egress, s.allowProxy(pod.Namespace).Spec.Egress)
	_, unreadable := metav1.LabelSelectorAsSelector(&spec.PodSelector)
	return (ingress || egress) && (unreadable != nil || selects(policy, pod))
}

func selects(policy *networkingv1.NetworkPolicy, pod *corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
	return err == nil && selector.Matches(labels.Set(pod.Labels))
}
