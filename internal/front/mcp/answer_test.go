package mcp

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"flag"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/conversation"
	"github.com/toolcell/toolcell/pkg/client"
)

// TestMain seeds the property tests. -rapid.seed overrides it, and 0 picks a seed at random.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func kept(name, content string) v1alpha1.OutputFile {
	return v1alpha1.OutputFile{Name: name, Size: int64(len(content)), Base64: []byte(content)}
}

func picture(write func(io.Writer, image.Image) error, width, height int) string {
	var data bytes.Buffer
	if err := write(&data, image.NewGray(image.Rect(0, 0, width, height))); err != nil {
		panic(err)
	}
	return data.String()
}

// webp returns a file that has only the header of its first chunk.
func webp(chunk, header string) string {
	sized := func(content string) string {
		return string(binary.LittleEndian.AppendUint32(nil, uint32(len(content)))) + content
	}
	return "RIFF" + sized("WEBP"+chunk+sized(header))
}

// read returns what a model reads of an answer as text, and how many images it sees.
func read(result *sdk.CallToolResult) (all string, images int) {
	for _, part := range result.Content {
		switch part := part.(type) {
		case *sdk.TextContent:
			all += part.Text
		case *sdk.EmbeddedResource:
			all += part.Resource.Text + base64.StdEncoding.EncodeToString(part.Resource.Blob)
		case *sdk.ResourceLink:
			all += part.URI + part.Name
		case *sdk.ImageContent:
			images++
		}
	}
	if result.StructuredContent != nil {
		all += encode(result.StructuredContent)
	}
	return all, images
}

func answerTo(t *testing.T, tool v1alpha1.Tool, status v1alpha1.ToolExecutionStatus) *sdk.CallToolResult {
	t.Helper()
	result, err := start(t, status, tool).session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool.Name, Arguments: anyScript})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestOnlyImagesThatModelAPIsTakeAreShown(t *testing.T) {
	asJPEG := func(w io.Writer, i image.Image) error { return jpeg.Encode(w, i, nil) }
	asGIF := func(w io.Writer, i image.Image) error { return gif.Encode(w, i, nil) }
	small := picture(png.Encode, 2, 2)
	for name, c := range map[string]struct{ content, refusal string }{
		"a PNG at the limit":      {picture(png.Encode, 8000, 1), ""},
		"a JPEG":                  {picture(asJPEG, 2, 2), ""},
		"a GIF":                   {picture(asGIF, 2, 2), ""},
		"a WebP":                  {webp("VP8L", "\x2f\x01\x40\x00\x00\x00"), ""},
		"a tall PNG":              {picture(png.Encode, 400, 9000), "400 by 9000 pixels"},
		"a wide JPEG":             {picture(asJPEG, 8001, 1), "8001 by 1 pixels"},
		"a wide GIF":              {picture(asGIF, 8001, 1), "8001 by 1 pixels"},
		"a tall lossy WebP":       {webp("VP8 ", "\x00\x00\x00\x9d\x01\x2a\x90\x01\x28\x23"), "400 by 9000 pixels"},
		"a tall lossless WebP":    {webp("VP8L", "\x2f\x8f\xc1\xc9\x08\x00"), "400 by 9000 pixels"},
		"a tall extended WebP":    {webp("VP8X", "\x00\x00\x00\x00\x8f\x01\x00\x27\x23\x00"), "400 by 9000 pixels"},
		"a PNG's signature alone": {small[:8], "damaged"},
		"a PNG that was cut off":  {small[:len(small)-14], "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			all, images := read(answerTo(t, interpreter(), printed("", kept("a", c.content))))
			if (images == 1) != (c.refusal == "") || !strings.Contains(all, c.refusal) || !strings.Contains(all, fmt.Sprintf(`"a", %d bytes`, len(c.content))) {
				t.Errorf("got %d images and %s", images, all)
			}
		})
	}
	t.Run("the twenty-first is only named", func(t *testing.T) {
		all, images := read(answerTo(t, interpreter(), printed("", slices.Repeat([]v1alpha1.OutputFile{kept("a", small)}, 21)...)))
		if images != 20 || !strings.Contains(all, "at most 20 images") {
			t.Errorf("got %d images and %s", images, all)
		}
	})
}

func FuzzImageHeaders(f *testing.F) {
	f.Add([]byte(webp("VP8X", "\x00\x00\x00\x00\x8f\x01")))
	f.Add([]byte(webp("VP8L", "\x2f\x01\x40\x00\x00\x00")))
	f.Fuzz(func(t *testing.T, data []byte) {
		var result client.Result
		result.Status = printed("", kept("a", string(data)))
		if got := filesOf(&result, new(gallery))[0]; got.content == nil && len(data) > 0 && !strings.Contains(got.label, "is not shown") {
			t.Errorf("%q does not say why there is no content", got.label)
		}
	})
}

