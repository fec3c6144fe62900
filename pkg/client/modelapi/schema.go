package modelapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
)

// A model's arguments and MCP's structured content are objects. Any other value travels under one of these keys.
const (
	InputKey  = "input"
	ResultKey = "result"
)

type object = map[string]any

// Schema is a Tool's input or output schema as it can be offered.
type Schema struct {
	// Object is a JSON Schema of type object. It is nil for output that has none to offer.
	Object map[string]any
	// Wrapped says that the Tool's own value is the one property, InputKey or ResultKey.
	Wrapped bool
	// Note is a paragraph for the Tool's description, with what Object could not carry.
	Note string
}

// Input adapts a Function's input schema. Without one, any object is accepted.
func Input(raw json.RawMessage) Schema {
	s := read(raw)
	if s == nil {
		return Schema{Object: anyObject()}
	}
	if s["type"] == nil && s["properties"] != nil {
		s["type"] = "object"
	}
	offered := asObject(s, InputKey)
	if slices.ContainsFunc(refusedAtTop, func(keyword string) bool { return offered.Object[keyword] != nil }) {
		offered = withoutRefused(offered.Object)
	}
	if offered.Object["properties"] == nil {
		offered.Object["properties"] = object{}
	}
	walk(offered.Object, func(sub object) bool {
		types, _ := sub["type"].([]any)
		if sub["items"] == nil && (sub["type"] == "array" || slices.Contains(types, any("array"))) {
			sub["items"] = object{} // It means the same as none, which model APIs refuse.
		}
		return true
	})
	return offered
}

// Unwrap returns the Tool's input from the arguments that a model gave for an Input schema.
func (s Schema) Unwrap(arguments json.RawMessage) (json.RawMessage, error) {
	if trimmed := string(bytes.TrimSpace(arguments)); trimmed == "" || trimmed == "null" {
		arguments = json.RawMessage("{}")
	}
	if !s.Wrapped {
		return arguments, nil
	}
	var wrapper map[string]json.RawMessage
	if json.Unmarshal(arguments, &wrapper) != nil || len(wrapper) != 1 || wrapper[InputKey] == nil {
		return nil, errors.New(`send exactly one argument, "` + InputKey + `"`)
	}
	return wrapper[InputKey], nil
}

// Output adapts a Tool's output schema.
func Output(raw json.RawMessage) Schema {
	s := read(raw)
	if s == nil {
		return Schema{}
	}
	if !portable(s) {
		return Schema{Note: Note("Its answer fits", s)}
	}
	return asObject(s, ResultKey)
}

// Note states a schema in a sentence that begins with lead. The schema must be JSON, raw or decoded.
func Note(lead string, schema any) string {
	text, _ := json.Marshal(schema)
	return lead + " this JSON Schema: " + string(text)
}

func anyObject() object { return object{"type": "object", "properties": object{}} }

// read returns nil for a schema that is missing, empty or no object.
func read(raw json.RawMessage) (s object) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if decoder.Decode(&s) != nil || len(s) == 0 {
		return nil
	}
	return s
}

// refusedAtTop are keywords that model APIs take within a property, but not for the arguments as a whole.
var refusedAtTop = []string{"oneOf", "anyOf", "allOf", "not", "enum", "const"}

// withoutRefused offers a looser schema, and states the exact one in the note.
func withoutRefused(s object) Schema {
	offered := Schema{Object: s, Note: Note("Its arguments must fit", s)}
	// This one would refuse the properties that only the removed keywords declare.
	removed := append([]string{"unevaluatedProperties"}, refusedAtTop...)
	for _, keyword := range removed {
		delete(s, keyword)
	}
	walk(s, func(sub object) bool {
		// A reference that passes through neither of these may have led into what was removed.
		if ref, ok := sub["$ref"].(string); ok && !strings.HasPrefix(ref, "#/$defs/") && !strings.HasPrefix(ref, "#/definitions/") {
			offered.Object = anyObject()
		}
		return true
	})
	return offered
}

// asObject returns a schema of type object whose properties are objects too, as clients demand.
func asObject(s object, key string) Schema {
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
		return Schema{Object: s}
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
	return Schema{Object: wrapper, Wrapped: true}
}

// unportable are keywords that validators read differently. A client compiles every output schema as it lists the
// tools and checks each answer, so one of these could cost it the list, or a good answer.
var unportable = []string{
	"$id", "id", "$anchor", "$async", "$dynamicRef", "$recursiveRef", "nullable", "format", "pattern", "patternProperties",
	"prefixItems", "minContains", "multipleOf",
}

func portable(s object) bool {
	ok := true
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
