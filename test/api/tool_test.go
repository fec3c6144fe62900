package api

import (
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

const secretEnv = "env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}]"

func TestInvalidToolIsRefused(t *testing.T) {
	for _, c := range []struct{ name, spec, field, says string }{
		{"an unknown type", "type: Daemon", "spec.type", "Unsupported value"},
		{"an Interpreter with a script", "type: Interpreter, script: x", "spec.script", "only a Function"},
		{"a script over 64 KiB", "script: " + strings.Repeat("x", 64<<10+1), "spec.script", "65536"},
		{"a Secret for an Interpreter", "type: Interpreter, inputSchema: {type: object}, " + secretEnv, "spec.env", "needs a Function with an inputSchema"},
		{"a Secret for a Function without an inputSchema", secretEnv, "spec.env", "needs a Function with an inputSchema"},
		{"a variable with two values", "inputSchema: {type: object}, env: [{name: A, value: b, valueFrom: {secretKeyRef: {name: s, key: k}}}]", "env[0]", "either value or valueFrom"},
		{"one variable twice", "env: [{name: A}, {name: A}]", "env[1]", "Duplicate"},
		{"a schema that is text", "inputSchema: object", "spec.inputSchema", "type object"},
		{"a Function with a kernel", "kernel: {}", "spec.kernel", "only an Interpreter"},
		{"a prestarted Interpreter", "type: Interpreter, prestart: true", "spec.prestart", "only a Function"},
		{"a kernel of another language", "type: Interpreter, kernel: {language: R}", "kernel.language", "Unsupported value"},
		{"a preload that is code", "type: Interpreter, kernel: {preload: [numpy as np]}", "preload[0]", "should match"},
		{"a negative pool", "warm: -1", "spec.warm", "greater than or equal to 0"},
		{"root as the user", "pod: {runAsUser: 0}", "pod.runAsUser", "greater than or equal to 1"},
		{"a request in Docker's spelling", "pod: {requests: {memory: 256m}}", "requests.memory", "did you mean 256Mi"},
		{"data without a source", "pod: {data: [{mountPath: /d}]}", "data[0]", "exactly one of"},
		{"data with two sources", "pod: {data: [{mountPath: /d, configMap: {name: a}, persistentVolumeClaim: {claimName: a}}]}", "data[0]", "exactly one of"},
		{"an unconfined seccomp profile", "pod: {seccompProfile: {type: Unconfined, localhostProfile: a}}", "seccompProfile.type", "Unsupported value"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := tryCreateKind(t, "Tool", sandbox+", "+c.spec)
			wantRefusal(t, err, c.field, c.says)
		})
	}
}

func TestToolWithASecretStaysAFunctionWithASchema(t *testing.T) {
	tool, err := tryCreateKind(t, "Tool", sandbox+", script: x, inputSchema: {type: object}, "+secretEnv)
	if err != nil {
		t.Fatal(err)
	}
	for _, edit := range []string{"type: Interpreter, script: null", "inputSchema: null"} {
		wantRefusal(t, patchSpec(t, tool, edit), "needs a Function with an inputSchema")
	}
	if err := patchSpec(t, tool, "type: Interpreter, script: null, env: [{name: A, value: b}]"); err != nil {
		t.Errorf("without the Secret: %v", err)
	}
}

func TestToolKeepsItsSchemaAndDefaultsToAFunction(t *testing.T) {
	const schema = `{"$defs":{"a":{"default":null,"type":["string","null"]}},"properties":{"kind":{"$ref":"#/$defs/a"}}}`
	object, err := tryCreateKind(t, "Tool", sandbox+", inputSchema: "+schema)
	if err != nil {
		t.Fatal(err)
	}
	var tool v1alpha1.Tool
	if err := server.Get(t.Context(), client.ObjectKeyFromObject(object), &tool); err != nil {
		t.Fatal(err)
	}
	if tool.Spec.Type != v1alpha1.ToolTypeFunction || string(tool.Spec.InputSchema) != schema {
		t.Errorf("stored a %q with the schema %s", tool.Spec.Type, tool.Spec.InputSchema)
	}
}