func TestAnAnswerIsCapped(t *testing.T) {
	quoted := func(n int) string { return `{"a":"` + strings.Repeat("x", n) + `"}` }
	plain, typed := function("t", "", ""), function("t", "", `{"type":"object"}`)
	failure := printed(strings.Repeat("\x01", 800_000))
	failure.Phase, failure.Reason = v1alpha1.PhaseFailed, v1alpha1.ReasonNonZeroExit
	for _, c := range []struct {
		name               string
		tool               v1alpha1.Tool
		status             v1alpha1.ToolExecutionStatus
		failed, structured bool
		has                []string
	}{
		{
			name: "a large file is named, and a small one after it is shown", tool: interpreter(),
			status: printed("done", kept("a.csv", strings.Repeat("1,2\n", 200_000)), kept("b", strings.Repeat("\xff", 60_000)), kept("c.txt", "small")),
			has:    []string{"done", `"a.csv", 800000 bytes, is too large`, `"b", 60000 bytes, is too large`, "small"},
		},
		{name: "stdout keeps its ends", tool: interpreter(), status: printed("first" + strings.Repeat("é", 400_000) + "last"), has: []string{"firsté", "bytes left out", "élast"}},
		{name: "so it does in a failure", tool: interpreter(), status: failure, failed: true, has: []string{"NonZeroExit", "bytes left out"}},
		{name: "JSON that fits once is text", tool: plain, status: printed(quoted(40_000)), has: []string{quoted(40_000)}},
		{name: "or structured, if a schema promises that", tool: typed, status: printed(quoted(40_000)), structured: true, has: []string{quoted(40_000)}},
		{name: "a promised answer that cannot fit is an error", tool: typed, status: printed(quoted(800_000)), failed: true, has: []string{"OutputTooLarge", "ask for less"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			result := answerTo(t, c.tool, c.status)
			all, _ := read(result)
			if len(all) > 65536 || result.IsError != c.failed || (result.StructuredContent != nil) != c.structured {
				t.Errorf("got %d bytes, IsError %v, structured content %v", len(all), result.IsError, result.StructuredContent != nil)
			}
			for _, part := range append(c.has, "capped at 65536 bytes") {
				if !strings.Contains(all, part) {
					t.Errorf("%.200s lacks %.200s", all, part)
				}
			}
		})
	}
}

func TestNoAnswerIsOverTheCap(t *testing.T) {
	const limit = 4096
	repeated := func(most int) *rapid.Generator[string] {
		return rapid.Custom(func(t *rapid.T) string {
			return strings.Repeat(rapid.SampledFrom([]string{"1", "é", "\x01", `"`}).Draw(t, "unit"), rapid.IntRange(0, most).Draw(t, "count"))
		})
	}
	rapid.Check(t, func(t *rapid.T) {
		tool := rapid.SampledFrom([]v1alpha1.Tool{interpreter(), function("t", "", ""), function("t", "", `{"type":"number"}`)}).Draw(t, "tool")
		var result client.Result
		result.Status = printed(repeated(2*limit).Draw(t, "stdout"))
		result.Status.Phase = rapid.SampledFrom([]v1alpha1.Phase{v1alpha1.PhaseSucceeded, v1alpha1.PhaseFailed}).Draw(t, "phase")
		for range rapid.IntRange(0, 30).Draw(t, "files") {
			result.Status.Files = append(result.Status.Files, kept(repeated(120).Draw(t, "name"), repeated(limit).Draw(t, "content")))
		}
		capped, _ := read(newOffer(&tool, "").answer(&tool, conversation.Outcome{Result: &result}, Options{MaxAnswerBytes: limit}))
		whole, _ := read(newOffer(&tool, "").answer(&tool, conversation.Outcome{Result: &result}, Options{}))
		if len(capped) > limit || (capped != whole && !strings.Contains(capped, "capped at 4096 bytes")) {
			t.Fatalf("got %d of %d bytes: %s", len(capped), len(whole), capped)
		}
	})
}

func TestAnAnswerSaysWhichFilesAreMissing(t *testing.T) {
	status := printed("done", v1alpha1.OutputFile{Name: "big", Size: 3_000_000})
	status.FilesOmitted = 39
	all, _ := read(answerTo(t, interpreter(), status))
	if !strings.Contains(all, `"filesNotKept":[{"name":"big","size":3000000}],"filesOmitted":39`) || strings.Contains(all, "raise") {
		t.Errorf("got %s", all)
	}
}
