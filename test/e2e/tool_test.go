package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

const anyObject = `{"type": "object"}`

// refusedWithoutPod watches, since a Pod that was made and deleted would be missing from a list.
func refusedWithoutPod(t *testing.T, ns *harness.Namespace, call *harness.Builder, reason v1alpha1.Reason) harness.Expectation {
	t.Helper()
	var owners []types.UID
	stop := harness.Watch(t, &corev1.PodList{}, func(event watch.Event) {
		if owner := metav1.GetControllerOf(event.Object.(*corev1.Pod)); owner != nil {
			owners = append(owners, owner.UID)
		}
	}, client.InNamespace(ns.Name))
	execution := ns.Run(t, call)
	stop()
	return neverRan(t, execution, reason).That(!slices.Contains(owners, execution.UID), "no Pod")
}

func toolNotReady(t *testing.T, ns *harness.Namespace, tool string, reason v1alpha1.Reason, says string) {
	t.Helper()
	if ready := ns.WaitTool(t, tool, reason); ready.Status != metav1.ConditionFalse || !strings.Contains(ready.Message, says) {
		t.Fatalf("Ready is %s with the message %q, want False with %q", ready.Status, ready.Message, says)
	}
}

func TestToolOfAnotherNamespaceIsNotFound(t *testing.T) {
	t.Parallel()
	tool := harness.NewNamespace(t).CreateTool(t, harness.ShellTool())
	refusedWithoutPod(t, harness.NewNamespace(t), harness.Call(tool), v1alpha1.ReasonToolNotFound).MessageHas(tool)
}

func TestInvalidToolSaysWhyUntilItIsFixed(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	for _, c := range []struct {
		name, says, field string
		tool              *harness.ToolBuilder
	}{
		{"a schema with an unknown type", "spec.inputSchema is not a JSON Schema", "inputSchema", harness.ShellTool().InputSchema(`{"type": "text"}`)},
		{"a $ref to another document", "only inside the schema", "outputSchema", harness.ShellTool().OutputSchema(`{"$ref": "other.json"}`)},
		{"data over the working directory", "spec.pod.data[0].mountPath", "pod", harness.ShellTool().Pod(v1alpha1.PodSettings{
			Data: []v1alpha1.DataVolume{{MountPath: "/work", ConfigMap: &v1alpha1.ConfigMapReference{Name: "data"}}},
		})},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			tool := ns.CreateTool(t, c.tool)
			toolNotReady(t, ns, tool, v1alpha1.ReasonToolInvalid, c.says)
			refusedWithoutPod(t, ns, harness.Call(tool).Input("{}"), v1alpha1.ReasonToolInvalid).MessageHas(c.says)
			ns.Kubectl(t, "patch", "tool", tool, "--type=merge", fmt.Sprintf(`--patch={"spec": {%q: null}}`, c.field))
			ns.WaitTool(t, tool, v1alpha1.ConditionReady)
		})
	}
}

func TestFunctionCallBringsOnlyInputAndTimeouts(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	tool := ns.CreateTool(t, harness.ShellTool().Function("cat").InputSchema(anyObject).Timeout(20))
	call := func() *harness.Builder { return harness.Call(tool).Stdin(`{"n": 1.0}`) }
	inheriting := call()
	inheriting.Spec.Call.FilesFrom = []v1alpha1.FileSource{{Execution: "absent"}}
	for _, c := range []struct {
		name, says string
		call       *harness.Builder
	}{
		{"a script is refused", "spec.call.script", call().Script("id")},
		{"arguments are refused", "spec.call.args", call().Args("-x")},
		{"variables are refused", "spec.call.env", call().Env("ENV", "x")},
		{"files are refused", "spec.call.files", call().File("a", "x")},
		{"files of another execution are refused", "spec.call.filesFrom", inheriting},
		{"output patterns are refused", "spec.call.outputs", call().Outputs("*")},
		{"a longer timeout is refused", "at most 20", call().Timeout(21)},
		{"text that is not JSON is refused", "not one JSON value", call().Stdin("hello")},
		{"a duplicate key is refused", "duplicate key at /a/n", call().Stdin(`{"a": {"n": 1, "n": 2}}`)},
	} {
		t.Run(c.name, func(t *testing.T) {
			refusedWithoutPod(t, ns, c.call, v1alpha1.ReasonInvalidInput).MessageHas(c.says)
		})
	}
	execution := ns.Run(t, call().Timeout(19))
	harness.Expect(t, execution).Completed().Stdout(`{"n": 1.0}`).That(execution.Status.Receipt.TimeoutSeconds == 19, "the call's timeout")
}

