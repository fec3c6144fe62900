package relay_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/relay"
)

// halting is a connection that gives a byte at a time, with a deadline after each.
type halting struct {
	net.Conn
	bytes.Buffer
	halted bool
}

func (h *halting) Write(p []byte) (int, error) { return h.Buffer.Write(p) }

func (h *halting) Read(p []byte) (int, error) {
	if h.halted = !h.halted; h.halted {
		return 0, os.ErrDeadlineExceeded
	}
	return h.Buffer.Read(p[:1])
}

// transcript has the data, and each note in brackets where it was heard.
func transcript(conn *halting) (string, error) {
	var text strings.Builder
	framed := relay.NewFramed(conn, func(note []byte) error {
		text.WriteString("[" + string(note) + "]")
		return nil
	})
	for {
		if _, err := io.Copy(&text, struct{ io.Reader }{framed}); !errors.Is(err, os.ErrDeadlineExceeded) {
			return text.String(), err
		}
	}
}

func FuzzNotesKeepTheirPlaceAmongTheData(f *testing.F) {
	f.Add("first", "note", "second")
	f.Add("", "", "")
	f.Add("\x01\x00\x00\x01x", strings.Repeat("n", 5000), "")
	f.Fuzz(func(t *testing.T, before, note, after string) {
		conn := &halting{}
		framed := relay.NewFramed(conn, nil)
		_, _ = framed.Write([]byte(before))
		framed.Note([]byte(note))
		_, _ = framed.Write([]byte(after))
		if got, err := transcript(conn); len(note) <= 128<<10 && (err != nil || got != before+"["+note+"]"+after) {
			t.Fatalf("got %q, %v", got, err)
		}
		// Whatever else arrives, reading ends, and gives no more than came.
		conn = &halting{Buffer: *bytes.NewBufferString(before)}
		if got, _ := transcript(conn); len(got) > len(before) {
			t.Fatalf("%q is read as %q", before, got)
		}
	})
}

func TestWhatIsNoFrameIsRefused(t *testing.T) {
	for _, stream := range []string{"\x16\x03\x01\x02\x00", "\x01\xff\xff\xff"} {
		if got, err := transcript(&halting{Buffer: *bytes.NewBufferString(stream)}); err == nil || got != "" {
			t.Errorf("%q: got %q, %v", stream, got, err)
		}
	}
}
