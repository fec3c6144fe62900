package isolation

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	toolcell "github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/harness"
)

const byUse = `the verb "use"`

var asksForUse = map[string]string{v1alpha1.ToolAccessLabel: v1alpha1.ToolAccessRBAC}

// team is a namespace with the Tools python and sql, which both run a shell. Its analyst is the sample's, who may use python.
type team struct {
	*harness.Namespace
	analyst, agent user
}

type user struct {
	*harness.Identity
	name string
}

func newTeam(t *testing.T, labels map[string]string) team {
	t.Helper()
	ns := harness.NewNamespace(t, labels)
	ns.Kubectl(t, "apply", "-f", "../../config/samples/caller.yaml", "-f", "../../config/samples/agent.yaml")
	for _, name := range []string{"python", "sql"} {
		tool := harness.ShellTool().Sessions()
		tool.Name = name
		ns.CreateTool(t, tool)
	}
	member := func(account string) user {
		id := ns.Identity(t, account)
		harness.Eventually(t, func() error {
			may := func(verb, resource, name string) bool {
				return id.May(t, authorizationv1.ResourceAttributes{Namespace: ns.Name, Verb: verb, Group: "toolcell.dev", Resource: resource, Name: name})
			}
			if !may("use", "tools", "python") || !may("create", "toolexecutions", "") {
				return fmt.Errorf("the roles of %s are not in force", account)
			}
			return nil
		})
		return user{id, "system:serviceaccount:" + ns.Name + ":" + account}
	}
	return team{ns, member("analyst"), member("agent")}
}

// meta claims a caller, unless that is empty.
func (m team) meta(caller string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: m.Name, GenerateName: "test-"}
	if caller != "" {
		metav1.SetMetaDataAnnotation(&meta, v1alpha1.CallerAnnotation, caller)
	}
	return meta
}

func (m team) call(tool, caller string) client.Object {
	return &v1alpha1.ToolExecution{ObjectMeta: m.meta(caller), Spec: v1alpha1.ToolExecutionSpec{ToolRef: &v1alpha1.ToolReference{Name: tool}}}
}

func (m team) session(tool, caller string) client.Object {
	return &v1alpha1.ToolSession{ObjectMeta: m.meta(caller), Spec: v1alpha1.ToolSessionSpec{ToolRef: v1alpha1.ToolReference{Name: tool}}}
}

func (m team) inline(caller string) client.Object {
	return &v1alpha1.ToolExecution{ObjectMeta: m.meta(caller), Spec: v1alpha1.ToolExecutionSpec{Sandbox: &shellTool(m.Namespace, "").Spec.Sandbox}}
}

func (m team) cell(t *testing.T, u user) *toolcell.Client {
	t.Helper()
	c, err := toolcell.New(u.Config, m.Name)
	admitted(t, err)
	return c
}

func (u user) tries(t *testing.T, object client.Object) error {
	return u.Client.Create(t.Context(), object, client.DryRunAll)
}

func TestNobodyCanClaimAnothersName(t *testing.T) {
	t.Parallel()
	m, ctx := newTeam(t, nil), t.Context()
	me, other := m.analyst, m.agent
	annotate := func(value string) client.Patch {
		return merge(`{"metadata":{"annotations":{"toolcell.dev/caller":` + value + `}}}`)
	}
	// The Tool is absent, so that these need no Pod.
	for _, build := range []func(tool, caller string) client.Object{m.call, m.session} {
		forbidden(t, me.tries(t, build("absent", other.name)), `write toolcell.dev/caller: "`+me.name+`"`)
		named, unnamed := build("absent", me.name), build("absent", "")
		admitted(t, me.Client.Create(ctx, named))
		admitted(t, me.Client.Create(ctx, unnamed))

		const fixed = "cannot be changed, added or removed"
		forbidden(t, other.Client.Patch(ctx, named, annotate(`"`+other.name+`"`)), fixed)
		forbidden(t, me.Client.Patch(ctx, named, annotate("null")), fixed)
		forbidden(t, me.Client.Patch(ctx, named, merge(`{"metadata":{"annotations":null}}`)), fixed)
		forbidden(t, me.Client.Patch(ctx, unnamed, annotate(`"`+me.name+`"`)), fixed)
		for _, object := range []client.Object{named, unnamed} {
			admitted(t, other.Client.Patch(ctx, object, merge(`{"metadata":{"annotations":{"note":"mine"}}}`)))
		}
	}
}

