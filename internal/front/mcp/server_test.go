package mcp

import (
	"context"
	"encoding/json"
	"image/png"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/conversation"
	"github.com/toolcell/toolcell/test/fakeapi"
)

func function(name, input, output string) (tool v1alpha1.Tool) {
	tool.Name = name
	tool.Spec = v1alpha1.ToolSpec{InputSchema: []byte(input), OutputSchema: []byte(output)}
	return tool
}

func interpreter() v1alpha1.Tool {
	tool := function("t", "", "")
	tool.Spec.Type = v1alpha1.ToolTypeInterpreter
	return tool
}

var anyScript = object{"script": "s"}

func printed(stdout string, files ...v1alpha1.OutputFile) v1alpha1.ToolExecutionStatus {
	return v1alpha1.ToolExecutionStatus{Phase: v1alpha1.PhaseSucceeded, Reason: v1alpha1.ReasonCompleted, Stdout: stdout, Files: files}
}

func encode(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

func TestSchemas(t *testing.T) {
	const anyObject = `{"properties":{},"type":"object"}`
	for _, c := range []struct{ name, input, output, wantInput, wantOutput, described string }{
		{"an object's is carried", `{"required":["a"],"type":"object"}`, `{"properties":{"id":{}},"type":"object"}`, `{"properties":{},"required":["a"],"type":"object"}`, `{"properties":{"id":{}},"type":"object"}`, ""},
		{"a missing one takes any object", "", "", anyObject, "null", ""},
		{"an object gets properties", `{"type":"object"}`, "", anyObject, "null", ""},
		{"an array gets items", `{"properties":{"a":{"type":"array"}}}`, "", `{"properties":{"a":{"items":{},"type":"array"}},"type":"object"}`, "null", ""},
		{
			"a choice at the top is described", `{"properties":{"a":{}},"oneOf":[{"required":["a"]},{"required":["b"]}]}`, "",
			`{"properties":{"a":{}},"type":"object"}`, "null", `"oneOf":[{"required":["a"]}`,
		},
		{"no reference is left dangling", `{"properties":{"a":{"$ref":"#/allOf/0"}},"allOf":[{}]}`, "", anyObject, "null", "allOf"},
		{"an invalid one is left out", `{"type":"object","required":1}`, `{"$ref":"#/none"}`, anyObject, "null", ""},
		{"properties imply an object, and true is spelt out", `{"properties":{"a":true}}`, "", `{"properties":{"a":{}},"type":"object"}`, "null", ""},
		{
			"another type is wrapped, references and all", `{"type":"array","items":{"$ref":"#"}}`, `{"type":"string"}`,
			`{"properties":{"input":{"items":{"$ref":"#/properties/input"},"type":"array"}},"required":["input"],"type":"object"}`,
			`{"properties":{"result":{"type":"string"}},"required":["result"],"type":"object"}`, "",
		},
		{"one that the SDK refuses is described", `{"type":"object","x-mcp-header":"a"}`, "", anyObject, "null", "x-mcp-header"},
		{"one that validators disagree on is described", "", `{"prefixItems":[{}],"items":false}`, anyObject, "null", "prefixItems"},
	} {
		t.Run(c.name, func(t *testing.T) {
			tools := start(t, printed(""), function("a", c.input, c.output), interpreter()).list(t)
			if len(tools) != 2 || encode(tools[0].InputSchema) != c.wantInput || encode(tools[0].OutputSchema) != c.wantOutput ||
				!strings.Contains(tools[0].Description, c.described) {
				t.Errorf("got %s", encode(tools))
			}
		})
	}
}

func TestCalls(t *testing.T) {
	plain, wrapped := function("t", "", ""), function("t", `{"type":"number"}`, `{"type":["object","null"]}`)
	for _, c := range []struct {
		name, arguments string
		tool            v1alpha1.Tool
		status          v1alpha1.ToolExecutionStatus
		sent            string
		failed          bool
		has             []string
	}{
		{
			"a Function's arguments keep their order and spelling", `{"z":1.0,"a":12345678901234567890}`, plain, printed(`{"n":1}`),
			`{"stdin":"{\"z\":1.0,\"a\":12345678901234567890}"}`, false, []string{`"structuredContent":{"n":1}`, `"text":"{\"n\":1}"`},
		},
		{"wrapped values are unwrapped and wrapped", `{"input":1e2}`, wrapped, printed(`{}`), `{"stdin":"1e2"}`, false, []string{`"structuredContent":{"result":{}}`}},
		{"a missing wrapper is explained", `{"n":1}`, wrapped, printed(""), "", true, []string{"exactly one argument"}},
		{
			"an Interpreter's arguments become the call", `{"script":"s","stdin":"i","args":["a"],"files":[{"name":"f","text":"x"},{"name":"g","base64":"/w=="}]}`,
			interpreter(), printed(""), `{"args":["a"],"files":[{"base64":"eA==","name":"f"},{"base64":"/w==","name":"g"}],"script":"s","stdin":"i"}`, false, []string{"Completed"},
		},
		{"an unknown argument is explained", `{"code":"s"}`, interpreter(), printed(""), "", true, []string{"InvalidInput", "the arguments are script"}},
		{"a call that is too large is bad input", `{"script":"` + strings.Repeat("x", v1alpha1.MaxCallBytes+1) + `"}`, interpreter(), printed(""), "", true, []string{"InvalidInput", "192 KiB"}},
		{"null is absent", `{"script":"1","args":null,"stdin":null,"files":null,"timeout":null}`, interpreter(), printed(""), `{"script":"1"}`, false, nil},
		{
			"so it is further in", `{"args":[null,"a"],"files":[null,{"name":"f","text":"x","base64":null}]}`, interpreter(), printed(""),
			`{"args":["a"],"files":[{"base64":"eA==","name":"f"}]}`, false, nil,
		},
		{"a list in a string is explained", `{"script":"1","args":"[\"a\"]"}`, interpreter(), printed(""), "", true, []string{"a string of JSON", "without quotes", "a list of strings"}},
		{"so are arguments in a string", `"{\"script\":\"1\"}"`, interpreter(), printed(""), "", true, []string{"a string of JSON for the arguments"}},
		{"a wrong type is located", `{"args":["-n",3]}`, interpreter(), printed(""), "", true, []string{"number for args[1], which must be a string"}},
		{"a file needs a name", `{"files":[{"name":null,"text":""}]}`, interpreter(), printed(""), "", true, []string{"files[0] needs a name"}},
		{"no arguments are nothing to run", `{}`, interpreter(), printed(""), "", true, []string{"InvalidInput", "nothing to run"}},
		{"nor are empty ones", `{"script":"","args":[],"stdin":null}`, interpreter(), printed(""), "", true, []string{"nothing to run"}},
		{"args alone are run", `{"args":["-V"]}`, interpreter(), printed(""), `{"args":["-V"]}`, false, nil},
		{"stdin is run beside an empty script", `{"script":"","stdin":"1"}`, interpreter(), printed(""), `{"stdin":"1"}`, false, nil},
		{"a blank script is sent", `{"script":"\n"}`, interpreter(), printed(""), `{"script":"\n"}`, false, nil},
		{"a file needs content", `{"files":[{"name":"f"}]}`, interpreter(), printed(""), "", true, []string{"text and base64"}},
		{
			"files come back by their content", `{"script":"s"}`, interpreter(),
			printed("", kept("a", picture(png.Encode, 1, 1)), kept("b.png", "words"), kept("c", "\xff"), v1alpha1.OutputFile{Name: "d", Size: 9}),
			"", false, []string{`"mimeType":"image/png"`, `"text":"words"`, `"blob":"/w=="`, "did not fit"},
		},
		{
			"a failure has its reason and a scrubbed stderr", `{}`, plain,
			v1alpha1.ToolExecutionStatus{Phase: v1alpha1.PhaseFailed, Reason: v1alpha1.ReasonNonZeroExit, Stderr: "oops in /usr/lib/a.py"},
			"", true, []string{"NonZeroExit", `oops in \u003cpath`},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := start(t, c.status, c.tool)
			result, err := f.session.CallTool(t.Context(), &sdk.CallToolParams{Name: "t", Arguments: json.RawMessage(c.arguments)})
			if err != nil || result.IsError != c.failed {
				t.Fatalf("got %s, %v", encode(result), err)
			}
			for _, part := range c.has {
				if !strings.Contains(encode(result), part) {
					t.Errorf("%s lacks %s", encode(result), part)
				}
			}
			if c.sent != "" {
				var sorted object
				if err := json.Unmarshal([]byte(encode(receive(t, f.calls).Call)), &sorted); err != nil || encode(sorted) != c.sent {
					t.Errorf("sent %s, %v; want %s", encode(sorted), err, c.sent)
				}
			}
		})
	}
}

