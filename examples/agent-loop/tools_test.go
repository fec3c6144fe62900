package main

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/fakeapi"
)

// toolboxOf lists a Function from a fake API server, where each call prints its stdin.
func toolboxOf(t *testing.T, name, schema string, conditions ...metav1.Condition) *toolbox {
	t.Helper()
	var tool v1alpha1.Tool
	tool.Name, tool.Spec.InputSchema, tool.Status.Conditions = name, []byte(schema), conditions
	tool.Namespace = "ns"
	store := fakeapi.NewStore()
	if _, err := store.Create(&tool); err != nil {
		t.Fatal(err)
	}
	api := fakeapi.Serve(t, store, func(x *fakeapi.Exchange) {
		if e, created := x.Object.(*v1alpha1.ToolExecution); created {
			if e.Spec.ToolRef.Name != name {
				t.Errorf("a call of %v", e.Spec.ToolRef)
			}
			e.Status = v1alpha1.ToolExecutionStatus{Phase: v1alpha1.PhaseSucceeded, Stdout: ptr.Deref(e.Spec.Call.Stdin, "")}
		}
		x.Answer()
	})
	cell, err := client.New(&rest.Config{Host: api.URL}, "ns")
	if err != nil {
		t.Fatal(err)
	}
	box, err := listTools(t.Context(), cell)
	if err != nil {
		t.Fatal(err)
	}
	return box
}

func TestAModelCanCallWhatItIsOffered(t *testing.T) {
	const anyObject = `{"properties":{},"type":"object"}`
	invalid := []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: string(v1alpha1.ReasonToolInvalid)}}
	for _, c := range []struct {
		name, tool, schema, parameters, arguments, reply string
		conditions                                       []metav1.Condition
	}{
		{"a long name", strings.Repeat("a.b", 30), "", anyObject, "{}", `"output":"{}"`, nil},
		{"an object without properties, and no arguments", "t", `{"type":"object"}`, anyObject, "", `"output":"{}"`, nil},
		{"an array", "t", `{"type":"array"}`, `{"properties":{"input":{"items":{},"type":"array"}},"required":["input"],"type":"object"}`, `{"input":[1]}`, `"output":"[1]"`, nil},
		{"an invalid schema", "t", `{"type":"object","required":1}`, anyObject, "{}", `"output":"{}"`, invalid},
		{"a long answer", "t", "", anyObject, strings.Repeat("1", 100_000), "[34464 bytes left out]", nil},
		{"a call that is too large", "t", "", anyObject, strings.Repeat("1", 200_000), "192 KiB", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			box := toolboxOf(t, c.tool, c.schema, c.conditions...)
			function := box.offers[0]["function"].(object)
			name := function["name"].(string)
			if parameters, _ := json.Marshal(function["parameters"]); string(parameters) != c.parameters || !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(name) {
				t.Errorf("%s is offered with %s", name, parameters)
			}
			if reply, err := box.run(t.Context(), name, []byte(c.arguments)); err != nil || !strings.Contains(reply, c.reply) {
				t.Errorf("got %.200s and %v, want %s", reply, err, c.reply)
			}
		})
	}
}
