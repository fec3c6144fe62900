package wire

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// MaxDisplays is how many displays a runner sends, besides the result.
	MaxDisplays = 100

	maxErrorNameBytes, maxErrorValueBytes, maxTracebackBytes = 256, 2 << 10, 8 << 10
)

// mediaTypes are those that a display may have.
var mediaTypes = []string{
	"image/png", "image/jpeg", "image/gif", "image/svg+xml", "text/html", "text/markdown", "text/latex", "application/json", "application/pdf",
}

// Display is something that a kernel's cell showed.
type Display struct {
	// Text is bytes, whose size in JSON does not depend on what they are.
	Text      []byte `json:"text,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
	// Result says that it is the value of the cell's last expression.
	Result bool `json:"result,omitempty"`
	// A richer form that is too large has a media type and a size, but no data.
	MediaType string `json:"mediaType,omitempty"`
	Size      int64  `json:"size,omitempty"`
	Data      []byte `json:"data,omitempty"`
}

// Bytes is what the display takes of the limit on output.
func (d Display) Bytes() int64 { return int64(len(d.Text) + len(d.Data)) }

// IsImage says whether its richer form is an image.
func (d Display) IsImage() bool { return strings.HasPrefix(d.MediaType, "image/") }

// Within returns the display with at most room bytes, and with nothing in it that contradicts the rest. The text comes first.
func (d Display) Within(room int64) Display {
	if int64(len(d.Text)) > room {
		d.Text, d.Truncated = Shorten(d.Text, int(room)), true
	}
	if len(d.Data) > 0 {
		d.Size = int64(len(d.Data))
	}
	if d.Size <= 0 || !slices.Contains(mediaTypes, d.MediaType) {
		d.MediaType, d.Size, d.Data = "", 0, nil
	}
	if d.Bytes() > room {
		d.Data = nil
	}
	return d
}

// CellError is the exception that ended a kernel's cell.
type CellError struct {
	Name      string `json:"name"`
	Value     string `json:"value,omitempty"`
	Traceback string `json:"traceback,omitempty"`
}

// Bounded returns the error with each part within its limit.
func (e CellError) Bounded() CellError {
	shorten := func(text string, most int) string { return string(Shorten([]byte(text), most)) }
	return CellError{shorten(e.Name, maxErrorNameBytes), shorten(e.Value, maxErrorValueBytes), shorten(e.Traceback, maxTracebackBytes)}
}

// Shorten keeps at most so many bytes of a text: its beginning and its end, around a line that says that it was cut. The
// line gives no count, since the text may have been cut before.
func Shorten(text []byte, most int) []byte {
	const gap = "\n[left out]\n"
	if len(text) <= most {
		return text
	} else if most < len(gap) {
		return nil
	}
	head, tail := (most-len(gap))/2, len(text)-(most-len(gap))/2
	for range utf8.UTFMax - 1 {
		if head > 0 && !utf8.RuneStart(text[head]) {
			head--
		}
		if tail < len(text) && !utf8.RuneStart(text[tail]) {
			tail++
		}
	}
	return fmt.Appendf(nil, "%s%s%s", text[:head], gap, text[tail:])
}
