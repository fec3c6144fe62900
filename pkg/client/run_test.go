package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/fakeapi"
)

var (
	executionResource = v1alpha1.GroupVersion.WithResource("toolexecutions").GroupResource()

	accepted   = on(fakeapi.VerbCreate, answer)
	answerLost = on(fakeapi.VerbCreate, carryOut, hangUp)
	// nameTaken follows a create that was carried out, so the store refuses it.
	nameTaken    = on(fakeapi.VerbCreate, answer)
	overQuota    = on(fakeapi.VerbCreate, refuse(apierrors.NewForbidden(executionResource, "x", errors.New("exceeded quota"))))
	unchanged    = on(fakeapi.VerbGet, answer)
	replaced     = on(fakeapi.VerbGet, remove, createNamesake, answer)
	unavailable  = on(fakeapi.VerbGet, refuse(apierrors.NewServiceUnavailable("restarting")))
	finishes     = on(fakeapi.VerbWatch, finish, answer)
	dropped      = on(fakeapi.VerbWatch)
	tooOld       = on(fakeapi.VerbWatch, func(x exchange) { x.FailWatch(apierrors.NewResourceExpired("too old")) })
	cancellation = on(fakeapi.VerbPatch, func(x exchange) {
		if string(x.Body) != `{"spec":{"cancel":true}}` {
			x.t.Errorf("the patch is %s", x.Body)
		}
	}, answer)
)

func TestRunAgainstAnUnreliableServer(t *testing.T) {
	repeatAsked := on(fakeapi.VerbCreate, carryOut, func(x exchange) {
		x.Header().Set("Retry-After", "0")
		x.WriteHeader(http.StatusGatewayTimeout)
	})
	noRole := refuse(apierrors.NewForbidden(executionResource, "", errors.New(`User "u" cannot create resource "toolexecutions"`)))
	for _, c := range []struct {
		name  string
		steps []step
		is    error
		says  string
	}{
		{name: "a create whose answer is lost runs once", steps: []step{answerLost, nameTaken, unchanged, finishes}},
		{name: "so it does if the search for it fails at first", steps: []step{answerLost, nameTaken, unavailable, nameTaken, unchanged, finishes}},
		{name: "so it does if client-go repeats it", steps: []step{repeatAsked, nameTaken, unchanged, finishes}},
		{name: "so it does if it used up the quota", steps: []step{answerLost, overQuota, unchanged, finishes}},
		{name: "a namesake is neither adopted nor cancelled", steps: []step{answerLost, nameTaken, replaced}, says: "already exists"},
		{name: "a dropped watch is taken up again", steps: []step{accepted, dropped, unavailable, dropped, unchanged, finishes}},
		{name: "an expired watch misses no result", steps: []step{accepted, tooOld, on(fakeapi.VerbGet, finish, answer)}},
		{name: "a deletion ends the wait", steps: []step{accepted, on(fakeapi.VerbWatch, remove, answer)}, is: client.ErrDeleted},
		{name: "so does one between watches", steps: []step{accepted, dropped, on(fakeapi.VerbGet, remove, answer)}, is: client.ErrDeleted},
		{name: "a successor's result is not returned", steps: []step{accepted, dropped, replaced}, is: client.ErrDeleted},
		{name: "an unknown resource means no CRDs", steps: []step{on(fakeapi.VerbCreate, func(x exchange) { http.NotFound(x, nil) })}, is: client.ErrNotInstalled},
		{name: "what the API server finds invalid is a bad call", steps: []step{on(fakeapi.VerbCreate, refuse(apierrors.NewInvalid(schema.GroupKind{}, "x", nil)))}, is: client.ErrInvalidCall},
		{name: "a missing role is named", steps: []step{on(fakeapi.VerbCreate, noRole)}, says: "toolcell-agent to it in namespace agents"},
	} {
		t.Run(c.name, func(t *testing.T) {
			result, err := scripted(t, c.steps...).Run(t.Context(), client.Call{Tool: "python"})
			if c.says != "" {
				if err == nil || !strings.Contains(err.Error(), c.says) {
					t.Fatalf("got %v, want %q", err, c.says)
				}
			} else if !errors.Is(err, c.is) || (err == nil && !result.Succeeded()) {
				t.Fatalf("got %v and %v, want the error %v", result, err, c.is)
			}
		})
	}
}

