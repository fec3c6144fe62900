package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// reasonNoResult is for a call that left no finished execution to take a reason from.
const reasonNoResult v1alpha1.Reason = "NoResult"

func text(s string) sdk.Content { return &sdk.TextContent{Text: s} }

// refusal is a tool error in the shape of any other. A model never sees an error of the protocol.
func refusal(reason v1alpha1.Reason, err error) *sdk.CallToolResult {
	view := client.View{Reason: reason, Message: err.Error()}
	if errors.As(err, new(*url.Error)) {
		// Its own text holds the API server's address.
		view.Message = "the cluster could not be reached, and the call may or may not have run"
	}
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{text(view.String())}}
}

func (o offer) answer(result *client.Result, stderrTailBytes int) *sdk.CallToolResult {
	// An Interpreter's stderr comes from the model's own code. A Function's is its author's log, and is shown only to
	// explain a failure.
	if o.hasSecrets || (!o.interpreter && result.Succeeded()) {
		stderrTailBytes = 0
	}
	view := result.View(client.WithStderrTail(stderrTailBytes))
	answer := &sdk.CallToolResult{IsError: !result.Succeeded()}
	if answer.IsError || view.Output == "" {
		answer.Content = append(answer.Content, text(view.String()))
	} else {
		answer.Content = append(answer.Content, text(view.Output))
		if view.Message != "" || view.Stderr != "" {
			view.Output = ""
			answer.Content = append(answer.Content, text(view.String()))
		}
	}
	var value json.RawMessage
	if (!o.interpreter || o.output != nil) && result.Decode(&value) == nil && utf8.Valid(value) {
		if o.wrapOutput || value[0] != '{' {
			answer.StructuredContent = object{resultKey: value}
		} else {
			answer.StructuredContent = value
		}
	}
	for _, file := range result.Status.Files {
		answer.Content = append(answer.Content, fileContent(result.Name, file)...)
	}
	return answer
}

// fileContent names a file, since an image has no name and clients drop a resource's, and then gives its content.
func fileContent(execution string, file v1alpha1.OutputFile) []sdk.Content {
	label := fmt.Sprintf("File %q, %d bytes", file.Name, file.Size)
	if !file.Kept() {
		return []sdk.Content{text(label + ", did not fit in the tool's output limit. Write less, or a smaller file.")}
	}
	if file.Size == 0 {
		return []sdk.Content{text(label + ".")}
	}
	// By content, not by name: a model's API refuses a whole conversation for one image that is not what it claims.
	switch sniffed := http.DetectContentType(file.Base64); sniffed {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return []sdk.Content{text(label + ":"), &sdk.ImageContent{MIMEType: sniffed, Data: file.Base64}}
	}
	uri := url.URL{Scheme: "toolcell", Host: execution, Path: "/" + file.Name}
	resource := &sdk.ResourceContents{URI: uri.String(), MIMEType: file.MediaType}
	if utf8.Valid(file.Base64) && !bytes.ContainsRune(file.Base64, 0) {
		resource.Text = string(file.Base64)
	} else {
		resource.Blob = file.Base64
	}
	return []sdk.Content{text(label + ":"), &sdk.EmbeddedResource{Resource: resource}}
}
