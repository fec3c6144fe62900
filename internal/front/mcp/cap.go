package mcp

import (
	"encoding/base64"
	"fmt"
	"slices"
	"sort"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// DefaultMaxAnswerBytes leaves a model most of its context after a few full answers.
const DefaultMaxAnswerBytes = 64 << 10

// size counts the bytes that a model reads as text.
func (a answer) size() int {
	size := len(a.structured)
	for _, part := range a.toolResult().Content {
		switch part := part.(type) {
		case *sdk.TextContent:
			size += len(part.Text)
		case *sdk.EmbeddedResource:
			size += len(part.Resource.URI) + len(part.Resource.Text) + base64.StdEncoding.EncodedLen(len(part.Resource.Blob))
		case *sdk.ResourceLink:
			size += len(part.URI) + len(part.Name) + len(part.MIMEType)
		}
	}
	return size
}

// capped fits an answer into limit bytes. It starts from the least that an answer has, and gives the room to the
// names of files, to structured content that the Tool's schema promises, to stdout and the displays, to other structured content,
// and last to the files' content.
func (a answer) capped(result *client.Result, limit int, promisesStructured bool) answer {
	whole := a
	a.capNotice = fmt.Sprintf("An answer is capped at %d bytes, so part of this one is left out. Ask for less, or for one part at a time.", limit)
	a.structured = nil
	a = a.withTexts(result, 0)

	// The names may take half of the room, which only hundreds of characters in each would fill.
	a = largest(len(whole.files), limit/2, func(n int) answer { return a.withFirstFiles(result, whole.files[:n]) })

	if promisesStructured && whole.structured != nil {
		if a.structured = whole.structured; a.size() > limit {
			// A client rejects a success that lacks it, and a part of it would not fit the schema.
			a.structured, a.failed, a.view.Reason = nil, true, v1alpha1.ReasonOutputTooLarge
			a.view.Message = fmt.Sprintf("the tool ran, but its answer of %d bytes is too large to return; ask for less", len(whole.structured))
		}
	}
	longest := len(result.Status.ExactStdout())
	for _, display := range whole.view.Displays {
		longest = max(longest, len(display.Text))
	}
	a = largest(min(longest, limit), limit, func(n int) answer { return a.withTexts(result, n) })
	if !promisesStructured && a.size()+len(whole.structured) <= limit {
		a.structured = whole.structured
	}
	for i := range a.files {
		named := a.files[i]
		if a.files[i] = whole.files[i]; a.size() > limit {
			a.files[i] = named
		}
	}
	return a
}

// largest returns the answer with the highest n, up to most, that fits the limit, or else the one for 0.
func largest(most, limit int, with func(n int) answer) answer {
	// The whole of something is tried first, since it needs no words about what is missing.
	if a := with(most); a.size() <= limit {
		return a
	}
	return with(sort.Search(most, func(n int) bool { return with(n+1).size() > limit }))
}

// withTexts shows at most maxBytes of stdout, and of each display.
func (a answer) withTexts(result *client.Result, maxBytes int) answer {
	client.WithOutputLimit(maxBytes)(&a.view, result)
	if a.stdout = nil; wasCut(result) || len(result.Status.ExactStdout()) > maxBytes {
		a.stdout = wholeStdout(result)
	}
	return a
}

// withFirstFiles names these files without their content, and counts the result's others as not listed.
func (a answer) withFirstFiles(result *client.Result, files []file) answer {
	a.files = slices.Clone(files)
	for i, f := range files {
		a.files[i] = f.capped()
	}
	var listed client.Result
	listed.Status.Receipt, listed.Status.Files = result.Status.Receipt, result.Status.Files[:len(files)]
	listed.Status.Phase, listed.Status.Conditions = result.Status.Phase, result.Status.Conditions
	listed.Status.KernelRestarted, listed.Status.SessionEnded = result.Status.KernelRestarted, result.Status.SessionEnded
	listed.Status.Displays, listed.Status.DisplaysOmitted = result.Status.Displays, result.Status.DisplaysOmitted
	listed.Status.FilesOmitted = result.Status.FilesOmitted + int64(len(result.Status.Files)-len(files))
	listed.Status.UnlistedFiles, listed.Spec.TTLSecondsAfterFinished = result.Status.UnlistedFiles, result.Spec.TTLSecondsAfterFinished
	view := listed.View()
	a.view.Files, a.view.FilesNotKept, a.view.FilesOmitted, a.view.Advice = view.Files, view.FilesNotKept, view.FilesOmitted, view.Advice
	return a
}