func TestAnswerIsWholeJSONOrAFailure(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	answer := func(t *testing.T, script string, limit v1alpha1.Size) *v1alpha1.ToolExecution {
		t.Parallel()
		tool := harness.ShellTool().Function(script).OutputSchema(anyObject).Limits(v1alpha1.Limits{Output: limit})
		return ns.Run(t, harness.Call(ns.CreateTool(t, tool)).Input("{}"))
	}
	// Each of the 90,000 numbers takes ten bytes, and shows where it belongs.
	const large = `printf '{"n":['; seq 100000000 100089999 | tr '\n' ,; printf '0]}'`

	t.Run("text is InvalidOutput, and is kept for the author", func(t *testing.T) {
		harness.Expect(t, answer(t, "echo hello", "")).Failed(v1alpha1.ReasonInvalidOutput).MessageHas("not one JSON value").Stdout("hello\n")
	})
	t.Run("JSON that breaks the schema is InvalidOutput", func(t *testing.T) {
		harness.Expect(t, answer(t, "echo []", "")).Failed(v1alpha1.ReasonInvalidOutput).MessageHas("must be of type object")
	})
	t.Run("900 KB arrive whole with a limit of 1Mi", func(t *testing.T) {
		var numbers strings.Builder
		for i := range 90_000 {
			fmt.Fprintf(&numbers, "%d,", 100_000_000+i)
		}
		execution := answer(t, large, "1Mi")
		harness.Expect(t, execution).Completed().That(execution.Status.Stdout == `{"n":[`+numbers.String()+"0]}", "every number, in order")
	})
	t.Run("none of them arrives with the default limit", func(t *testing.T) {
		harness.Expect(t, answer(t, large, "")).Failed(v1alpha1.ReasonOutputTooLarge).MessageHas("900009 bytes").MessageHas("256Ki").Stdout("")
	})
}

func TestRunOutlivesChangesToItsTool(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	hold := func(t *testing.T) (string, *harness.Held) {
		t.Parallel()
		tool := ns.CreateTool(t, harness.ShellTool().Function(harness.ShellHold+"cat").OutputSchema(anyObject).Timeout(300))
		return tool, ns.Hold(t, harness.Call(tool).Stdin(`{"first": true}`))
	}
	unchanged := func(t *testing.T, execution *v1alpha1.ToolExecution) {
		harness.Expect(t, execution).Completed().Stdout(`{"first": true}`).That(execution.Status.Receipt.ToolGeneration == 1, "the first generation")
	}
	t.Run("an edit applies only to later calls", func(t *testing.T) {
		tool, held := hold(t)
		// The held run breaks this schema and this limit.
		ns.Kubectl(t, "patch", "tool", tool, "--type=merge",
			`--patch={"spec": {"script": "echo 2", "outputSchema": {"type": "integer"}, "sandbox": {"limits": {"output": "4"}}}}`)
		ns.WaitTool(t, tool, v1alpha1.ConditionReady)
		harness.Expect(t, ns.Run(t, harness.Call(tool).Input("{}"))).Completed().Stdout("2\n")
		unchanged(t, held.Release(t))
	})
	t.Run("so does a deletion", func(t *testing.T) {
		tool, held := hold(t)
		ns.Kubectl(t, "delete", "tool", tool)
		neverRan(t, ns.Run(t, harness.Call(tool).Input("{}")), v1alpha1.ReasonToolNotFound)
		unchanged(t, held.Release(t))
	})
}
