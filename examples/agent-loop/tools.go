package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/pkg/client/modelapi"
)

const scriptSchema = `{"type": "object", "required": ["script"], "properties": {"script": {"type": "string"}}}`

// A result can hold 1 MiB, which is more than a model can read.
const maxOutputBytes, maxStderrBytes = 64 << 10, 2000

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
		name, schema := modelapi.Name(tool.Name), parameters(tool)
		notes := strings.TrimSpace(modelapi.Routes(&tool) + "\n\n" + schema.Note)
		description := strings.TrimSpace(tool.Spec.Description + "\n\n" + notes)
		function := object{"name": name, "description": description, "parameters": schema.Object}
		box.byName[name], box.offers = tool, append(box.offers, object{"type": "function", "function": function})
	}
	return box, nil
}

func parameters(tool v1alpha1.Tool) modelapi.Schema {
	if tool.Spec.Type == v1alpha1.ToolTypeInterpreter {
		return modelapi.Input([]byte(scriptSchema))
	}
	// An endpoint would refuse every request for one invalid schema, whereas a call of that Tool says what is wrong.
	if ready := meta.FindStatusCondition(tool.Status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Reason == string(v1alpha1.ReasonToolInvalid) {
		return modelapi.Input(nil)
	}
	return modelapi.Input(tool.Spec.InputSchema)
}

// run returns what to tell the model. Its own mistakes are replies, so that it can correct them.
func (box *toolbox) run(ctx context.Context, name string, arguments json.RawMessage) (string, error) {
	tool, known := box.byName[modelapi.Name(name)]
	if !known {
		return "There is no such tool.", nil
	}
	input, err := parameters(tool).Unwrap(arguments)
	if err != nil {
		return fmt.Sprintf("The arguments are not valid: %v.", err), nil
	}
	call := client.Call{Tool: tool.Name, Input: input}
	if tool.Spec.Type == v1alpha1.ToolTypeInterpreter {
		var parsed struct{ Script string }
		if valid := json.Unmarshal(arguments, &parsed) == nil && parsed.Script != ""; !valid {
			return `The arguments must be a JSON object with the string "script".`, nil
		}
		call = client.Call{Tool: tool.Name, Script: parsed.Script}
	}
	result, err := box.cell.Run(ctx, call)
	if errors.Is(err, client.ErrInvalidCall) || errors.Is(err, client.ErrUseDenied) {
		return err.Error(), nil
	} else if err != nil {
		return "", err
	}
	return result.View(client.WithOutputLimit(maxOutputBytes), client.WithStderrOf(&tool, maxStderrBytes)).String(), nil
}
