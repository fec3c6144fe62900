package kernel

import (
	"encoding/json"
	"io"
	"iter"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// ChannelFD is the descriptor that the driver finds its channel at: a Unix socket that carries JSON lines.
const ChannelFD = 5

// Message is a line from the driver. One of Ready, Display, Omitted, Error and Ended is set.
type Message struct {
	Ready   bool          `json:"ready"`
	Display *wire.Display `json:"display"`
	// Omitted stands for a display that the driver had no room for.
	Omitted bool            `json:"omitted"`
	Error   *wire.CellError `json:"error"`
	// Module is the one whose preload raised Error.
	Module string   `json:"module"`
	Ended  *CellEnd `json:"ended"`
}

// In a session, each cell has a channel and streams of its own. The runner sends their descriptors on the driver's first
// channel, with one byte, and then the cell's order on the new one. The driver reports on the first when the cell has ended.

// CellEnd says that a session's cell has ended. Cells count from 1, and the end of cell 0 says that the session has begun.
type CellEnd struct {
	Cell int `json:"cell"`
	// Status is as wait(2) gives it.
	Status uint32 `json:"status"`
}

// InterruptSignal interrupts a cell. It is not SIGINT, which os.system ignores while it waits, as does many a script.
const InterruptSignal = 63

// Messages yields what can be read of the driver's lines, until r ends.
func Messages(r io.Reader, outputBytes int64) iter.Seq[Message] {
	// A display of outputBytes is a third longer in base64, and an error's characters can take 12 bytes each.
	longest := int(outputBytes/3*4) + 128<<10
	return func(yield func(Message) bool) {
		for line := range wire.Lines(r, longest) {
			var message Message
			if json.Unmarshal(line, &message) == nil && !yield(message) {
				return
			}
		}
	}
}

// Send writes the order.
func (o Order) Send(w io.Writer) error { return json.NewEncoder(w).Encode(o) }
