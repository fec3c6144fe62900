package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"iter"
)

// maxOrderBytes holds the largest job: a full call and its inherited files, encoded.
const maxOrderBytes = 12 << 20

// Order is a message to the runner. The empty order asks for its State. Every order can be repeated safely.
type Order struct {
	// Instance addresses the order. A runner obeys only its own, so a restarted container cannot run a job again.
	Instance string `json:"instance,omitempty"`
	// JobID names the job that Job offers, or that Cancel ends. It is the UID of the execution.
	JobID string `json:"jobID,omitempty"`
	// Job is an offer. The runner answers with an Accepted frame, or with why it declines.
	Job *Job `json:"job,omitempty"`
	// Seal starts the seal check, unless it has been started.
	Seal *SealOrder `json:"seal,omitempty"`
	// Prestart starts the tool ahead of its job, unless it has been started or a job has come.
	Prestart *Prestart `json:"prestart,omitempty"`
	// Cancel kills the tool, or rules out its start. Why, if set, comes back in the end frame in place of Cancelled.
	Cancel bool `json:"cancel,omitempty"`
	Why    Stop `json:"why,omitzero"`
	// Renewal changes the session.
	Renewal *Renewal `json:"renewal,omitempty"`
	// Replay asks for the job's frames again, from this number on. Only a session keeps them.
	Replay int64 `json:"replay,omitempty"`
	// Release names calls of the session whose frames nobody needs any more. One that still runs is cancelled, and one
	// that has not come never runs. Any other order may carry it.
	Release []string `json:"release,omitempty"`
	// Ping asks for a heartbeat.
	Ping bool `json:"ping,omitempty"`
	// Exit acknowledges the end: the runner may go.
	Exit bool `json:"exit,omitempty"`
}

// Job is a call, ready to run.
type Job struct {
	// ID is the order's JobID. The runner fills it in.
	ID string `json:"-"`

	Argv []string `json:"argv"`
	// Env holds NAME=value, or a bare NAME for a variable that keeps the container's value, as a Secret must.
	Env   []string `json:"env,omitempty"`
	Stdin []byte   `json:"stdin,omitempty"`
	Files []File   `json:"files,omitempty"`
	// Script names the one of Files that is the call's script. Unless the tool changes it, no wildcard in Outputs matches it.
	Script string `json:"script,omitempty"`
	// Outputs are patterns for the files to return. Nil means new or changed, at the top level, and not hidden.
	Outputs       []string `json:"outputs"`
	TimeoutMillis int64    `json:"timeoutMillis"`
	Limits        Limits   `json:"limits"`
	Network       *Network `json:"network,omitempty"`
	Store         *Store   `json:"store,omitempty"`
	// At most one of these is set.
	Session *Session `json:"session,omitempty"`
	Call    *Call    `json:"call,omitempty"`
}

// Limits are the limits that the runner enforces or passes on.
type Limits struct {
	CPUMillis    int64 `json:"cpuMillis"`
	MemoryBytes  int64 `json:"memoryBytes"`
	ScratchBytes int64 `json:"scratchBytes"`
	OutputBytes  int64 `json:"outputBytes"`
	Processes    int64 `json:"processes"`
	// DiskBytes, if set, is the size of the working directory, which is then on the node's disk.
	DiskBytes int64 `json:"diskBytes,omitempty"`
}

// envelope carries a checksum because two attaches can write at once, and their halves can form valid JSON.
type envelope struct {
	Version int             `json:"v"`
	SHA256  string          `json:"sha256"`
	Order   json.RawMessage `json:"order"`
}

// WriteOrder sends an order in one write. It starts with a newline, to end whatever an earlier sender left unfinished.
func WriteOrder(w io.Writer, order Order) error { return writeOrder(w, Version, order) }

func writeOrder(w io.Writer, version int, order Order) error {
	body, err := json.Marshal(order)
	if err != nil {
		return err
	}
	line, err := json.Marshal(envelope{Version: version, SHA256: Sum(body), Order: body})
	if err != nil {
		return err
	}
	_, err = w.Write(append(append([]byte{'\n'}, line...), '\n'))
	return err
}

// Orders yields the intact orders in r, until it ends.
func Orders(r io.Reader) iter.Seq[Order] {
	return func(yield func(Order) bool) {
		for line := range Lines(r, maxOrderBytes) {
			var e envelope
			var order Order
			if json.Unmarshal(line, &e) != nil || e.Version != Version || e.SHA256 != Sum(e.Order) || json.Unmarshal(e.Order, &order) != nil {
				continue
			}
			if !yield(order) {
				return
			}
		}
	}
}

// Sum is the SHA-256 of data, in hex.
func Sum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
