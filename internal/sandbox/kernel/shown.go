package kernel

import (
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// leastTextBytes is what a display keeps of its text when the room is used up.
const leastTextBytes = 1024

// Shown turns what a driver says of its cell into frames. It holds the driver to the limits, since the container log must
// have room for every frame.
type Shown struct {
	emit        func(wire.Frame)
	outputBytes int64
	// Images have room of their own, so that tables before them cannot use it up. The manager chooses among all.
	room, imageRoom int64

	sent, omitted int64
	// These are sent last, and only once.
	result *wire.Display
	err    *wire.CellError
}

// NewShown sends outputBytes each of images, of the other displays, and of the result.
func NewShown(outputBytes int64, emit func(wire.Frame)) *Shown {
	return &Shown{emit: emit, outputBytes: outputBytes, room: outputBytes, imageRoom: outputBytes}
}

// Add takes in a message. A display is sent at once, so that it survives the death of the container.
func (s *Shown) Add(message Message) {
	switch display := message.Display; {
	case message.Error != nil:
		s.err = new(message.Error.Bounded())
	case display != nil && display.Result:
		s.result = new(display.Within(s.outputBytes))
	case display != nil && s.sent < wire.MaxDisplays:
		s.send(s.takeRoom(display.Within(s.outputBytes)))
	case display != nil || message.Omitted:
		s.omitted++
	}
}

// takeRoom returns as much of a display as there is room for.
func (s *Shown) takeRoom(display wire.Display) wire.Display {
	data, dataRoom := display.Data, &s.room
	if display.IsImage() {
		dataRoom = &s.imageRoom
	}
	display.Data = nil
	display = display.Within(max(s.room, leastTextBytes))
	s.room -= display.Bytes()
	if size := int64(len(data)); size <= *dataRoom {
		display.Data, *dataRoom = data, *dataRoom-size
	}
	return display
}

func (s *Shown) send(display wire.Display) {
	s.sent++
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
