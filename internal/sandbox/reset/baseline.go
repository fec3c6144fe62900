package reset

import (
	"errors"
	"fmt"
	"os"
)

// Baseline is a container as its first call should find it.
type Baseline struct {
	folders []*folder
	sockets []string
}

// Record notes what the scratch folders hold. It fails if a tool could write anywhere else.
func Record(scratch []string) (*Baseline, error) {
	if err := checkNothingElseIsWritable(scratch); err != nil {
		return nil, err
	}
	b, room := &Baseline{sockets: namedSockets()}, int64(maxRecordedBytes)
	for _, path := range scratch {
		f, err := recordFolder(path, &room)
		if err != nil {
			return nil, err
		}
		b.folders = append(b.folders, f)
	}
	return b, nil
}

// Restore returns an error unless it has confirmed that the container is as it was. staying are the processes that outlive
// a call, besides the caller.
func (b *Baseline) Restore(staying ...int) error {
	for _, pid := range append(staying, os.Getpid()) {
		restoreScheduling(pid)
	}
	for _, f := range b.folders {
		if err := f.restore(); err != nil {
			return fmt.Errorf("%s could not be emptied: %w", f.path, err)
		}
	}
	return errors.Join(removeIPCObjects(), awaitOnlySockets(b.sockets))
}
