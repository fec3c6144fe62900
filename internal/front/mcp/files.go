package mcp

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/pkg/client"
)

const tooLargeForAnswer = ", is too large for this answer"

// file is an output file in an answer. The label names it, since an image has no name and clients drop a resource's.
type file struct {
	label string
	// content is nil for a file that is only named, and the label then says why.
	content sdk.Content
	// link stands in for content that the answer has no room for. It is nil if the execution will be gone before a read.
	link sdk.Content
}

func (f file) parts() []sdk.Content {
	if f.content == nil {
		return []sdk.Content{text(f.label + ".")}
	}
	return []sdk.Content{text(f.label + ":"), f.content}
}

// capped is the file in an answer that has no room for it. An image takes none, since a model counts it in pixels.
func (f file) capped() file {
	if _, isResource := f.content.(*sdk.EmbeddedResource); isResource {
		return f.linked()
	}
	return f
}

func (f file) linked() file { return file{label: f.label + tooLargeForAnswer, content: f.link} }

func filesOf(result *client.Result, images *gallery) []file {
	files := make([]file, len(result.Status.Files))
	for i, output := range result.Status.Files {
		f, uri := &files[i], part{execution: result.Name, file: output.Name}.String()
		f.label = fmt.Sprintf("File %q, %d bytes", output.Name, output.Size)
		if output.Available() && !result.ExpiresAtOnce() {
			f.link = &sdk.ResourceLink{URI: uri, Name: output.Name, MIMEType: output.MediaType, Size: &output.Size}
		}
		switch {
		case !output.Kept() && f.link != nil:
			*f = f.linked()
		case !output.Kept():
			f.label += ", did not fit in the tool's output limit, and was not kept"
		case output.Size == 0:
		case !isImage(output.Base64):
			f.content = &sdk.EmbeddedResource{Resource: contents(uri, output.MediaType, output.Base64)}
		default:
			var err error
			if f.content, err = images.add(output.Base64); err != nil {
				f.label += ", is not shown: " + err.Error()
			}
		}
	}
	return files
}

// wholeStdout is a link to stdout, or nil if there is none to read.
func wholeStdout(result *client.Result) *file {
	s := &result.Status
	size := int64(len(s.ExactStdout()))
	if wasCut(result) {
		if size = ptr.Deref(s.StdoutBytes, 0); s.StdoutURL == "" {
			return nil
		}
	}
	if size == 0 || result.ExpiresAtOnce() {
		return nil
	}
	link := &sdk.ResourceLink{URI: part{execution: result.Name}.String(), Name: "stdout", MIMEType: "text/plain", Size: &size}
	return &file{label: fmt.Sprintf("The whole output, %d bytes", size), content: link}
}

func isText(data []byte) bool { return utf8.Valid(data) && !bytes.ContainsRune(data, 0) }

func contents(uri, mediaType string, data []byte) *sdk.ResourceContents {
	// The SDK leaves out an empty text, and clients refuse contents that have neither.
	if len(data) > 0 && isText(data) {
		return &sdk.ResourceContents{URI: uri, MIMEType: mediaType, Text: string(data)}
	}
	return &sdk.ResourceContents{URI: uri, MIMEType: mediaType, Blob: append([]byte{}, data...)}
}

// spellOutLinks is for the versions of MCP that have resources and no links, whose clients would refuse the whole answer.
func spellOutLinks(answer *sdk.CallToolResult, session *sdk.ServerSession) {
	if params := session.InitializeParams(); params == nil || params.ProtocolVersion >= "2025-06-18" {
		return
	}
	for i, content := range answer.Content {
		if link, isLink := content.(*sdk.ResourceLink); isLink {
			answer.Content[i] = text(link.URI)
		}
	}
}
