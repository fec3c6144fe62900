package plan_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
)

func TestDefaultsFitTheNamespaceAndChoicesStay(t *testing.T) {
	const defaults = "cpu 50m-500m, memory 256Mi-256Mi"
	for name, c := range map[string]struct{ tool, item, quota, want string }{
		"no bounds":                  {`{}`, ``, ``, defaults + "; setup cpu 1m-"},
		"bounds on claims":           {`{}`, `{type: PersistentVolumeClaim, max: {storage: 1}}`, ``, defaults},
		"a huge maximum":             {`{}`, `{type: Container, max: {cpu: 1e30, memory: 1e30}}`, ``, defaults},
		"a least CPU":                {`{}`, `{type: Container, min: {cpu: 100m}}`, ``, "cpu 100m-500m, memory 256Mi-256Mi; setup first"},
		"requests at the limits":     {`pod: {requests: {cpu: 500m}}`, ``, ``, "setup first"},
		"a most CPU":                 {`{}`, `{type: Container, max: {cpu: 200m}}`, ``, "cpu 20m-200m, memory 256Mi-256Mi; setup cpu 1m-200m"},
		"a least memory":             {`{}`, `{type: Container, min: {memory: 1Gi}}`, ``, "memory 1Gi-1Gi"},
		"a ratio":                    {`{}`, `{type: Container, maxLimitRequestRatio: {cpu: 2}}`, ``, "cpu 251m-500m"},
		"a ratio and a request":      {`pod: {requests: {cpu: 100m}}`, `{type: Container, maxLimitRequestRatio: {cpu: 2}}`, ``, "cpu 100m-200m"},
		"a bound on whole Pods":      {`{}`, `{type: Pod, max: {memory: 128Mi}}`, ``, "memory 128Mi-128Mi; setup first"},
		"a quota of one sandbox":     {`{}`, ``, `{limits.cpu: 500m}`, defaults + "; setup first"},
		"a roomy quota":              {`{}`, ``, `{limits.cpu: 100, memory: 100Gi}`, defaults + "; setup cpu"},
		"a quota that counts Pods":   {`{}`, ``, `{pods: 1}`, defaults + "; setup cpu"},
		"a limit that is too high":   {`sandbox: {limits: {cpu: 1}}`, `{type: Container, max: {cpu: 250m}}`, ``, `PodRejected: LimitRange "team" allows cpu of at most 250m, and limits.cpu is 1; lower`},
		"a limit that is too low":    {`sandbox: {limits: {memory: 64Mi}}`, `{type: Container, min: {memory: 1Gi}}`, ``, "limits.memory is 64Mi; raise"},
		"a request that is too low":  {`pod: {requests: {cpu: 10m}}`, `{type: Container, min: {cpu: 100m}}`, ``, "pod.requests.cpu is 10m; raise"},
		"a request that is too high": {`pod: {requests: {cpu: 400m}}`, `{type: Container, max: {cpu: 250m}}`, ``, "pod.requests.cpu is 400m; lower"},
		"no room for the runner":     {`{}`, `{type: Container, max: {memory: 8Mi}}`, ``, "a sandbox needs 32Mi; an administrator"},
		"a least above the policy's": {`{}`, `{type: Container, min: {cpu: 3}}`, ``, "PolicyDenied"},
	} {
		t.Run(name, func(t *testing.T) {
			tool := &v1alpha1.Tool{Spec: v1alpha1.ToolSpec{Sandbox: v1alpha1.Sandbox{Image: "python", Command: []string{"python3"}}}}
			var bounds plan.Bounds
			for text, into := range map[string]any{
				c.tool: &tool.Spec,
				"{limitRanges: [{metadata: {name: team}, spec: {limits: [" + c.item + "]}}], quotas: [{spec: {hard: " + c.quota + "}}]}": &bounds,
			} {
				if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
					t.Fatal(err)
				}
			}
			policies := plan.Policies{{Spec: v1alpha1.ToolPolicySpec{MaxLimits: &v1alpha1.Limits{CPU: "2"}}}}
			p, refusal := plan.ForTool(tool, policies)
			if refusal != nil {
				t.Fatal(refusal)
			}
			if got := describeFit(p, p.Fit(bounds, policies)); !strings.Contains(got, c.want) {
				t.Errorf("got %s", got)
			}
		})
	}
}

func describeFit(p *plan.Plan, refusal *plan.Failure) string {
	if refusal != nil {
		return string(refusal.Reason) + ": " + refusal.Message
	}
	r := p.Shape.Resources
	setup := fmt.Sprintf("cpu %v-%v", r.Setup.Requests.Cpu(), r.Setup.Limits.Cpu())
	if r.SetupFirst {
		setup = "first"
	}
	limits := p.Shape.SpelledLimits()
	return fmt.Sprintf("cpu %v-%s, memory %v-%s; setup %s", r.Tool.Requests.Cpu(), limits.CPU, r.Tool.Requests.Memory(), limits.Memory, setup)
}

func TestDefaultsFitEveryLimitRangeThatLeavesRoom(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		least := rapid.Int64Range(0, 4000).Draw(t, "min")
		most := rapid.Int64Range(max(least, 10), 8000).Draw(t, "max")
		ratio := rapid.Int64Range(1000, 20000).Draw(t, "ratio")
		cpu := func(millis int64) corev1.ResourceList {
			return corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(millis, resource.DecimalSI)}
		}
		item := corev1.LimitRangeItem{Type: corev1.LimitTypeContainer, Min: cpu(least), Max: cpu(most), MaxLimitRequestRatio: cpu(ratio)}
		p, _ := plan.ForTool(&v1alpha1.Tool{Spec: v1alpha1.ToolSpec{Sandbox: v1alpha1.Sandbox{Image: "a", Command: []string{"a"}}}}, nil)
		if refusal := p.Fit(plan.Bounds{LimitRanges: []corev1.LimitRange{{Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{item}}}}}, nil); refusal != nil {
			t.Fatal(refusal)
		}
		for _, r := range []corev1.ResourceRequirements{p.Shape.Resources.Tool, p.Shape.Resources.Setup} {
			request, limit := r.Requests.Cpu().MilliValue(), r.Limits.Cpu().MilliValue()
			if request < least || request > limit || limit > most || limit*1000 > request*ratio {
				t.Fatalf("got %v", r)
			}
		}
	})
}
