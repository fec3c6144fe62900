package mcp

import (
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/fakeapi"
)

func TestAModelLosesAToolThatItMayNoLongerUse(t *testing.T) {
	withSessions := interpreter()
	withSessions.Spec.Sessions = &v1alpha1.Sessions{}
	f := start(t, printed("ran"), function("a", "", ""), withSessions)
	f.store.Access.SetUser(fakeapi.User{Name: "ann", AsksForUse: true, Uses: []string{"b"}})
	for name, arguments := range map[string]object{"a": {}, "t": anyScript} {
		answer, err := f.session.CallTool(t.Context(), &sdk.CallToolParams{Name: name, Arguments: arguments})
		if got := encode(answer); err != nil || !answer.IsError || !strings.Contains(got, "you may not use this tool") || strings.Contains(got, "ann ") {
			t.Errorf("a call of %s: got %s (%v)", name, got, err)
		}
	}

	f.setTools(function("a", "", ""), withSessions, function("b", "", ""))
	for listed := f.list(t); len(listed) != 1 || listed[0].Name != "b"; listed = f.list(t) {
		receive(t, f.notified)
	}
}

func TestADescriptionFollowsTheToolsRoutes(t *testing.T) {
	tool := function("a", "", "")
	tool.Namespace, tool.Spec.Description = "ns", "Reads tickets"
	f := start(t, printed(""), tool)
	if got := f.list(t)[0].Description; got != tool.Spec.Description {
		t.Fatalf("without routes, the description is %q", got)
	}
	tool.Status.Routes = []v1alpha1.RouteStatus{
		{Name: "tickets", URL: "https://api.example/v1/", Methods: []string{"GET", "POST"}, Authenticated: true},
		{Name: "mirror", URL: "https://mirror.example/", Methods: []string{"GET"}},
	}
	if _, err := f.store.UpdateStatus(&tool); err != nil {
		t.Fatal(err)
	}
	const want = `Reads tickets

It can send HTTP requests with these methods to these URLs, and to the paths below them:
- GET, POST https://api.example/v1/ (authenticated for you, so it needs no token)
- GET https://mirror.example/`
	for f.list(t)[0].Description != want {
		receive(t, f.notified)
	}
}
