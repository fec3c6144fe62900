package runner

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/transfer"
)

// spoolRoom is what all of a container's spools share.
type spoolRoom struct {
	// wanted says that the latest job has a store. Without one, nobody could fetch a spool.
	wanted atomic.Bool
	left   atomic.Int64
	onDisk bool
}

func newSpoolRoom(limits wire.Limits) *spoolRoom {
	bytes, onDisk := limits.WholeStreamBytes()
	room := &spoolRoom{onDisk: onDisk}
	room.left.Store(bytes)
	return room
}

// newFile returns one without a name, which takes nothing of a scratch folder.
func (r *spoolRoom) newFile() (*os.File, error) {
	if !r.onDisk {
		fd, err := unix.MemfdCreate("stream", unix.MFD_CLOEXEC)
		return os.NewFile(uintptr(fd), "stream"), err
	}
	file, err := os.CreateTemp(".", partialPrefix)
	if err == nil {
		err = os.Remove(file.Name())
	}
	return file, err
}

// A spool keeps the whole of a stream that is past the limit on output, or else none of it.
type spool struct {
	room  *spoolRoom
	limit int64

	mu sync.Mutex
	// head is the stream while it is within the limit, and file after that.
	head    []byte
	file    *os.File
	size    int64
	dropped bool
}

func (s *spool) write(p []byte) {
	if !s.keep(p) {
		s.drop()
	}
}

func (s *spool) keep(p []byte) (kept bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dropped {
		return false
	}
	if s.file == nil {
		if s.head = append(s.head, p...); int64(len(s.head)) <= s.limit {
			return true
		}
		if !s.open() {
			return false
		}
		p, s.head = s.head, nil
	}
	if s.size += int64(len(p)); s.room.left.Add(-int64(len(p))) < 0 {
		return false
	}
	_, err := s.file.Write(p)
	return err == nil
}

// readAt can be called while the stream is being written. It reads less at the stream's end.
func (s *spool) readAt(into []byte, offset int64) (n int, kept bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		return copy(into, s.head[min(offset, int64(len(s.head))):]), !s.dropped
	}
	n, _ = s.file.ReadAt(into, offset) // A short part shows as such.
	return n, true
}

func (s *spool) open() (opened bool) {
	if !s.room.wanted.Load() {
		return false
	}
	var err error
	s.file, err = s.room.newFile()
	return err == nil
}

// drop frees the spool's room. It can be repeated.
func (s *spool) drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.file.Close()
	s.room.left.Add(s.size)
	s.head, s.file, s.size, s.dropped = nil, nil, 0, true
}

// offer adds the stream to a job's outputs if it has been kept, and then returns its hash. It is hashed only now, so that
// a flood which is dropped costs the tool no time for that.
func (s *spool) offer(outputs map[string]transfer.Output, name string) (sum string) {
	file, size, hash := s.file, s.size, sha256.New()
	if file == nil {
		return ""
	}
	if _, err := io.Copy(hash, io.NewSectionReader(file, 0, size)); err != nil {
		return ""
	}
	outputs[name] = transfer.Output{Size: size, Open: func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(file, 0, size)), nil }}
	return hex.EncodeToString(hash.Sum(nil))
}
