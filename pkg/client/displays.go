package client

import (
	"slices"
	"strings"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// The most that a view shows of a cell's exception.
const maxErrorValueBytes, maxTracebackBytes = 1000, 3000

// Value returns the value of a cell's last expression, or nil if it has none. Status.Displays holds all that it showed.
func (r *Result) Value() *v1alpha1.Display {
	if i := slices.IndexFunc(r.Status.Displays, func(d v1alpha1.Display) bool { return d.Result }); i >= 0 {
		return &r.Status.Displays[i]
	}
	return nil
}

// IsImage says whether a display's richer form is an image.
func IsImage(d v1alpha1.Display) bool { return strings.HasPrefix(d.MediaType, "image/") }

// DisplayView is a display as text. The image itself is in the status, at the same index.
type DisplayView struct {
	Text string `json:"text"`
	// Result says that it is the value of the cell's last expression.
	Result bool `json:"result,omitempty"`
	// Image is the media type of its image, if it has one.
	Image        string `json:"image,omitempty"`
	ImageNotKept bool   `json:"imageNotKept,omitempty"`
}

func viewDisplays(displays []v1alpha1.Display, maxBytes int) (views []DisplayView) {
	for _, d := range displays {
		view := DisplayView{Text: shortened(ReadableText(d), maxBytes), Result: d.Result}
		if IsImage(d) {
			view.Image, view.ImageNotKept = d.MediaType, !d.Kept()
		}
		views = append(views, view)
	}
	return views
}

// ReadableText is a display's text. For an object whose text only names its class, such as IPython's Markdown, it is the
// richer form, if that is text too.
func ReadableText(d v1alpha1.Display) string {
	isText := strings.HasPrefix(d.MediaType, "text/") || d.MediaType == "application/json"
	onlyNamesItsClass := strings.HasPrefix(d.Text, "<") && strings.HasSuffix(d.Text, ">") && !strings.Contains(d.Text, "\n")
	if isText && d.Kept() && onlyNamesItsClass {
		return strings.ToValidUTF8(string(d.Base64), "")
	}
	return d.Text
}

func shortened(text string, maxBytes int) string {
	return output(&v1alpha1.ToolExecutionStatus{Stdout: text}, maxBytes)
}

// viewError needs no rule for Secrets, since only an Interpreter has a kernel.
func (r *Result) viewError(scrub scrubber) *v1alpha1.CellError {
	e := r.Status.Error
	if e == nil {
		return nil
	}
	return &v1alpha1.CellError{Name: e.Name, Value: shortened(scrub.stderr(e.Value), maxErrorValueBytes), Traceback: scrub.tail(e.Traceback, maxTracebackBytes)}
}

// lacksDisplays says that a display or an image is missing. A text that was cut says so itself.
func (r *Result) lacksDisplays() bool {
	return r.Status.DisplaysOmitted > 0 || slices.ContainsFunc(r.Status.Displays, func(d v1alpha1.Display) bool { return IsImage(d) && !d.Kept() })
}
