package kernel

import (
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// Shown turns what a driver says of its cell into frames. It holds the driver to the limits, since the container log must
// have room for every frame.
type Shown struct {
	emit        func(wire.Frame)
	outputBytes int64
	room        int64

	sent, omitted int64
	// These are sent last, and only once.
	result *wire.Display
	err    *wire.CellError
}

// NewShown sends displays of outputBytes in all, and a result of as many.
func NewShown(outputBytes int64, emit func(wire.Frame)) *Shown {
	return &Shown{emit: emit, outputBytes: outputBytes, room: outputBytes}
}

// Add takes in a message. A display is sent at once, so that it survives the death of the container.
func (s *Shown) Add(message Message) {
	switch display := message.Display; {
	case message.Error != nil:
		s.err = new(message.Error.Bounded())
	case display != nil && display.Result:
		s.result = new(display.Within(s.outputBytes))
	case display != nil && s.sent < wire.MaxDisplays && s.room > 0:
		s.send(display.Within(s.room))
	case display != nil || message.Omitted:
		s.omitted++
	}
}

func (s *Shown) send(display wire.Display) {
	s.sent, s.room = s.sent+1, s.room-display.Bytes()
	s.emit(wire.Frame{Display: &display})
}

// Finish sends the result and the error, and counts the displays in the job's end.
func (s *Shown) Finish(end *wire.End) {
	if s.result != nil {
		s.send(*s.result)
	}
	if s.err != nil {
		s.emit(wire.Frame{Error: s.err})
	}
	end.Displays = s.sent + s.omitted
}
