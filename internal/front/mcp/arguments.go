package mcp

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolcell/toolcell/internal/front/conversation"
	"github.com/toolcell/toolcell/pkg/client"
)

func interpreterSchema(hasKernel bool) object {
	script := "The code to run."
	if hasKernel {
		script = "The code to run, as a notebook cell. The value of its last expression and its figures are returned."
	}
	text := func(description string) object { return object{"type": "string", "description": description} }
	return object{"type": "object", "additionalProperties": false, "properties": object{
		"script": text(script),
		"stdin":  text("Text for standard input."),
		"args":   object{"type": "array", "description": "Command-line arguments.", "items": object{"type": "string"}},
		"files": object{"type": "array", "description": "Files to put in the working directory, in place of any of the same name.", "items": object{
			"type": "object", "additionalProperties": false, "required": []string{"name"}, "properties": object{
				"name":   text("A relative path, such as data.csv."),
				"text":   text("The content, as text. Set this or base64."),
				"base64": text("The content, as standard base64."),
			},
		}},
	}}
}

var handleProperties = object{
	conversation.HandleArgument: object{
		"type": "string", "description": "The handle from an earlier answer of this tool, to go on with its state. Leave it out only to start empty.",
	},
	conversation.EndArgument: object{
		"type": "boolean", "description": "Set it in your last call, to free the sandbox afterwards. That call needs no script.",
	},
}

// call turns an MCP call's arguments into a call of the Tool, and what they say of its session.
func (o offer) call(arguments json.RawMessage) (call client.Call, turn conversation.Turn, _ error) {
	input, err := o.input.Unwrap(arguments)
	if err != nil {
		return call, turn, err
	}
	if !o.interpreter {
		return client.Call{Tool: o.tool, Input: input}, turn, nil
	}
	form, fields := argumentsForm, map[string]field{}
	if o.takesHandle {
		form += handleForm
		fields[conversation.HandleArgument] = field{&turn.Handle, "a string"}
		fields[conversation.EndArgument] = field{&turn.End, "true or false"}
	}
	if call, err = interpreterCall(o.tool, input, form, fields); err != nil {
		return call, turn, err
	}
	// Files alone are something to run, for a Tool whose command is make or pytest.
	turn.NothingToRun = call.Script == "" && call.Stdin == "" && len(call.Args) == 0 && len(call.Files) == 0
	if turn.NothingToRun && (!turn.End || turn.Handle == "") {
		return call, turn, errors.New(`there is nothing to run; send the code as "script"`)
	}
	return call, turn, nil
}

const (
	argumentsForm = "an object; the arguments are script (string), stdin (string), args ([string]) and files ([{name, text or base64}])"
	handleForm    = ", and for a tool that keeps state " + conversation.HandleArgument + " (string) and " + conversation.EndArgument + " (boolean)"
	argsForm      = `a list of strings, such as ["-n", "3"]`
	fileForm      = `an object with name, and text or base64, such as {"name": "a.txt", "text": "hello"}`
)

// interpreterCall decodes the arguments that every Interpreter has, beside those that fields holds already.
func interpreterCall(tool string, arguments json.RawMessage, form string, fields map[string]field) (client.Call, error) {
	call := client.Call{Tool: tool, Files: map[string][]byte{}}
	var args, files []json.RawMessage
	maps.Copy(fields, map[string]field{
		"script": {&call.Script, "a string"},
		"stdin":  {&call.Stdin, "a string"},
		"args":   {&args, argsForm},
		"files":  {&files, "a list, with each file " + fileForm},
	})
	if err := decodeObject("the arguments", form, arguments, fields); err != nil {
		return client.Call{}, err
	}
	for i, raw := range args {
		var arg *string
		if err := decode(fmt.Sprintf("args[%d]", i), raw, field{&arg, "a string"}); err != nil {
			return client.Call{}, err
		}
		if arg != nil {
			call.Args = append(call.Args, *arg)
		}
	}
	for i, raw := range files {
		if err := addFile(call.Files, fmt.Sprintf("files[%d]", i), raw); err != nil {
			return client.Call{}, err
		}
	}
	return call, nil
}

func addFile(files map[string][]byte, place string, raw json.RawMessage) error {
	if isNull(raw) {
		return nil
	}
	var name string
	var text, encoded *string
	err := decodeObject(place, fileForm, raw, map[string]field{
		"name": {&name, "a string"}, "text": {&text, "a string"}, "base64": {&encoded, "a string"},
	})
	if err != nil {
		return err
	}
	switch _, repeated := files[name]; {
	case name == "":
		return fmt.Errorf("%s needs a name, such as data.csv", place)
	case repeated:
		err = errors.New("the name is given twice")
	case (text == nil) == (encoded == nil):
		err = errors.New("set exactly one of text and base64")
	case text != nil:
		files[name] = []byte(*text)
	default:
		if files[name], err = base64.StdEncoding.DecodeString(*encoded); err != nil {
			err = fmt.Errorf("%w; send standard base64 with padding, or use text", err)
		}
	}
	if err != nil {
		return fmt.Errorf("file %.255q: %w", name, err)
	}
	return nil
}

// field is where an argument is decoded to, and the form to ask for when it has another.
type field struct {
	into any
	form string
}

// decodeObject takes a property that is null for absent, even an unknown one. Names match in any case.
func decodeObject(place, form string, raw json.RawMessage, fields map[string]field) error {
	var given map[string]json.RawMessage
	if err := decode(place, raw, field{&given, form}); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if isNull(given[name]) {
			continue
		}
		known, ok := fields[strings.ToLower(name)]
		if !ok {
			return fmt.Errorf("%.80q is unknown in %s, which must be %s", name, place, form)
		}
		if err := decode(fmt.Sprintf("%q in %s", name, place), given[name], known); err != nil {
			return err
		}
	}
	return nil
}

func decode(place string, raw json.RawMessage, f field) error {
	err := json.Unmarshal(raw, f.into)
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	var text string
	if json.Unmarshal(raw, &text) == nil && json.Valid([]byte(text)) {
		return fmt.Errorf("got a string of JSON for %s; send the value itself, without quotes around it, as %s", place, f.form)
	}
	return fmt.Errorf("got a JSON %s for %s, which must be %s", mismatch.Value, place, f.form)
}

func isNull(raw json.RawMessage) bool { return string(raw) == "null" }
