package mcp

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/dialect"
	"github.com/toolcell/toolcell/pkg/client/modelapi"
)

type object = map[string]any

// offer is a Tool as an MCP client sees it.
type offer struct {
	// tool is the Tool's own name, and name the one that it is listed under.
	tool, name    string
	description   string
	input, output modelapi.Schema
	interpreter   bool
	// takesHandle says that the arguments may name a session.
	takesHandle bool
}

// newOffer takes the paragraph that says what stays between calls.
func newOffer(tool *v1alpha1.Tool, state string) offer {
	o := offer{
		tool: tool.Name, name: modelapi.Name(tool.Name), description: tool.Spec.Description,
		interpreter: tool.Spec.Type == v1alpha1.ToolTypeInterpreter,
		output:      modelapi.Output(ifValid(tool.Spec.OutputSchema)),
	}
	if input := ifValid(tool.Spec.InputSchema); o.interpreter {
		o.input.Object = interpreterSchema(tool.Spec.Kernel != nil)
		if input != nil {
			o.input.Note = modelapi.Note("Its stdin must be JSON that fits", input)
		}
	} else {
		o.input = modelapi.Input(input)
	}
	o.describe(modelapi.Routes(tool))
	o.describe(state)
	o.describe(o.input.Note)
	o.describe(o.output.Note)
	return o
}

// withHandles is the offer over HTTP. An Interpreter takes a handle even if it shows no such argument, so that a model
// whose Tool has lost its sessions is told what became of its state.
func (o offer) withHandles(shown bool) offer {
	if o.takesHandle = o.interpreter; o.takesHandle && shown {
		maps.Copy(o.input.Object["properties"].(object), handleProperties)
	}
	return o
}

// relaxed moves the schemas into the description. The manager enforces them all the same.
func (o offer) relaxed() offer {
	o.describe(modelapi.Note("Its arguments must fit", o.input.Object))
	if o.output.Object != nil {
		o.describe(modelapi.Note("Its answer fits", o.output.Object))
	}
	o.input.Object, o.output.Object = modelapi.Input(nil).Object, nil
	return o
}

func (o *offer) describe(paragraph string) {
	if paragraph != "" {
		o.description = strings.TrimSpace(o.description + "\n\n" + paragraph)
	}
}

// ifValid returns nil for a schema that is missing or invalid. A client refuses the whole list for one invalid
// schema, whereas a call of that Tool says what is wrong with it.
func ifValid(raw json.RawMessage) json.RawMessage {
	if !dialect.ValidSchema(raw) {
		return nil
	}
	return raw
}
