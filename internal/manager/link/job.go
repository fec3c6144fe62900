package link

import (
	"slices"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// maxFrameBytes bounds what one job can make the manager hold. An honest runner stays under it.
const maxFrameBytes = 10 << 20

// job is what is wanted and known of one job. Its link's lock guards it.
type job struct {
	want  JobWant
	known JobView
	// seen holds the sequence numbers that have arrived, and lastSeq the highest that is known to exist.
	seen    map[int64]bool
	lastSeq int64
	bytes   int
	end     *wire.End
	// gapsFinal says that the frames which are missing before the end will not be found.
	gapsFinal bool
}

func (j *job) add(want JobWant) {
	if want.Offer != nil && j.known.Offered.IsZero() {
		j.want.Offer, j.known.Offered = want.Offer, time.Now()
	}
	if want.Cancel && !j.want.Cancel {
		j.want.Cancel, j.known.CancelledFor, j.known.Cancelled = true, want.Why, time.Now()
	}
	if want.ReadLog != 0 && j.want.ReadLog == 0 {
		j.known.LogAsked = time.Now()
	}
	j.want.ReadLog = max(j.want.ReadLog, want.ReadLog)
}

func (j *job) view(podGone bool) JobView {
	view := j.known
	view.Frames, view.Taken = slices.Clip(view.Frames), j.lastSeq > 0
	view.Behind = j.missesFrames()
	view.Busy = view.Busy && !view.Taken
	if podGone {
		view.LogRead = j.want.ReadLog // The log went with the Pod.
	}
	if !j.missesFrames() || j.gapsFinal || podGone || view.LogRead == ContainerStopped {
		view.End = j.end
	}
	return view
}

// receive takes in a numbered frame of size bytes.
func (j *job) receive(frame wire.Frame, size int) {
	if j.seen[frame.Seq] {
		return
	}
	j.lastSeq, j.bytes = max(j.lastSeq, frame.Seq), j.bytes+size
	j.want.Offer = nil
	if j.end == nil {
		j.end = frame.End
	}
	if j.bytes <= maxFrameBytes {
		j.seen[frame.Seq] = true
		j.known.Frames = append(j.known.Frames, frame)
	}
}

func (j *job) missesFrames() bool { return int64(len(j.seen)) < j.lastSeq && j.bytes <= maxFrameBytes }

func (j *job) firstMissing() (seq int64) {
	for seq = 1; j.seen[seq]; seq++ {
	}
	return seq
}

// needsLog leaves the gaps to a runner that replays, until a caller has given up on that runner.
func (j *job) needsLog(runnerReplays bool) bool {
	return j.want.ReadLog > j.known.LogRead || (j.missesFrames() && !j.gapsFinal && (!runnerReplays || j.want.ReadLog != 0))
}

// due returns the order that the runner still lacks, and a name that tells it from other orders.
func (j *job) due() (order wire.Order, name string) {
	switch {
	case j.known.Busy || j.known.Released:
	case j.want.Cancel && j.end == nil:
		return wire.Order{JobID: j.want.ID, Cancel: true, Why: j.known.CancelledFor}, "cancel " + j.want.ID
	case j.want.Offer != nil && j.lastSeq == 0:
		return wire.Order{JobID: j.want.ID, Job: j.want.Offer}, "offer " + j.want.ID
	}
	return wire.Order{}, ""
}
