package pod_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

func TestAPolicyOpensAPodThatItSelectsAndAllowsAnything(t *testing.T) {
	s, pod := sandboxpod.Settings{Namespace: "system"}, &corev1.Pod{}
	pod.Labels = map[string]string{sandboxpod.Label: sandboxpod.Proxied}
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
		if got := s.Opening(pod, policies); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}

func TestAPodIsExposedOnlyIfNeitherOwnPolicyClosesItOrOneOpensIt(t *testing.T) {
	const deleted, asWanted = "deleted", "{}"
	const restored = "metadata: {creationTimestamp: '2024-01-01T00:00:58Z'}"
	started := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	s := sandboxpod.Settings{Namespace: "system"}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{sandboxpod.Label: sandboxpod.Proxied}, CreationTimestamp: metav1.NewTime(started)}}
	for name, c := range map[string]struct{ denyAll, allowProxy, want string }{
		"both are as wanted":                     {asWanted, asWanted, ""},
		"deny-all is deleted":                    {deleted, asWanted, ""},
		"allow-proxy is deleted":                 {asWanted, deleted, ""},
		"both are deleted":                       {deleted, deleted, "deleted or edited"},
		"one is deleted as the other comes back": {restored, deleted, "deleted or edited"},
		"both have come back":                    {restored, restored, ""},
		"allow-proxy is an earlier version's":    {asWanted, "spec: {policyTypes: [Egress]}", ""},
		"that version's is all there is":         {deleted, "spec: {policyTypes: [Egress]}", "deleted or edited"},
		"the one that is left selects others":    {"spec: {podSelector: {matchLabels: {a: b}}}", deleted, "deleted or edited"},
		"deny-all lets traffic in":               {"spec: {ingress: [{}]}", asWanted, `"toolcell-deny-all" was edited`},
		"allow-proxy lets more out":              {asWanted, "spec: {egress: [{}, {}]}", `"toolcell-allow-proxy" was edited`},
	} {
		var policies []networkingv1.NetworkPolicy
		for i, own := range s.Policies(pod) {
			if change := []string{c.denyAll, c.allowProxy}[i]; change != deleted {
				overlay(t, own, change)
				policies = append(policies, *own)
			}
		}
		got := s.Exposure(pod, policies, started.Add(time.Minute))
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) || s.Opening(pod, policies) != "" {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
