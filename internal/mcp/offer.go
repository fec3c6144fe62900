package mcp

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/schema"
)

// MCP's arguments and structured content are objects. Any other value travels under one of these keys.
const inputKey, resultKey = "input", "result"

type object = map[string]any

// offer is a Tool as an MCP client sees it.
type offer struct {
	name, description       string
	input, output           object
	interpreter, hasSecrets bool
	wrapInput, wrapOutput   bool
}

func newOffer(tool *v1alpha1.Tool) offer {
	o := offer{name: tool.Name, description: tool.Spec.Description, interpreter: tool.Spec.Type == v1alpha1.ToolTypeInterpreter}
	o.hasSecrets = tool.Spec.HasSecrets()
	switch input := readSchema(tool.Spec.InputSchema); {
	case o.interpreter:
		o.input = interpreterSchema()
		if input != nil {
			o.describe("Its stdin must be JSON that fits", input)
		}
	case input == nil:
		o.input = object{"type": "object"}
	default:
		if input["type"] == nil && input["properties"] != nil {
			input["type"] = "object"
		}
		o.input, o.wrapInput = asObject(input, inputKey)
	}
	if output := readSchema(tool.Spec.OutputSchema); portable(output) {
		o.output, o.wrapOutput = asObject(output, resultKey)
	} else if output != nil {
		o.describe("Its answer fits", output)
	}
	return o
}

// relaxed moves the schemas into the description. The manager enforces them all the same.
func (o offer) relaxed() offer {
	o.describe("Its arguments must fit", o.input)
	if o.output != nil {
		o.describe("Its answer fits", o.output)
	}
	o.input, o.output = object{"type": "object"}, nil
	return o
}

func (o *offer) describe(lead string, s object) {
	text, _ := json.Marshal(s) // It was decoded from JSON.
	o.description = strings.TrimSpace(o.description + "\n\n" + lead + " this JSON Schema: " + string(text))
}

// readSchema returns nil for a schema that is missing, empty or invalid. A client refuses the whole list for one
// invalid schema, whereas a call of that Tool says what is wrong with it.
func readSchema(raw json.RawMessage) (s object) {
	decoder := json.NewDecoder(strings.NewReader(string(raw)))
	decoder.UseNumber()
	if decoder.Decode(&s) != nil || len(s) == 0 {
		return nil
	}
	if _, err := schema.Compile(raw); err != nil {
		return nil
	}
	return s
}

// asObject returns a schema of type object whose properties are objects too, as clients demand.
func asObject(s object, key string) (_ object, wrapped bool) {
	if s["type"] == "object" {
		properties, _ := s["properties"].(object)
		for name, property := range properties {
			switch property {
			case true:
				properties[name] = object{}
			case false:
				properties[name] = object{"not": object{}}
			}
		}
		return s, false
	}
	walk(s, func(sub object) bool {
		if sub["$id"] != nil {
			return false // References below it are relative to it, wherever it is.
		}
		if ref, _ := sub["$ref"].(string); ref == "#" || strings.HasPrefix(ref, "#/") {
			sub["$ref"] = "#/properties/" + key + ref[1:]
		}
		return true
	})
	wrapper := object{"type": "object", "properties": object{key: s}, "required": []string{key}}
	if dialect, ok := s["$schema"]; ok {
		wrapper["$schema"] = dialect
		delete(s, "$schema")
	}
	return wrapper, true
}

// unportable are keywords that validators read differently. A client compiles every output schema as it lists the
// tools and checks each answer, so one of these could cost it the list, or a good answer.
var unportable = []string{
	"$id", "id", "$anchor", "$async", "$dynamicRef", "$recursiveRef", "nullable", "format", "pattern", "patternProperties",
	"prefixItems", "minContains", "multipleOf",
}

func portable(s object) bool {
	ok := s != nil
	walk(s, func(sub object) bool {
		ref, _ := sub["$ref"].(string)
		values, isEnum := sub["enum"].([]any)
		dialect, _ := sub["$schema"].(string)
		ok = ok && (ref == "" || ref[0] == '#') && (!isEnum || len(values) > 0) && !strings.Contains(dialect, "draft-04") &&
			!slices.ContainsFunc(unportable, func(keyword string) bool { return sub[keyword] != nil })
		return ok
	})
	return ok
}

// walk visits a schema and, while visit says so, those within it. It passes over data, such as that of const.
func walk(value any, visit func(object) bool) {
	switch s := value.(type) {
	case []any:
		for _, sub := range s {
			walk(sub, visit)
		}
	case object:
		if !visit(s) {
			return
		}
		for keyword, sub := range s {
			switch keyword {
			case "const", "enum", "default", "examples":
			case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies":
				named, _ := sub.(object)
				walk(slices.Collect(maps.Values(named)), visit)
			default:
				walk(sub, visit)
			}
		}
	}
}
