package relay

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
)

// A frame begins with four bytes: its kind, and three of its length.
const (
	dataFrame, noteFrame = 0, 1
	frameHeaderBytes     = 4
	maxDataBytes         = 1<<24 - 1
	// maxNoteBytes has room for a grant.
	maxNoteBytes = 128 << 10
)

// Framed is a connection between the runner and the proxy that carries a tool's bytes and, among them, notes that the tool
// never sees. A note is heard before any byte that was written after it. One goroutine may read, while any write.
type Framed struct {
	net.Conn
	reader *bufio.Reader
	hear   func(note []byte) error
	// unread is what is left of the frame that is being read. note is nil unless that is a note.
	unread int
	note   []byte

	writing sync.Mutex
	// notes are frames that wait for the next write.
	notes []byte
}

// NewFramed has Read pass each note to hear, whose error ends the reading.
func NewFramed(conn net.Conn, hear func(note []byte) error) *Framed {
	return &Framed{Conn: conn, reader: bufio.NewReader(conn), hear: hear}
}

func (f *Framed) Read(p []byte) (int, error) {
	if err := f.awaitData(); err != nil {
		return 0, err
	}
	n, err := f.reader.Read(p[:min(len(p), f.unread)])
	f.unread -= n
	return n, err
}

// CopyTo copies the data to its end. The kernel moves the bulk of a large frame. meter hears of each frame before it is written.
func (f *Framed) CopyTo(to io.Writer, meter Meter) error {
	for {
		if err := f.awaitData(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := meter(int64(f.unread)); err != nil {
			return err
		}
		buffered, _ := f.reader.Peek(min(f.unread, f.reader.Buffered())) // What is buffered is there to peek.
		_, err := to.Write(buffered)
		if rest := f.unread - len(buffered); err == nil && rest > 0 {
			_, err = io.CopyN(to, f.Conn, int64(rest))
		}
		if err != nil {
			return err
		}
		_, _ = f.reader.Discard(len(buffered))
		f.unread = 0
	}
}

// awaitData hears the notes up to the next byte of data. It can be repeated after a deadline, with which an http.Server
// interrupts a read between two requests.
func (f *Framed) awaitData() error {
	for f.unread == 0 || f.note != nil {
		step := f.readHeader
		if f.note != nil {
			step = f.readNote
		}
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (f *Framed) readHeader() error {
	header, err := f.reader.Peek(frameHeaderBytes)
	if err != nil {
		return err
	}
	switch kind, length := header[0], int(binary.BigEndian.Uint32(header)&maxDataBytes); {
	case kind == dataFrame:
		f.unread = length
	case kind == noteFrame && length <= maxNoteBytes:
		f.unread, f.note = length, make([]byte, length)
	default:
		return errors.New("the connection holds something other than frames")
	}
	_, err = f.reader.Discard(frameHeaderBytes)
	return err
}

func (f *Framed) readNote() error {
	n, err := io.ReadFull(f.reader, f.note[len(f.note)-f.unread:])
	if f.unread -= n; err != nil {
		return err
	}
	note := f.note
	f.note = nil
	return f.hear(note)
}

// Note sends a note with the next Write, which may be of nothing.
func (f *Framed) Note(note []byte) {
	f.writing.Lock()
	defer f.writing.Unlock()
	f.notes = append(appendFrameHeader(f.notes, noteFrame, len(note)), note...)
}

func (f *Framed) Write(p []byte) (int, error) {
	if len(p) > maxDataBytes {
		return 0, errors.New("too much for one frame")
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	frames := net.Buffers{appendFrameHeader(f.notes, dataFrame, len(p)), p}
	f.notes = nil
	if _, err := frames.WriteTo(f.Conn); err != nil {
		return 0, err
	}
	return len(p), nil
}

func appendFrameHeader(to []byte, kind byte, length int) []byte {
	return binary.BigEndian.AppendUint32(to, uint32(kind)<<24|uint32(length))
}
