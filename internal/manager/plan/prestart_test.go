package plan_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
)

func prestartedFunction() *v1alpha1.Tool {
	return &v1alpha1.Tool{Spec: v1alpha1.ToolSpec{
		Sandbox: v1alpha1.Sandbox{Image: "python", Command: []string{"python3"}, Network: &v1alpha1.Network{}},
		Script:  new("input()\r\n"), Env: []v1alpha1.ToolEnvVar{{Name: "A", Value: "b"}}, Prestart: true,
	}}
}

func TestAPrestartOrderIsTheJobWithoutItsCall(t *testing.T) {
	p, refusal := plan.ForTool(prestartedFunction(), nil)
	if refusal != nil {
		t.Fatal(refusal)
	}
	job, refusal := p.Job(&v1alpha1.Call{}, nil)
	if refusal != nil {
		t.Fatal(refusal)
	}
	job.Stdin, job.TimeoutMillis = nil, 0
	if diff := cmp.Diff(*job, p.PrestartOrder().Job); diff != "" {
		t.Error(diff)
	}
}

// The process limit is set as the process starts, and no Pod's spec shows it.
func TestAPolicyThatLowersTheProcessLimitRenewsPrestartedPods(t *testing.T) {
	lower := plan.Policies{{Spec: v1alpha1.ToolPolicySpec{MaxLimits: &v1alpha1.Limits{Processes: new(int32(8))}}}}
	before, _ := plan.ForTool(prestartedFunction(), nil)
	after, _ := plan.ForTool(prestartedFunction(), lower)
	if after.Shape.Limits.Processes != 8 || before.Shape.Revision == after.Shape.Revision {
		t.Errorf("got %+v, and then %+v", before.Shape, after.Shape)
	}
}
