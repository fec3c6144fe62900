package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

const scriptSchema = `{"type": "object", "required": ["script"], "properties": {"script": {"type": "string"}}}`

// toolbox is the namespace's Tools, under the names that the model knows.
type toolbox struct {
	cell   *client.Client
	byName map[string]v1alpha1.Tool
	offers []object
}

func listTools(ctx context.Context, cell *client.Client) (*toolbox, error) {
	tools, err := cell.Tools(ctx)
	if err != nil {
		return nil, err
	}
	if len(tools) == 0 {
		return nil, fmt.Errorf("namespace %s has no Tools; apply config/samples/python.yaml", cell.Namespace())
	}
	box := &toolbox{cell: cell, byName: map[string]v1alpha1.Tool{}}
	for _, tool := range tools {
		schema := tool.Spec.InputSchema
		if tool.Spec.Type == v1alpha1.ToolTypeInterpreter {
			schema = []byte(scriptSchema)
		} else if len(schema) == 0 {
			schema = []byte(`{"type": "object", "properties": {}}`)
		}
		// A function's name may have no dot, and a Tool's no underscore.
		name := strings.ReplaceAll(tool.Name, ".", "_")
		function := object{"name": name, "description": tool.Spec.Description, "parameters": schema}
		box.byName[name], box.offers = tool, append(box.offers, object{"type": "function", "function": function})
	}
	return box, nil
}

// run returns what to tell the model. Its own mistakes are replies, so that it can correct them.
func (box *toolbox) run(ctx context.Context, name string, arguments json.RawMessage) (string, error) {
	tool, known := box.byName[name]
	if !known {
		return "There is no such tool.", nil
	}
	call := client.Call{Tool: tool.Name, Input: arguments}
	if tool.Spec.Type == v1alpha1.ToolTypeInterpreter {
		var parsed struct{ Script string }
		if valid := json.Unmarshal(arguments, &parsed) == nil && parsed.Script != ""; !valid {
			return `The arguments must be a JSON object with the string "script".`, nil
		}
		call = client.Call{Tool: tool.Name, Script: parsed.Script}
	}
	result, err := box.cell.Run(ctx, call)
	if err != nil {
		return "", err
	}
	if tool.Spec.HasSecrets() {
		return result.View().String(), nil
	}
	return result.View(client.WithStderrTail(2000)).String(), nil
}
