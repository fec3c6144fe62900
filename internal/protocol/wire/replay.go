package wire

import (
	"errors"
	"fmt"
	"strconv"
)

// ReplayRole is the runner's argument in a command that prints a part of what another call of the session, which still
// runs, has written. A status holds only the ends of that. The session's runner puts the part on the command's stdin, and
// the command copies it to stdout.
const ReplayRole = "replay"

// MaxReplayBytes bounds one part, which the runner holds in memory.
const MaxReplayBytes = 2 << 20

// What a replay prints begins with one of these. It prints nothing if the call is not running.
const (
	// ReplayKept is followed by the bytes.
	ReplayKept = "+"
	// ReplayDropped says that the stream has grown too long to keep.
	ReplayDropped = "-"
)

// Replay names a part of a stream.
type Replay struct {
	// Call is the name of the execution.
	Call           string
	Stream         Stream
	Offset, Length int64
}

// Command returns the command that prints the part.
func (r Replay) Command() []string {
	return []string{Runner, ReplayRole, r.Call, fmt.Sprint(r.Stream), fmt.Sprint(r.Offset), fmt.Sprint(r.Length)}
}

// ParseReplay is false for any other command.
func ParseReplay(argv []string) (r Replay, ok bool) {
	if len(argv) != 6 || argv[0] != Runner || argv[1] != ReplayRole {
		return r, false
	}
	stream, badStream := strconv.Atoi(argv[3])
	offset, badOffset := strconv.ParseUint(argv[4], 10, 62)
	length, badLength := strconv.ParseUint(argv[5], 10, 62)
	r = Replay{Call: argv[2], Stream: Stream(stream), Offset: int64(offset), Length: int64(length)}
	return r, errors.Join(badStream, badOffset, badLength) == nil && length <= MaxReplayBytes && (r.Stream == Stdout || r.Stream == Stderr)
}
