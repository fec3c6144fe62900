package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// selected names its policies p0, p1 and so on, and returns those that select a namespace labelled team=a.
func selected(t *testing.T, specs ...string) plan.Policies {
	all := make([]v1alpha1.ToolPolicy, len(specs))
	for i, spec := range specs {
		all[i].Name = fmt.Sprint("p", i)
		if err := yaml.UnmarshalStrict([]byte(spec), &all[i].Spec); err != nil {
			t.Fatal(err)
		}
	}
	return plan.Selecting(all, map[string]string{"team": "a"})
}

func TestEachRuleAdmitsAndRefuses(t *testing.T) {
	for _, c := range []struct{ policy, admitted, refused string }{
		{`images: [busybox, "python:3.*"]`, `sandbox: {image: "python:3.12"}`, `{}`},
		{`requireDigest: true`, `sandbox: {image: "python@sha256:` + strings.Repeat("a", 64) + `"}`, `{}`},
		{`runtimeClassNames: [gvisor]`, `sandbox: {runtimeClassName: gvisor}`, `{}`},
		{`seccompProfiles: [a]`, `pod: {seccompProfile: {localhostProfile: a}}`, `pod: {seccompProfile: {localhostProfile: b}}`},
		{`maxLimits: {cpu: 1}`, `sandbox: {limits: {cpu: 1000m}}`, `sandbox: {limits: {cpu: 1001m}}`},
		{`maxLimits: {memory: 1Gi}`, `sandbox: {limits: {memory: 1024Mi}}`, `sandbox: {limits: {memory: 1025Mi}}`},
		{`maxLimits: {scratch: 2Mi}`, `sandbox: {limits: {scratch: 2Mi}}`, `sandbox: {limits: {scratch: 3Mi}}`},
		{`maxLimits: {output: 1k}`, `sandbox: {limits: {output: 1k}}`, `sandbox: {limits: {output: 1Ki}}`},
		{`maxLimits: {processes: 8}`, `sandbox: {limits: {processes: 8}}`, `sandbox: {limits: {processes: 9}}`},
		{`maxTimeoutSeconds: 60`, `timeoutSeconds: 60`, `timeoutSeconds: 61`},
	} {
		t.Run(c.policy, func(t *testing.T) {
			field, _, _ := strings.Cut(c.policy, ":")
			for tool, want := range map[string]string{c.admitted: "", c.refused: `PolicyDenied: ToolPolicy "p1", spec.` + field} {
				_, got := plan.ForTool(registered(t, tool), selected(t, `{}`, c.policy))
				refusedWith(t, got, want)
				_, got = plan.For(execution(t, `{sandbox: null, toolRef: {name: py}}`), registered(t, tool), selected(t, `{}`, c.policy))
				refusedWith(t, got, want)
			}
		})
	}
}

func TestPoliciesCombine(t *testing.T) {
	const profile = `pod: {seccompProfile: {localhostProfile: a}}`
	for name, c := range map[string]struct {
		policies   []string
		tool, want string // Without a tool, the sandbox is inline.
	}{
		"one denial of inline is enough":     {[]string{`inline: Allowed`, `inline: Denied`}, "", `"p1", spec.inline`},
		"a Tool is not inline":               {[]string{`inline: Denied`}, `{}`, ""},
		"another team's policy is ignored":   {[]string{`{inline: Denied, namespaceSelector: {matchLabels: {team: b}}}`}, "", ""},
		"the team's own policy holds":        {[]string{`{inline: Denied, namespaceSelector: {matchLabels: {team: a}}}`}, "", "spec.inline"},
		"an empty selector selects all":      {[]string{`{inline: Denied, namespaceSelector: {}}`}, "", "spec.inline"},
		"an unreadable selector refuses":     {[]string{`namespaceSelector: {matchLabels: {"a b": c}}`}, "", "spec.namespaceSelector"},
		"an unreadable pattern refuses":      {[]string{`images: [python, "A B"]`}, "", "not a pattern"},
		"an unreadable ceiling refuses":      {[]string{`maxLimits: {cpu: lots}`}, "", "spec.maxLimits: cpu"},
		"a ceiling below a minimum refuses":  {[]string{`maxLimits: {memory: 1Mi}`}, "", "spec.maxLimits"},
		"image lists intersect":              {[]string{`images: [python]`, `images: [busybox]`}, "", `"p1", spec.images`},
		"a profile needs a grant":            {[]string{`{}`}, profile, "no ToolPolicy grants"},
		"grants of profiles intersect":       {[]string{`seccompProfiles: [a]`, `seccompProfiles: [b]`}, profile, `"p1", spec.seccompProfiles`},
		"the default profile needs no grant": {[]string{`seccompProfiles: [a]`}, `{}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			_, got := plan.For(execution(t, `{}`), nil, selected(t, c.policies...))
			if c.tool != "" {
				_, got = plan.ForTool(registered(t, c.tool), selected(t, c.policies...))
			}
			refusedWith(t, got, c.want)
		})
	}
}

func TestTheLowestCeilingLowersADefault(t *testing.T) {
	policies := selected(t,
		`{maxLimits: {cpu: 4, memory: 64Mi, scratch: 8Mi}, maxTimeoutSeconds: 5, maxConcurrent: 7, maxWarm: 2}`,
		`{maxLimits: {memory: 128Mi, output: 1Ki, processes: 3}, maxTimeoutSeconds: 9, maxConcurrent: 4, maxWarm: 1}`)
	want := wire.Limits{CPUMillis: 500, MemoryBytes: 64 << 20, ScratchBytes: 8 << 20, OutputBytes: 1024, Processes: 3}
	if p, refusal := plan.For(execution(t, `{}`), nil, policies); refusal != nil || p.Shape.Limits != want || p.TimeoutSeconds != 5 {
		t.Errorf("got %+v, %v", p, refusal)
	}
	_, refusal := plan.For(execution(t, `call: {timeoutSeconds: 6}`), nil, policies)
	refusedWith(t, refusal, `"p0", spec.maxTimeoutSeconds`)
	for wanted, want := range map[int32]string{1: "", 3: `"p1", spec.maxWarm`} {
		warm, refusal := policies.Warm(wanted)
		if refusedWith(t, refusal, want); warm != 1 {
			t.Errorf("%d of %d warm Pods are kept", warm, wanted)
		}
	}
	bounded, _ := policies.Concurrency(&plan.Plan{}, 99)
	if free, _ := selected(t, `{}`).Concurrency(&plan.Plan{}, 99); bounded != 4 || free != 99 {
		t.Errorf("%d and %d may run at once", bounded, free)
	}
}
