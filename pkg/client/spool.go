package client

import (
	"bytes"
	"fmt"
	"os"
)

// spoolMemoryBytes is more than a call holds inline, so that a small call needs no temporary folder.
const spoolMemoryBytes = 1 << 20

// spool holds what a call brings that cannot be read twice from where it is: archives, and the content of pipes. It
// moves to a temporary file as it grows. All writes come before the first read.
type spool struct {
	memory []byte
	file   *os.File
	// unlinked says that the file has no name any more.
	unlinked bool
	size     int64
}

func (s *spool) Write(data []byte) (int, error) {
	s.size += int64(len(data))
	if s.size <= spoolMemoryBytes {
		s.memory = append(s.memory, data...)
		return len(data), nil
	}
	if err := s.writeFile(data); err != nil {
		return 0, fmt.Errorf("%w; set TMPDIR to a folder with room", err)
	}
	return len(data), nil
}

func (s *spool) writeFile(data []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "toolcell-"); err != nil {
			return err
		}
		// Where an open file can be removed, not even a kill leaves it behind.
		s.unlinked = os.Remove(s.file.Name()) == nil
		data, s.memory = append(s.memory, data...), nil
	}
	_, err = s.file.Write(data)
	return err
}

func (s *spool) ReadAt(into []byte, offset int64) (int, error) {
	if s.file == nil {
		return bytes.NewReader(s.memory).ReadAt(into, offset)
	}
	return s.file.ReadAt(into, offset)
}

func (s *spool) discard() {
	if s.file == nil {
		return
	}
	s.file.Close()
	if !s.unlinked {
		os.Remove(s.file.Name())
	}
}