func TestAToolIsCalledByItsListedNameAndByItsOwn(t *testing.T) {
	for _, own := range []string{"py.3", strings.Repeat("a", 80)} {
		f := start(t, printed(""), function(own, "", ""))
		listed := f.list(t)
		if len(listed) != 1 || !regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`).MatchString(listed[0].Name) {
			t.Fatalf("%s is listed as %s", own, encode(listed))
		}
		for _, name := range []string{listed[0].Name, own} {
			if _, err := f.session.CallTool(t.Context(), &sdk.CallToolParams{Name: name}); err != nil {
				t.Fatal(err)
			}
			if called := receive(t, f.calls).ToolRef.Name; called != own {
				t.Errorf("a call of %s went to %s", name, called)
			}
		}
		f.setTools()
		if receive(t, f.notified); len(f.list(t)) != 0 {
			t.Errorf("%s is still listed after its deletion", own)
		}
	}
}

func TestCallsHaveTheServersTTL(t *testing.T) {
	f := start(t, printed(""), interpreter())
	if _, err := f.session.CallTool(t.Context(), &sdk.CallToolParams{Name: "t", Arguments: anyScript}); err != nil {
		t.Fatal(err)
	}
	if ttl := encode(receive(t, f.calls).TTLSecondsAfterFinished); ttl != "0" {
		t.Errorf("got a TTL of %s", ttl)
	}
}

func TestWhoseStderrReachesTheModel(t *testing.T) {
	plain, trusted := function("t", "", ""), function("t", "", "")
	trusted.Spec.Env = []v1alpha1.ToolEnvVar{{Name: "PASSWORD", ValueFrom: &v1alpha1.EnvSource{}}}
	failed := v1alpha1.ToolExecutionStatus{Phase: v1alpha1.PhaseFailed, Reason: v1alpha1.ReasonNonZeroExit}
	ranAs := func(receipt v1alpha1.Receipt) v1alpha1.ToolExecutionStatus {
		status := failed
		status.Receipt = &receipt
		return status
	}
	for name, c := range map[string]struct {
		tool   v1alpha1.Tool
		status v1alpha1.ToolExecutionStatus
		shown  bool
	}{
		"an Interpreter's does":             {interpreter(), printed("42"), true},
		"a Function's does after a failure": {plain, failed, true},
		"but not after a silent success":    {plain, printed(""), false},
		"and never if it holds a Secret":    {trusted, failed, false},

		"nor if it was given one after it was listed":       {plain, ranAs(v1alpha1.Receipt{HadSecret: new(true)}), false},
		"it does if it lost its Secret after it was listed": {trusted, ranAs(v1alpha1.Receipt{HadSecret: new(false)}), true},
		"not if an older manager ran another version of it": {plain, ranAs(v1alpha1.Receipt{ToolGeneration: 2}), false},
	} {
		t.Run(name, func(t *testing.T) {
			c.status.Stderr = "a line of the log"
			result, err := start(t, c.status, c.tool).session.CallTool(t.Context(), &sdk.CallToolParams{Name: "t", Arguments: anyScript})
			if err != nil || strings.Contains(encode(result), c.status.Stderr) != c.shown {
				t.Errorf("got %s, %v", encode(result), err)
			}
		})
	}
}

func TestAnOlderReceiptIsReadAgainstTheToolAsLastSeen(t *testing.T) {
	tool := interpreter()
	status := printed("")
	status.Stderr, status.Receipt = "a line of the log", &v1alpha1.Receipt{ToolGeneration: 2}
	f := start(t, status, tool)
	// The edit notifies nobody, so a second Tool shows when the server has seen it.
	tool.Generation, tool.Spec.Warm = 2, 1
	f.setTools(tool, function("u", "", ""))
	receive(t, f.notified)
	result, err := f.session.CallTool(t.Context(), &sdk.CallToolParams{Name: "t", Arguments: anyScript})
	if err != nil || !strings.Contains(encode(result), status.Stderr) {
		t.Errorf("got %s, %v", encode(result), err)
	}
}

func TestListFollowsTheCluster(t *testing.T) {
	f := start(t, printed(""))
	for _, tools := range [][]v1alpha1.Tool{{interpreter()}, nil} {
		f.setTools(tools...)
		receive(t, f.notified)
		if got := f.list(t); len(got) != len(tools) {
			t.Fatalf("got %s, want %d tools", encode(got), len(tools))
		}
	}
}

func TestOnlyAVisibleChangeNotifies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, tool := &server{conversation: conversation.New(nil, conversation.Options{}), mcp: sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)}, interpreter()
		s.update(t.Context(), []v1alpha1.Tool{tool})
		near, far := sdk.NewInMemoryTransports()
		if _, err := s.mcp.Connect(t.Context(), far, nil); err != nil {
			t.Fatal(err)
		}
		notified := make(chan struct{}, 4)
		session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
			ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { notified <- struct{}{} },
		}).Connect(t.Context(), near, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = session.Close() }()
		for want, edit := range []func(){func() { tool.Spec.Warm = 2 }, func() { tool.Spec.Description = "new" }} {
			edit()
			s.update(t.Context(), []v1alpha1.Tool{tool})
			<-time.After(time.Minute) // On the bubble's clock.
			if len(notified) != want {
				t.Errorf("got %d notifications, want %d", len(notified), want)
			}
		}
	})
}

func TestCancellation(t *testing.T) {
	running := func(ctx context.Context, t *testing.T) *cluster {
		f := start(t, v1alpha1.ToolExecutionStatus{Phase: v1alpha1.PhaseRunning}, interpreter())
		go func() { _, _ = f.session.CallTool(ctx, &sdk.CallToolParams{Name: "t", Arguments: anyScript}) }()
		receive(t, f.watching)
		return f
	}
	t.Run("a cancelled request cancels its execution", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		f := running(ctx, t)
		cancel()
		receive(t, f.cancelled)
	})
	for name, end := range map[string]func(*cluster){
		"a closed connection cancels before the server returns": func(f *cluster) { _ = f.wire.Close() },
		"an ended context cancels before the server returns":    func(f *cluster) { f.stop() },
	} {
		t.Run(name, func(t *testing.T) {
			f := running(t.Context(), t)
			end(f)
			if err := receive(t, f.served); err != nil || len(f.cancelled) != 1 {
				t.Errorf("returned %v after %d cancellations", err, len(f.cancelled))
			}
		})
	}
}

func TestStartupErrorsNameTheRemedy(t *testing.T) {
	for remedy, code := range map[string]int32{"install Toolcell": 404, "toolcell-agent": 403, "renew": 401, "--context": 0} {
		api := fakeapi.Serve(t, fakeapi.NewStore(), func(x *fakeapi.Exchange) {
			x.Refuse(&apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Message: "it cannot list resource tools"}})
		})
		c := clientOf(t, api)
		if code == 0 {
			api.Close()
		}
		if err := serve(t.Context(), c, Options{}, http.NoBody, io.Discard); err == nil || !strings.Contains(err.Error(), remedy) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line with %q", err, remedy)
		}
	}
}

func FuzzOffer(f *testing.F) {
	f.Add(`{"type":"array","items":{"$ref":"#"}}`, `{"input":[]}`)
	f.Add(`{"properties":{"a":false,"b":{}}}`, `{"files":[{"name":"a","base64":"!"}]}`)
	f.Fuzz(func(t *testing.T, schema, arguments string) {
		for _, tool := range []v1alpha1.Tool{function("t", schema, schema), interpreter()} {
			o := newOffer(&tool, "")
			if o.input.Object["type"] != "object" || (o.output.Object != nil && o.output.Object["type"] != "object") {
				t.Errorf("MCP cannot carry %+v", o)
			}
			if call, _, err := o.withHandles(true).call([]byte(arguments)); err == nil && call.Tool != "t" {
				t.Errorf("the call went to %q", call.Tool)
			}
		}
	})
}
