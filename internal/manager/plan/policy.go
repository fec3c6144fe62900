package plan

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// Policies are the ToolPolicies that select one namespace, in order of name.
type Policies []v1alpha1.ToolPolicy

// Selecting returns the policies that select a namespace with these labels. One whose selector cannot be read
// selects every namespace, and there refuses everything.
func Selecting(all []v1alpha1.ToolPolicy, namespace labels.Set) Policies {
	policies := slices.DeleteFunc(slices.Clone(all), func(policy v1alpha1.ToolPolicy) bool {
		selector, err := metav1.LabelSelectorAsSelector(policy.Spec.NamespaceSelector)
		return policy.Spec.NamespaceSelector != nil && err == nil && !selector.Matches(namespace)
	})
	slices.SortFunc(policies, func(a, b v1alpha1.ToolPolicy) int { return strings.Compare(a.Name, b.Name) })
	return policies
}

// Concurrency is how many of the namespace's executions, or of its sessions for such a plan, may hold a Pod. rule names the
// policy and the field that decide it. If none does, most is unlimited.
func (ps Policies) Concurrency(p *Plan, unlimited int) (most int, rule string) {
	most = unlimited
	for _, policy := range ps {
		field, bound := "maxConcurrent", policy.Spec.MaxConcurrent
		if p.Session != nil {
			field, bound = "maxSessions", policy.Spec.MaxSessions
		}
		if bound != nil && int(*bound) < most {
			most, rule = int(*bound), fmt.Sprintf("ToolPolicy %q, spec.%s", policy.Name, field)
		}
	}
	return most, rule
}

// Warm is how many warm Pods a Tool that wants some may keep, and a refusal if that is fewer.
func (ps Policies) Warm(wanted int32) (int, *Failure) {
	allowed := ps.lowest(int(wanted), func(s *v1alpha1.ToolPolicySpec) *int32 { return s.MaxWarm })
	for _, policy := range ps {
		if most := policy.Spec.MaxWarm; most != nil && *most < wanted && int(*most) == allowed {
			return allowed, denied(policy.Name, "maxWarm", fmt.Sprintf("warm is %d, and only %d are kept; lower it", wanted, allowed))
		}
	}
	return allowed, nil
}

func (ps Policies) lowest(otherwise int, field func(*v1alpha1.ToolPolicySpec) *int32) int {
	for i := range ps {
		if value := field(&ps[i].Spec); value != nil {
			otherwise = min(otherwise, int(*value))
		}
	}
	return otherwise
}

func denied(policy, field, why string) *Failure {
	return Fail(v1alpha1.ReasonPolicyDenied, "ToolPolicy %q, spec.%s: %s", policy, field, why)
}

// rules are what each policy asks of a plan. A rule returns why the plan breaks it, or nothing.
var rules = []struct {
	field  string
	broken func(*v1alpha1.ToolPolicySpec, *Plan) string
}{
	{"namespaceSelector", func(s *v1alpha1.ToolPolicySpec, _ *Plan) string {
		_, err := metav1.LabelSelectorAsSelector(s.NamespaceSelector)
		return when(err != nil, "it cannot be read, so nothing runs until it is fixed: %v", err)
	}},
	{"inline", func(s *v1alpha1.ToolPolicySpec, p *Plan) string {
		return when(s.Inline == v1alpha1.InlineDenied && p.ToolGeneration == 0, "only registered Tools may run; use toolRef")
	}},
	{"maxSessions", func(s *v1alpha1.ToolPolicySpec, p *Plan) string {
		return when(p.Session != nil && s.MaxSessions != nil && *s.MaxSessions == 0, "no sessions are allowed; call the Tool without one")
	}},
	{"images", func(s *v1alpha1.ToolPolicySpec, p *Plan) string {
		matched := len(s.Images) == 0
		for _, pattern := range s.Images {
			matches, err := imageMatches(pattern, p.Shape.Image)
			if err != nil {
				return err.Error()
			}
			matched = matched || matches
		}
		return when(!matched, "image %s matches none of %q", p.Shape.Image, s.Images)
	}},
	{"requireDigest", func(s *v1alpha1.ToolPolicySpec, p *Plan) string {
		return when(s.RequireDigest && !pinnedByDigest(p.Shape.Image), "image %s must be pinned, as name@sha256:...", p.Shape.Image)
	}},
	{"runtimeClassNames", func(s *v1alpha1.ToolPolicySpec, p *Plan) string {
		return when(len(s.RuntimeClassNames) > 0 && !slices.Contains(s.RuntimeClassNames, p.Shape.RuntimeClassName),
			"set sandbox.runtimeClassName to one of %q", s.RuntimeClassNames)
	}},
	{"seccompProfiles", func(s *v1alpha1.ToolPolicySpec, p *Plan) string {
		profile := p.Shape.seccompProfile()
		return when(profile != "" && len(s.SeccompProfiles) > 0 && !slices.Contains(s.SeccompProfiles, profile),
			"profile %q is not among %q", profile, s.SeccompProfiles)
	}},
	{"egress", func(s *v1alpha1.ToolPolicySpec, p *Plan) string { return p.Network.beyond(s.Egress) }},
	{"maxLimits", func(s *v1alpha1.ToolPolicySpec, p *Plan) string { return exceeded(p.Shape, s.MaxLimits) }},
	{"files", func(s *v1alpha1.ToolPolicySpec, _ *Plan) string { return unreadableFileLimit(s.Files) }},
	{"maxTimeoutSeconds", func(s *v1alpha1.ToolPolicySpec, p *Plan) string {
		if most := s.MaxTimeoutSeconds; most != nil && p.TimeoutSeconds > *most {
			return fmt.Sprintf("timeoutSeconds is %d; lower it to %d", p.TimeoutSeconds, *most)
		}
		return ""
	}},
}

func when(broken bool, format string, args ...any) string {
	if !broken {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

// admit checks a plan against every rule of every policy, and then that what needs a grant has one.
func (ps Policies) admit(p *Plan) *Failure {
	for i := range ps {
		for _, rule := range rules {
			if why := rule.broken(&ps[i].Spec, p); why != "" {
				return denied(ps[i].Name, rule.field, why)
			}
		}
	}
	var profiles, egress bool
	for _, policy := range ps {
		profiles, egress = profiles || len(policy.Spec.SeccompProfiles) > 0, egress || grantsHosts(&policy.Spec)
	}
	if p.Network != nil && len(p.Network.Hosts) > 0 && !egress {
		return Fail(v1alpha1.ReasonPolicyDenied, "no ToolPolicy grants egress to this namespace; an administrator must name %s in a policy's spec.egress.hosts", p.Network.Hosts[0])
	}
	if profile := p.Shape.seccompProfile(); profile != "" && !profiles {
		return Fail(v1alpha1.ReasonPolicyDenied, "no ToolPolicy grants the seccomp profile %q; name it in a policy's spec.seccompProfiles", profile)
	}
	return nil
}
