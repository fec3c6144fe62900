package result

import (
	"cmp"
	"slices"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// cell is what a kernel's cell showed, and the exception that ended it.
type cell struct {
	displays []wire.Display
	omitted  int64
	err      *wire.CellError
}

// gatherCell does not count on the runner's limits, since under gVisor a tool can write frames of its own.
func gatherCell(frames []wire.Frame, end wire.End) (c cell) {
	frames = slices.DeleteFunc(slices.Clone(frames), func(f wire.Frame) bool { return f.Display == nil && f.Error == nil })
	slices.SortFunc(frames, func(a, b wire.Frame) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, f := range frames {
		switch {
		case f.Error != nil:
			c.err = new(f.Error.Bounded())
		case len(c.displays) <= wire.MaxDisplays:
			c.displays = append(c.displays, f.Display.Within(v1alpha1.MaxOutputBytes))
		}
	}
	c.omitted = max(end.Displays-int64(len(c.displays)), 0)
	return c
}

// keep puts at most limit bytes in s, and returns how many. The error comes first, then the texts, then the richer forms.
func (c cell) keep(s *Status, limit int) (used int) {
	s.Error, s.Displays, s.DisplaysOmitted = nil, nil, c.omitted
	if c.err != nil && s.Phase != v1alpha1.PhaseSucceeded {
		// The name is kept whatever the limit.
		value := wire.Shorten([]byte(c.err.Value), limit/4)
		traceback := wire.Shorten([]byte(c.err.Traceback), limit/2)
		s.Error = &v1alpha1.CellError{Name: text(c.err.Name), Value: text(string(value)), Traceback: text(string(traceback))}
		used = len(value) + len(traceback)
	}

	// Long texts leave up to three quarters of the room to the images.
	imageBytes := 0
	for _, d := range c.displays {
		if d.IsImage() {
			imageBytes += len(d.Data)
		}
	}
	textRoom := max((limit-used)/4, limit-used-imageBytes)
	kept := slices.Clone(c.displays)
	for n, i := range indexesBy(c.displays, func(d wire.Display) int { return len(d.Text) }) {
		// Shortest first, so that each passes on what it does not need of an equal share.
		kept[i].Data = nil
		kept[i] = kept[i].Within(int64(textRoom / (len(kept) - n)))
		used, textRoom = used+len(kept[i].Text), textRoom-len(kept[i].Text)
	}
	for _, i := range indexesBy(c.displays, formRank) {
		if data := c.displays[i].Data; int64(len(data)) == kept[i].Size && used+len(data) <= limit {
			kept[i].Data, used = data, used+len(data)
		}
	}

	for _, d := range kept {
		s.Displays = append(s.Displays, v1alpha1.Display{
			Text: text(string(d.Text)), Truncated: d.Truncated, Result: d.Result, MediaType: d.MediaType, Size: d.Size, Base64: d.Data,
		})
	}
	return used
}

// formRank puts images first, since the text says most of what another form does. Among them, the result leads.
func formRank(d wire.Display) int {
	switch {
	case !d.IsImage():
		return 2
	case !d.Result:
		return 1
	}
	return 0
}
