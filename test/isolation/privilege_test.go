package isolation

import (
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// byRBAC is in the API server's words for a request that no role allows.
const byRBAC = "cannot "

func admitted(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("a rightful request failed: %v", err)
	}
}

// forbidden checks who refused. Admission follows authorisation, so a policy's words show that RBAC allowed the request.
func forbidden(t *testing.T, err error, words string) {
	t.Helper()
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a refusal with %q", err, words)
	}
}

func merge(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

func shellTool(ns *harness.Namespace, name string) *v1alpha1.Tool {
	return &v1alpha1.Tool{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: name},
		Spec: v1alpha1.ToolSpec{
			Type:    v1alpha1.ToolTypeInterpreter,
			Sandbox: v1alpha1.Sandbox{Image: harness.BusyboxImage, Command: []string{"sh"}},
		},
	}
}

func shellCall(ns *harness.Namespace, name, script string) *v1alpha1.ToolExecution {
	return &v1alpha1.ToolExecution{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: name},
		Spec:       v1alpha1.ToolExecutionSpec{ToolRef: &v1alpha1.ToolReference{Name: "shell"}, Call: v1alpha1.Call{Script: &script}},
	}
}

func TestAgentCanCallToolsAndNothingElse(t *testing.T) {
	t.Parallel()
	ns, ctx, admin := harness.NewNamespace(t), t.Context(), harness.Client(t)
	ns.Kubectl(t, "apply", "-f", "../../config/samples/agent.yaml")
	admitted(t, admin.Create(ctx, shellTool(ns, "shell")))
	agent := ns.Identity(t, "agent")
	harness.Eventually(t, func() error { return agent.Client.List(ctx, &v1alpha1.ToolList{}, client.InNamespace(ns.Name)) })

	admitted(t, agent.Client.Create(ctx, shellCall(ns, "answer", "echo 42")))
	ns.Kubectl(t, "--kubeconfig", agent.Kubeconfig, "wait", "tex/answer", "--for=condition=Finished", "--timeout=2m")
	if got := ns.Kubectl(t, "--kubeconfig", agent.Kubeconfig, "get", "tex/answer", "-o", "jsonpath={.status.stdout}"); got != "42\n" {
		t.Errorf("the agent read %q", got)
	}

	slow := shellCall(ns, "slow", "sleep 999")
	admitted(t, agent.Client.Create(ctx, slow))
	admitted(t, agent.Client.Patch(ctx, slow, merge(`{"spec":{"cancel":true}}`)))
	harness.Expect(t, ns.Wait(t, "slow")).Failed(v1alpha1.ReasonCancelled)
	admitted(t, agent.Client.Delete(ctx, slow))

	session := &v1alpha1.ToolSession{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "chat"}, Spec: v1alpha1.ToolSessionSpec{ToolRef: v1alpha1.ToolReference{Name: "shell"}},
	}
	admitted(t, agent.Client.Create(ctx, session))
	admitted(t, agent.Client.Patch(ctx, session, merge(`{"spec":{"close":true}}`)))

	other := harness.NewNamespace(t)
	for name, request := range map[string]func(client.Client) error{
		"it cannot create a Tool": func(c client.Client) error { return c.Create(ctx, shellTool(ns, "mine")) },
		"it cannot change a Tool": func(c client.Client) error {
			return c.Patch(ctx, shellTool(ns, "shell"), merge(`{"spec":{"description":"mine"}}`))
		},
		"it cannot delete a Tool": func(c client.Client) error { return c.Delete(ctx, shellTool(ns, "shell")) },
		"it cannot write a status": func(c client.Client) error {
			return c.Status().Patch(ctx, shellCall(ns, "answer", ""), merge(`{"status":{"stdout":"43"}}`))
		},
		"it cannot write a session's status, which holds its terms": func(c client.Client) error {
			return c.Status().Patch(ctx, session.DeepCopy(), merge(`{"status":{"terms":"{}"}}`))
		},
		"it cannot create a Pod": func(c client.Client) error {
			pod := harness.BarePod(harness.BusyboxImage, "true")
			pod.Namespace = ns.Name
			return c.Create(ctx, pod)
		},
		"it cannot create a ToolPolicy": func(c client.Client) error {
			return c.Create(ctx, &v1alpha1.ToolPolicy{ObjectMeta: metav1.ObjectMeta{Name: ns.Name}})
		},
		"it cannot read another namespace's results": func(c client.Client) error {
			return c.List(ctx, &v1alpha1.ToolExecutionList{}, client.InNamespace(other.Name))
		},
	} {
		t.Run(name, func(t *testing.T) {
			forbidden(t, request(client.NewDryRunClient(agent.Client)), byRBAC)
			admitted(t, request(client.NewDryRunClient(admin)))
		})
	}
}

