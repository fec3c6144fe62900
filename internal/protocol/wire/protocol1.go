package wire

import "io"

// Version1 is the protocol of the runners that an upgrade may find at work. It differs from Version in three ways.
// No order or frame names a job, since the runner has only one. An offer that it does not accept gets no answer. And it
// has no heartbeat, so a State has to serve as one.
const Version1 = 1

// WriteOrderVersion1 is WriteOrder for a runner of that protocol. A runner skips the orders of any other.
func WriteOrderVersion1(w io.Writer, order Order) error {
	if order.Ping {
		order = Order{}
	}
	order.JobID = ""
	return writeOrder(w, Version1, order)
}

// fromVersion1 words a frame as a runner of today would, for a job whose ID is empty.
func fromVersion1(frame Frame) Frame {
	frame.JobID = ""
	if state := frame.State; state != nil {
		if state.Jobs = nil; state.Version1LastSeq > 0 {
			state.Jobs = []JobState{{LastSeq: state.Version1LastSeq}}
		}
	}
	return frame
}