func TestRunCancelsWhatNoManagerTakesUp(t *testing.T) {
	c := scripted(t, accepted, dropped, unchanged, cancellation)
	c.ManagerTimeout = 0
	if _, err := c.Run(t.Context(), client.Call{Tool: "python"}); !errors.Is(err, client.ErrNoManager) {
		t.Fatalf("got %v", err)
	}
}

func TestRunCancelsWhenTheContextEnds(t *testing.T) {
	for _, during := range []string{"POST", "WATCH"} {
		t.Run("during the "+during, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			steps := []step{accepted, on(fakeapi.VerbWatch, func(exchange) { cancel() }), cancellation}
			if during == "POST" {
				steps = []step{on(fakeapi.VerbCreate, func(exchange) { cancel() }, answer), cancellation}
			}
			last, err := scripted(t, steps...).Run(ctx, client.Call{Tool: "python"})
			if !errors.Is(err, context.Canceled) || !strings.HasPrefix(last.Name, "python-") {
				t.Fatalf("got %v and %v", last, err)
			}
		})
	}
}

func TestInputArrivesExactlyAndIsDeletedAfterReading(t *testing.T) {
	const raw = `{"z": 1.0, "a": 18446744073709551617, "n": null}`
	for want, input := range map[string]any{raw: json.RawMessage(raw), `["<&>",9007199254740993]`: []any{"<&>", int64(1<<53 + 1)}} {
		c := scripted(t, accepted, finishes, on(fakeapi.VerbDelete, answer))
		result, err := c.Run(t.Context(), client.Call{Tool: "f", Input: input, DeleteAfterReading: true})
		if err != nil {
			t.Fatal(err)
		}
		if got := *result.Spec.Call.Stdin; got != want {
			t.Errorf("sent %s, want %s", got, want)
		}
	}
}

func TestAnEmptyScriptAndATTLOfZeroAreSentOnlyWhenAskedFor(t *testing.T) {
	for want, call := range map[string]client.Call{
		`[null,null]`: {Tool: "f"},
		`["",null]`:   {Tool: "f", SendEmptyScript: true},
		`[null,0]`:    {Tool: "f", ExpireAtOnce: true},
	} {
		result, err := scripted(t, accepted).Start(t.Context(), call)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := json.Marshal([]any{result.Spec.Call.Script, result.Spec.TTLSecondsAfterFinished}); string(got) != want {
			t.Errorf("sent the script and TTL %s, want %s", got, want)
		}
	}
}

func TestBadCallsAreNotSent(t *testing.T) {
	for says, call := range map[string]client.Call{
		"exactly one":  {},
		"not both":     {Tool: "f", Input: 1, Stdin: "1"},
		"ExpireAtOnce": {Tool: "f", TTL: -1, ExpireAtOnce: true},
		"UTF-8":        {Tool: "f", Stdin: "\xff"},
		"command":      {Sandbox: &v1alpha1.Sandbox{Command: []string{"echo", "\xff"}}},
		"192 KiB":      {Tool: "f", Stdin: strings.Repeat("x", v1alpha1.MaxCallBytes+1)},
	} {
		if _, err := scripted(t).Run(t.Context(), call); !errors.Is(err, client.ErrInvalidCall) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestWatchToolsOutlastsCredentialsThatAreRenewed(t *testing.T) {
	listed := on(fakeapi.VerbList, answer)
	expired := on(fakeapi.VerbList, refuse(apierrors.NewUnauthorized("expired")))
	c := scripted(t, listed, dropped, expired, listed, dropped, expired, expired)
	c.RetryTimeout = 0
	lists := 0
	if err := c.WatchTools(t.Context(), func([]v1alpha1.Tool) { lists++ }); !apierrors.IsUnauthorized(err) || lists != 2 {
		t.Fatalf("got %v after %d lists", err, lists)
	}
}

func TestControllerRuntimeIsNoDependency(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if deps := string(out); err != nil || !strings.Contains(deps, "k8s.io/client-go/rest") || strings.Contains(deps, "controller-runtime") {
		t.Fatalf("%v\n%s", err, deps)
	}
}
