package mcp

import (
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/conversation"
	"github.com/toolcell/toolcell/pkg/client"
)

func shown(mediaType, content string) v1alpha1.Display {
	return v1alpha1.Display{Text: "<Figure>", MediaType: mediaType, Size: int64(len(content)), Base64: []byte(content)}
}

func answerForCell(status v1alpha1.ToolExecutionStatus, maxBytes int) *sdk.CallToolResult {
	tool := &v1alpha1.Tool{Spec: v1alpha1.ToolSpec{Type: v1alpha1.ToolTypeInterpreter, Kernel: &v1alpha1.Kernel{}}}
	var result client.Result
	result.Status = status
	return newOffer(tool, "").answer(tool, conversation.Outcome{Result: &result}, Options{StderrTailBytes: 2000, MaxAnswerBytes: maxBytes})
}

func TestDisplaysAreTextAndImagesInOrder(t *testing.T) {
	plot := shown("image/png", picture(png.Encode, 4, 4))
	table := v1alpha1.Display{Text: "   a\n0  1", Result: true, MediaType: "text/html", Size: 7, Base64: []byte("<table>")}
	for name, c := range map[string]struct {
		status v1alpha1.ToolExecutionStatus
		want   []string
	}{
		"after a success": {
			v1alpha1.ToolExecutionStatus{Phase: v1alpha1.PhaseSucceeded, Stdout: "hi\n", Displays: []v1alpha1.Display{plot, shown("image/png", "no"), table}},
			[]string{"hi\n", "<Figure>", "IMAGE", "<Figure>", "The image of display 2 is not shown: it is damaged or incomplete.", "   a\n0  1"},
		},
		"after an exception, whose traceback is there once": {
			v1alpha1.ToolExecutionStatus{
				Phase: v1alpha1.PhaseFailed, Reason: v1alpha1.ReasonNonZeroExit, Stderr: "trace", Displays: []v1alpha1.Display{plot},
				Error: &v1alpha1.CellError{Name: "E", Traceback: "trace"},
			},
			[]string{`{"output":"","displays":[{"text":"<Figure>","image":"image/png"}],"error":{"name":"E","traceback":"trace"},"reason":"NonZeroExit"}`, "IMAGE"},
		},
	} {
		var got []string
		for _, part := range answerForCell(c.status, DefaultMaxAnswerBytes).Content {
			if text, isText := part.(*sdk.TextContent); isText {
				got = append(got, text.Text)
			} else if _, isImage := part.(*sdk.ImageContent); isImage {
				got = append(got, "IMAGE")
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestDisplaysShareTheCapsWithStdoutAndFiles(t *testing.T) {
	image := picture(png.Encode, 4, 4)
	status := v1alpha1.ToolExecutionStatus{
		Phase: v1alpha1.PhaseSucceeded, Stdout: strings.Repeat("o", 100_000), Files: []v1alpha1.OutputFile{kept("a.png", image)},
		Displays: append(slices.Repeat([]v1alpha1.Display{shown("image/png", image)}, 30), v1alpha1.Display{Text: strings.Repeat("d", 100_000) + "end"}),
	}
	text, images := read(answerForCell(status, DefaultMaxAnswerBytes))
	if len(text) > DefaultMaxAnswerBytes || images != maxImages || strings.Count(text, "d") < 20_000 || strings.Count(text, "o") < 20_000 || !strings.Contains(text, "dend") {
		t.Errorf("got %d bytes and %d images", len(text), images)
	}
}