func TestANamespaceCanAskForTheVerbUse(t *testing.T) {
	t.Parallel()
	m, open := newTeam(t, asksForUse), newTeam(t, nil)
	me := m.analyst
	for _, build := range []func(tool, caller string) client.Object{m.call, m.session} {
		admitted(t, me.tries(t, build("python", me.name)))
		forbidden(t, me.tries(t, build("python", "")), `write toolcell.dev/caller: "`+me.name+`"`)
		forbidden(t, me.tries(t, build("sql", me.name)), byUse+" on tools/sql")
		admitted(t, m.agent.tries(t, build("sql", m.agent.name)))
	}
	forbidden(t, me.tries(t, m.inline(me.name)), byUse+" on all Tools")
	admitted(t, m.agent.tries(t, m.inline(m.agent.name)))
	admitted(t, open.analyst.tries(t, open.call("sql", "")))
	admitted(t, open.analyst.tries(t, open.inline("")))

	t.Run("a mistyped label closes the namespace, and says so", func(t *testing.T) {
		typo := newTeam(t, map[string]string{v1alpha1.ToolAccessLabel: "RBAC"})
		forbidden(t, typo.analyst.tries(t, typo.call("sql", typo.analyst.name)), "can only be rbac")
		forbidden(t, typo.agent.tries(t, typo.session("sql", typo.agent.name)), "can only be rbac")
	})

	t.Run("kubectl apply works twice and the garbage collector can finish a deletion", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "call.yaml")
		admitted(t, os.WriteFile(file, []byte(`{apiVersion: toolcell.dev/v1alpha1, kind: ToolExecution, spec: {toolRef: {name: absent}},
			metadata: {name: applied, annotations: {toolcell.dev/caller: "`+m.agent.name+`"}}}`), 0o600))
		for range 2 {
			m.Kubectl(t, "--kubeconfig", m.agent.Kubeconfig, "apply", "-f", file)
		}
		m.Kubectl(t, "--kubeconfig", m.agent.Kubeconfig, "delete", "-f", file, "--cascade=foreground", "--timeout=2m")
	})

	t.Run("tools lists what may be called", func(t *testing.T) {
		for who, c := range map[string]struct {
			*harness.Identity
			seesSQL bool
		}{
			"the analyst": {me.Identity, false}, "an agent": {m.agent.Identity, true}, "an author": {m.Account(t, "toolcell-author"), true},
			"a viewer": {m.Account(t, "toolcell-viewer"), true}, "the analyst of a namespace that does not ask": {open.analyst.Identity, true},
		} {
			if got := c.Plugin(t, "tools"); !strings.Contains(got, "\npython ") || strings.Contains(got, "\nsql ") != c.seesSQL {
				t.Errorf("%s is shown:\n%s", who, got)
			}
		}
		if got := me.Plugin(t, "__complete", "run", ""); !strings.Contains(got, "python") || strings.Contains(got, "sql") {
			t.Errorf("the analyst's shell completes:\n%s", got)
		}
	})

	t.Run("MCP offers what may be called", func(t *testing.T) {
		for u, want := range map[user]int{me: 1, m.agent: 2} {
			session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: u.PluginCommand(t, "mcp")}, nil)
			admitted(t, err)
			list, err := session.ListTools(t.Context(), nil)
			admitted(t, errors.Join(err, session.Close()))
			if len(list.Tools) != want || list.Tools[0].Name != "python" {
				t.Errorf("%s is offered %d Tools, want %d with python first", u.name, len(list.Tools), want)
			}
		}
	})

	t.Run("the plugin says why it is refused, also under impersonation", func(t *testing.T) {
		admin := &harness.Identity{Kubeconfig: os.Getenv("KUBECONFIG")}
		output, err := admin.PluginCommand(t, "run", "sql", "-c", "true", "--namespace", m.Name, "--as", me.name).CombinedOutput()
		if err == nil || !strings.Contains(string(output), me.name+` may not use Tool "sql"`) {
			t.Errorf("got %q (%v)", output, err)
		}
		// The Tool is absent, so the call is admitted and needs no Pod.
		_ = admin.PluginCommand(t, "run", "absent", "-c", "true", "--namespace", m.Name, "--as", m.agent.name).Run()
		if got := m.Kubectl(t, "get", "tex", "-o", "jsonpath={.items[*].status.caller}"); got != m.agent.name {
			t.Errorf("the callers are %q, want %s", got, m.agent.name)
		}
	})
}

