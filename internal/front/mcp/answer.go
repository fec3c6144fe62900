package mcp

import (
	"encoding/json"
	"slices"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/conversation"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/pkg/client/modelapi"
)

func text(s string) sdk.Content { return &sdk.TextContent{Text: s} }

// answer is what a model gets for a call, in parts that the cap can shorten.
type answer struct {
	// notice is about the state that the call ran in. It comes first, and is never cut.
	notice     string
	view       client.View
	failed     bool
	structured json.RawMessage
	// displayImages holds, for each display of the view, its image if it has one.
	displayImages []displayImage
	files         []file
	// stdout is a link to all of it, if the answer has only a part.
	stdout *file
	// capNotice is set when the cap has left something out.
	capNotice string
}

func (o offer) answer(tool *v1alpha1.Tool, outcome conversation.Outcome, options Options) *sdk.CallToolResult {
	result := outcome.Result
	var images gallery
	a := answer{
		view: result.View(client.WithStderrOf(tool, options.StderrTailBytes)), failed: !result.Succeeded(),
		notice: outcome.Notice, structured: o.structuredContent(result),
		// The displays come first, as in the answer.
		displayImages: images.ofDisplays(result.Status.Displays), files: filesOf(result, &images),
	}
	if wasCut(result) {
		a.stdout = wholeStdout(result)
	}
	if options.MaxAnswerBytes > 0 && a.size() > options.MaxAnswerBytes {
		a = a.capped(result, options.MaxAnswerBytes, o.output.Object != nil)
	}
	return a.toolResult()
}

func wasCut(result *client.Result) bool { return ptr.Deref(result.Status.StdoutTruncated, false) }

func (o offer) structuredContent(result *client.Result) json.RawMessage {
	var value json.RawMessage
	// Decode would fetch a stdout that was cut, which may have a gigabyte.
	if (o.interpreter && o.output.Object == nil) || wasCut(result) || result.Decode(&value) != nil || !utf8.Valid(value) {
		return nil
	}
	if o.output.Wrapped || value[0] != '{' {
		return slices.Concat([]byte(`{"`+modelapi.ResultKey+`":`), value, []byte("}"))
	}
	return value
}

func (a answer) toolResult() *sdk.CallToolResult {
	result := &sdk.CallToolResult{IsError: a.failed}
	view := a.view
	if a.failed || (view.Output == "" && len(view.Displays) == 0) {
		result.Content = append(result.Content, text(view.String()))
		for _, image := range a.displayImages {
			result.Content = append(result.Content, image.parts()...)
		}
	} else {
		if view.Output != "" {
			result.Content = append(result.Content, text(view.Output))
		}
		for i, display := range view.Displays {
			if display.Text != "" {
				result.Content = append(result.Content, text(display.Text))
			}
			result.Content = append(result.Content, a.displayImages[i].parts()...)
		}
		if view.Message != "" || view.Stderr != "" || view.Advice != "" {
			view.Output, view.Displays = "", nil
			result.Content = append(result.Content, text(view.String()))
		}
	}
	if len(result.Content) == 0 {
		result.Content = append(result.Content, text(view.String())) // Its displays were all empty.
	}
	if a.notice != "" {
		result.Content = slices.Insert(result.Content, 0, text(a.notice))
	}
	if a.structured != nil {
		result.StructuredContent = a.structured
	}
	if a.stdout != nil {
		result.Content = append(result.Content, a.stdout.parts()...)
	}
	for _, f := range a.files {
		result.Content = append(result.Content, f.parts()...)
	}
	if a.capNotice != "" {
		result.Content = append(result.Content, text(a.capNotice))
	}
	return result
}
