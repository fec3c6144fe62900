package wire

import "io"

// WriteHeartbeat answers a ping. All that a runner writes is copied to the container log, which must keep its room for
// frames. So a heartbeat is one space and ends no line: the next frame takes it for its indentation.
func WriteHeartbeat(w io.Writer) error {
	_, err := io.WriteString(w, " ")
	return err
}
