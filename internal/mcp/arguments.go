package mcp

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/toolcell/toolcell/pkg/client"
)

func interpreterSchema() object {
	text := func(description string) object { return object{"type": "string", "description": description} }
	return object{"type": "object", "additionalProperties": false, "properties": object{
		"script": text("The code to run."),
		"stdin":  text("Text for standard input."),
		"args":   object{"type": "array", "description": "Command-line arguments.", "items": object{"type": "string"}},
		"files": object{"type": "array", "description": "Files to put in the working directory.", "items": object{
			"type": "object", "additionalProperties": false, "required": []string{"name"}, "properties": object{
				"name":   text("A relative path, such as data.csv."),
				"text":   text("The content, as text. Set this or base64."),
				"base64": text("The content, as standard base64."),
			},
		}},
	}}
}

// call turns an MCP call's arguments into a call of the Tool.
func (o offer) call(arguments json.RawMessage) (client.Call, error) {
	if len(arguments) == 0 || string(arguments) == "null" {
		arguments = json.RawMessage("{}")
	}
	if o.interpreter {
		return interpreterCall(o.name, arguments)
	}
	if o.wrapInput {
		var wrapper map[string]json.RawMessage
		if json.Unmarshal(arguments, &wrapper) != nil || len(wrapper) != 1 || wrapper[inputKey] == nil {
			return client.Call{}, fmt.Errorf("send exactly one argument, %q", inputKey)
		}
		arguments = wrapper[inputKey]
	}
	return client.Call{Tool: o.name, Input: arguments}, nil
}

func interpreterCall(tool string, arguments json.RawMessage) (client.Call, error) {
	var given struct {
		Script string   `json:"script"`
		Stdin  string   `json:"stdin"`
		Args   []string `json:"args"`
		Files  []struct {
			Name   string  `json:"name"`
			Text   *string `json:"text"`
			Base64 *string `json:"base64"`
		} `json:"files"`
	}
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&given); err != nil {
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("unexpected %s at %q", mismatch.Value, mismatch.Field)
		}
		return client.Call{}, fmt.Errorf("%w; the arguments are script (string), stdin (string), args ([string]) and files ([{name, text or base64}])", err)
	}
	call := client.Call{Tool: tool, Script: given.Script, Stdin: given.Stdin, Args: given.Args, Files: map[string][]byte{}}
	for _, file := range given.Files {
		var err error
		switch _, repeated := call.Files[file.Name]; {
		case repeated:
			err = errors.New("the name is given twice")
		case (file.Text == nil) == (file.Base64 == nil):
			err = errors.New("set exactly one of text and base64")
		case file.Text != nil:
			call.Files[file.Name] = []byte(*file.Text)
		default:
			call.Files[file.Name], err = base64.StdEncoding.DecodeString(*file.Base64)
		}
		if err != nil {
			return client.Call{}, fmt.Errorf("file %q: %w", file.Name, err)
		}
	}
	return call, nil
}
