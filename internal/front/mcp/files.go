package mcp

import (
	"bytes"
	"fmt"
	"net/url"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// file is an output file in an answer. The label names it, since an image has no name and clients drop a resource's.
type file struct {
	label string
	// content is nil for a file that is only named, and the label then says why.
	content sdk.Content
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
		return file{label: f.label + ", is too large for this answer"}
	}
	return f
}

func filesOf(execution string, outputs []v1alpha1.OutputFile, images *gallery) []file {
	files := make([]file, len(outputs))
	for i, output := range outputs {
		f := &files[i]
		f.label = fmt.Sprintf("File %q, %d bytes", output.Name, output.Size)
		switch {
		case !output.Kept():
			f.label += ", did not fit in the tool's output limit, and was not kept"
		case output.Size == 0:
		case !isImage(output.Base64):
			f.content = resource(execution, output)
		default:
			var err error
			if f.content, err = images.add(output.Base64); err != nil {
				f.label += ", is not shown: " + err.Error()
			}
		}
	}
	return files
}

func resource(execution string, output v1alpha1.OutputFile) sdk.Content {
	uri := url.URL{Scheme: "toolcell", Host: execution, Path: "/" + output.Name}
	contents := &sdk.ResourceContents{URI: uri.String(), MIMEType: output.MediaType}
	if utf8.Valid(output.Base64) && !bytes.ContainsRune(output.Base64, 0) {
		contents.Text = string(output.Base64)
	} else {
		contents.Blob = output.Base64
	}
	return &sdk.EmbeddedResource{Resource: contents}
}