func TestViewerOnlyReads(t *testing.T) {
	t.Parallel()
	ns, ctx := harness.NewNamespace(t), t.Context()
	viewer := ns.Account(t, "toolcell-viewer").Client
	admitted(t, viewer.List(ctx, &v1alpha1.ToolList{}, client.InNamespace(ns.Name)))
	admitted(t, viewer.List(ctx, &v1alpha1.ToolExecutionList{}, client.InNamespace(ns.Name)))
	admitted(t, viewer.List(ctx, &v1alpha1.ToolSessionList{}, client.InNamespace(ns.Name)))
	forbidden(t, viewer.Create(ctx, shellTool(ns, "shell")), byRBAC)
	forbidden(t, viewer.Create(ctx, shellCall(ns, "call", "true")), byRBAC)
	admitted(t, ns.Agent(t).Client.Create(ctx, shellCall(ns, "call", "true"), client.DryRunAll))
}

func TestWritingAToolTakesTheRightToCreatePods(t *testing.T) {
	t.Parallel()
	const policy = "toolcell-tool-authors"
	ns, ctx := harness.NewNamespace(t), t.Context()
	author, editor := ns.Account(t, "toolcell-author").Client, ns.Account(t, "toolcell-author", "edit").Client
	tool := shellTool(ns, "shell")
	tool.Spec.Type, tool.Spec.InputSchema = v1alpha1.ToolTypeFunction, []byte(`{"properties":{"a":{"maxLength":1}}}`)

	forbidden(t, author.Create(ctx, tool.DeepCopy()), policy)
	admitted(t, editor.Create(ctx, tool))
	for _, patch := range []string{
		`{"spec":{"sandbox":{"image":"other"}}}`,
		`{"spec":{"inputSchema":{"properties":{"a":{"maxLength":2}}}}}`,
	} {
		forbidden(t, author.Patch(ctx, tool, merge(patch)), policy)
		admitted(t, editor.Patch(ctx, tool, merge(patch)))
	}
	admitted(t, author.Patch(ctx, tool, merge(`{"metadata":{"labels":{"team":"a"}}}`)))
	admitted(t, author.Delete(ctx, tool))
}

func TestManagerHasNoRightToSecretsOrPorts(t *testing.T) {
	t.Parallel()
	manager := managerIdentity(t)
	for request, want := range map[[3]string]bool{
		{"create", "pods", "attach"}:             true,
		{"create", "pods", "exec"}:               true, // TestManagerCanTouchOnlySandboxPods shows how far.
		{"create", "pods", "portforward"}:        false,
		{"patch", "pods", "ephemeralcontainers"}: false,
		{"get", "secrets"}:                       false,
		{"list", "secrets"}:                      false,
		{"create", "serviceaccounts", "token"}:   false,
	} {
		if got := manager.May(t, authorizationv1.ResourceAttributes{Namespace: "default", Verb: request[0], Resource: request[1], Subresource: request[2]}); got != want {
			t.Errorf("%q: allowed is %v", request, got)
		}
	}
}
