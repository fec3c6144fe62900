package mcp

import (
	"bytes"
	"fmt"
	"net/http"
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

func filesOf(execution string, outputs []v1alpha1.OutputFile) []file {
	files, images := make([]file, len(outputs)), 0
	for i, output := range outputs {
		f := &files[i]
		f.label = fmt.Sprintf("File %q, %d bytes", output.Name, output.Size)
		// By content, not by name: a model's API refuses a whole conversation for one image that is not what it claims.
		sniffed := http.DetectContentType(output.Base64)
		switch _, isImage := imageFormats[sniffed]; {
		case !output.Kept():
			f.label += ", did not fit in the tool's output limit, and was not kept"
		case output.Size == 0:
		case !isImage:
			f.content = resource(execution, output)
		case images == maxImages:
			f.label += fmt.Sprintf(", is not shown: an answer has at most %d images", maxImages)
		default:
			if err := checkImage(sniffed, output.Base64); err != nil {
				f.label += ", is not shown: " + err.Error()
			} else {
				f.content = &sdk.ImageContent{MIMEType: sniffed, Data: output.Base64}
				images++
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
