package sandbox_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/toolcell/toolcell/internal/sandbox"
)

func TestAPolicyOpensAPodThatItSelectsAndAllowsAnything(t *testing.T) {
	s, pod := sandbox.Settings{Namespace: "system"}, &corev1.Pod{}
	pod.Labels = map[string]string{sandbox.Label: sandbox.Proxied}
	for spec, want := range map[string]string{
		`{policyTypes: [Egress], egress: [{}]}`:                                     "other",
		`{policyTypes: [Ingress], ingress: [{ports: [{port: 1}]}]}`:                 "other",
		`{policyTypes: [Ingress, Egress]}`:                                          "",
		`{policyTypes: [Egress], egress: [{}], podSelector: {matchLabels: {a: b}}}`: "",
	} {
		policies := []networkingv1.NetworkPolicy{{}}
		policies[0].Name = "other"
		overlay(t, &policies[0].Spec, spec)
		for _, own := range s.Policies(pod) {
			policies = append(policies, *own)
		}
		if got := s.Opening(pod, policies); got != want {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}
