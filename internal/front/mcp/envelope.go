package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// maxBatch keeps one request, which a rate limit counts once, from making any number of calls.
const maxBatch = 16

var errBatchTooLong = fmt.Errorf("a batch may have %d messages", maxBatch)

// envelope is as much of a JSON-RPC message as says what serving it takes.
type envelope struct {
	ID     any    `json:"id"`
	Method string `json:"method"`
	Params struct {
		Name      string `json:"name"`
		RequestID any    `json:"requestId"`
	} `json:"params"`
}

// readEnvelopes reads a message, or a batch up to one message beyond maxBatch. It reports no error, since the SDK reads
// the body again and refuses what is malformed.
func readEnvelopes(body []byte) (messages []envelope) {
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		var message envelope
		_ = json.Unmarshal(body, &message)
		return []envelope{message}
	}
	var batch [maxBatch + 1]*envelope
	_ = json.Unmarshal(body, &batch)
	for _, message := range batch {
		if message != nil {
			messages = append(messages, *message)
		}
	}
	return messages
}