func auditNames(t *testing.T, uid types.UID, reason v1alpha1.Reason, caller string) {
	t.Helper()
	harness.Eventually(t, func() error {
		lines := harness.AuditLines(t, uid)
		for _, line := range lines {
			if line["uid"] == string(uid) && line["reason"] == string(reason) && line["caller"] == caller {
				return nil
			}
		}
		return fmt.Errorf("no audit line has the reason %s and the caller %s: %v", reason, caller, lines)
	})
}

func TestASessionServesOnlyThoseWhoMayUseItsToolAndEachIsNamed(t *testing.T) {
	t.Parallel()
	m, ctx := newTeam(t, asksForUse), t.Context()
	me, owner := m.analyst, m.agent
	session, err := m.cell(t, owner).OpenSession(ctx, toolcell.SessionOptions{Tool: "sql"})
	admitted(t, err)
	var stored v1alpha1.ToolSession
	admitted(t, me.Client.Get(ctx, client.ObjectKey{Namespace: m.Name, Name: session.Name()}, &stored))
	ran, err := session.Run(ctx, toolcell.Call{Script: "echo 42"})
	admitted(t, err)
	harness.Expect(t, &ran.ToolExecution).Completed().Stdout("42\n").
		That(ran.Status.Receipt.Caller == owner.name && stored.Status.Receipt.Caller == owner.name, "its receipt and the session's to name %s", owner.name)
	auditNames(t, ran.UID, v1alpha1.ReasonCompleted, owner.name)

	borrowed, err := m.cell(t, me).Session(ctx, session.Name())
	admitted(t, err)
	if _, err := borrowed.Run(ctx, toolcell.Call{Script: "echo 42"}); !errors.Is(err, toolcell.ErrUseDenied) {
		t.Errorf("the analyst's call in a session of sql: got %v", err)
	}
	// Under the name of a Tool that it may use. The script is too large for the manager's cache to keep whole.
	disguised := m.call("python", me.name).(*v1alpha1.ToolExecution)
	disguised.Spec.SessionRef, disguised.Spec.Call.Script = &v1alpha1.SessionReference{Name: session.Name()}, new(strings.Repeat("echo 42\n", 1000))
	admitted(t, me.Client.Create(ctx, disguised))
	if err := me.Client.Patch(ctx, disguised, merge(`{"spec":{"toolRef":{"name":"sql"}}}`)); err == nil || !strings.Contains(err.Error(), "cannot change") {
		t.Errorf("a change of the call's Tool: got %v", err)
	}
	if err := me.Client.Patch(ctx, &stored, merge(`{"spec":{"toolRef":{"name":"python"}}}`)); err == nil || !strings.Contains(err.Error(), "cannot change") {
		t.Errorf("a change of the session's Tool: got %v", err)
	}
	harness.Expect(t, m.Wait(t, disguised.Name)).Failed(v1alpha1.ReasonInvalidInput).Condition(v1alpha1.ConditionStarted, metav1.ConditionFalse)
	auditNames(t, disguised.UID, v1alpha1.ReasonInvalidInput, me.name)
	for object, caller := range map[string]string{"tex/" + ran.Name: owner.name, "tex/" + disguised.Name: me.name, "tses/" + session.Name(): owner.name} {
		if table := m.Kubectl(t, "get", object, "-o", "wide"); !strings.Contains(table, " CALLER\n") || !strings.HasSuffix(table, " "+caller+"\n") {
			t.Errorf("the table does not name %s:\n%s", caller, table)
		}
	}

	deleted, err := session.Start(ctx, toolcell.Call{Script: "sleep 20"})
	admitted(t, err)
	m.WaitRunning(t, deleted.Name)
	admitted(t, me.Client.Delete(ctx, &deleted.ToolExecution))
	auditNames(t, deleted.UID, "Deleted", owner.name)

	longer := merge(`{"spec":{"lifetimeSeconds":3000}}`)
	forbidden(t, me.Client.Patch(ctx, &stored, longer), byUse)
	admitted(t, owner.Client.Patch(ctx, &stored, longer))
	admitted(t, me.Client.Patch(ctx, &stored, merge(`{"spec":{"close":true}}`)))
	auditNames(t, stored.UID, v1alpha1.ReasonClosed, owner.name)
}
