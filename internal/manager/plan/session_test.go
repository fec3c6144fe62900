package plan_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
)

const withSessions = `{type: Interpreter, sessions: {maxLifetimeSeconds: 100}, env: [{name: A, value: tool}]}`

func session(t *testing.T, spec string) *v1alpha1.ToolSession {
	s := &v1alpha1.ToolSession{}
	if err := yaml.UnmarshalStrict([]byte(spec), &s.Spec); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestWhichSessionsAreOpened(t *testing.T) {
	for _, c := range []struct{ tool, session, policy, want string }{
		{withSessions, `{lifetimeSeconds: 100}`, `{maxSessions: 1}`, ""},
		{withSessions, `{}`, `{maxSessionSeconds: 5}`, ""},
		{`type: Interpreter`, `{}`, `{}`, "allows no sessions"},
		{withSessions, `{lifetimeSeconds: 101}`, `{}`, "InvalidInput: spec.lifetimeSeconds"},
		{withSessions, `{lifetimeSeconds: 6}`, `{maxSessionSeconds: 5}`, "spec.maxSessionSeconds"},
		{withSessions, `{}`, `{maxSessions: 0}`, "spec.maxSessions"},
		{withSessions, `{}`, `{images: [other]}`, "spec.images"},
		{withSessions, `{env: [{name: A, value: "\0"}]}`, `{}`, "spec.env[0].value"},
		{withSessions, `{env: [{name: A, value: ` + strings.Repeat("x", 64<<10) + `}]}`, `{}`, "64 KiB"},
	} {
		_, refusal := plan.ForSession(session(t, c.session), registered(t, c.tool), selected(t, c.policy))
		refusedWith(t, refusal, c.want)
	}
	_, refusal := plan.ForTool(registered(t, withSessions), selected(t, `{maxSessions: 0, maxSessionSeconds: 1}`))
	refusedWith(t, refusal, "")
}

// openPlan is a session's plan as its calls find it.
func openPlan(t *testing.T, spec string) *plan.Plan {
	p, refusal := plan.ForSession(session(t, spec), registered(t, withSessions), nil)
	if refusal != nil {
		t.Fatal(refusal)
	}
	stored, err := plan.FromTerms(p.Terms())
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

func TestWhichCallsASessionTakes(t *testing.T) {
	for _, c := range []struct{ call, policy, want string }{
		{`{command: [ls], args: [-l], workingDir: repo}`, `{}`, ""},
		{`{script: a}`, `{maxTimeoutSeconds: 5}`, ""},
		{`{timeoutSeconds: 6}`, `{maxTimeoutSeconds: 5}`, "spec.maxTimeoutSeconds"},
		{`{timeoutSeconds: 31}`, `{}`, "at most 30"},
		{`{script: a}`, `{maxLimits: {memory: 64Mi}}`, "PolicyDenied"},
		{`{command: [ls], script: a}`, `{}`, "set one of them"},
		{`{command: [""]}`, `{}`, "must begin with a program"},
		{`{command: [ls, "\0"]}`, `{}`, "spec.call.command[1]"},
		{`{command: [ls, ` + strings.Repeat("x", 100<<10) + `], stdin: ` + strings.Repeat("x", 100<<10) + `}`, `{}`, "192 KiB"},
		{`{workingDir: "a\0"}`, `{}`, "spec.call.workingDir"},
	} {
		e := execution(t, `call: `+c.call)
		p, refusal := openPlan(t, `{}`).ForCall(e, selected(t, c.policy))
		if refusal == nil {
			_, refusal = p.Job(&e.Spec.Call, nil)
		}
		refusedWith(t, refusal, c.want)
	}
	for _, call := range []string{`{command: [ls]}`, `{workingDir: a}`} {
		_, refusal := callTool(t, withSessions, call)
		refusedWith(t, refusal, "only a call in a session")
	}
}

func TestACallsJobHasTheSessionsVariablesUnderItsOwn(t *testing.T) {
	for keep, beside := range map[string]bool{"Everything": true, "Nothing": false} {
		e := execution(t, `call: {command: [ls], args: [-l], env: [{name: A, value: call}]}`)
		p, _ := openPlan(t, `{keep: `+keep+`, env: [{name: A, value: session}]}`).ForCall(e, selected(t, `{maxTimeoutSeconds: 5}`))
		job, _ := p.Job(&e.Spec.Call, nil)
		if !slices.Equal(job.Argv, []string{"ls", "-l"}) || !slices.Equal(job.Env, []string{"A=tool", "A=session", "A=call"}) ||
			job.Call.Beside != beside || job.Call.Name != e.Name || job.TimeoutMillis != 5000 {
			t.Errorf("got %+v, %+v", job, job.Call)
		}
	}
}

func TestALifetimeThatIsRaisedTooFarIsCut(t *testing.T) {
	if lifetime, cut := openPlan(t, `{}`).Lifetime(session(t, `{lifetimeSeconds: 500}`), nil); lifetime != 100*time.Second || cut == nil {
		t.Errorf("got %v, %v", lifetime, cut)
	}
}

func TestWhereScratchPathsMayBe(t *testing.T) {
	for paths, want := range map[string]string{
		`/home/user, /workspace, /var/tmp`: "",
		`home`:                             "plain absolute path",
		`/home/../etc`:                     "plain absolute path",
		`/`:                                "plain absolute path",
		`"/a:b"`:                           "colon",
		`/usr/local`:                       "system folder",
		`/tmp/x`:                           "the sandbox needs /tmp",
		`/home, /home/user`:                "scratchPaths[1]: /home/user overlaps /home",
		`/data`:                            "overlaps /data/in",
	} {
		_, refusal := plan.ForTool(registered(t, `{sandbox: {scratchPaths: [`+paths+`]}, pod: {data: [{mountPath: /data/in, configMap: {name: a}}]}}`), nil)
		refusedWith(t, refusal, want)
	}
	_, refusal := job(execution(t, `sandbox: {scratchPaths: [/home/user]}`))
	refusedWith(t, refusal, "only a Tool")
}
