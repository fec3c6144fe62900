package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxLineBytes = sdk.DefaultMaxLineLength

// stdio stands between the client and the SDK, which ends the session at the first line that it cannot read. It
// answers such lines itself, and passes the others on.
type stdio struct {
	in    *bufio.Reader
	close func() error
	// unread is what the SDK has yet to read of the current line.
	unread []byte
	// batchesAllowed says whether the session's version of MCP has batches.
	batchesAllowed func() bool
	// batched are the IDs that batches have used. MCP forbids using one twice, and the SDK gives up on that.
	batched map[jsonrpc.ID]bool

	writing sync.Mutex
	out     io.Writer
}

func newTransport(server *sdk.Server, in io.ReadCloser, out io.Writer) sdk.Transport {
	s := &stdio{in: bufio.NewReader(in), close: sync.OnceValue(in.Close), out: out, batched: map[jsonrpc.ID]bool{}, batchesAllowed: func() bool {
		for session := range server.Sessions() {
			if params := session.InitializeParams(); params != nil {
				return params.ProtocolVersion == "2024-11-05" || params.ProtocolVersion == "2025-03-26"
			}
		}
		return false
	}}
	return &sdk.IOTransport{Reader: s, Writer: s, MaxLineLength: -1}
}

// Close is called twice, for the reader and for the writer, and closes the input once.
func (s *stdio) Close() error { return s.close() }

// Write gets whole lines from the SDK, and keeps them apart from the error responses of Read.
func (s *stdio) Write(line []byte) (int, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.out.Write(line)
}

func (s *stdio) Read(into []byte) (int, error) {
	for len(s.unread) == 0 {
		line, err := s.readLine()
		if err != nil {
			return 0, err
		}
		accepted, response := s.check(line)
		if response != nil {
			if err := json.NewEncoder(s).Encode(response); err != nil {
				return 0, err
			}
		}
		if accepted != nil {
			s.unread = append(accepted, '\n')
		}
	}
	n := copy(into, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// readLine reads a whole line, and stops storing it once it is over the limit. The last line needs no newline.
func (s *stdio) readLine() (line []byte, _ error) {
	for {
		part, err := s.in.ReadSlice('\n')
		if len(line) <= maxLineBytes {
			line = append(line, part...)
		}
		if errors.Is(err, io.EOF) && len(line) > 0 {
			return line, nil
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

// check returns what the SDK can take of a line, and the response to the rest. Either can be nil.
func (s *stdio) check(line []byte) (accepted []byte, response any) {
	if len(line) > maxLineBytes {
		return nil, invalidRequest(nil, fmt.Sprintf("a line may have %d MiB", maxLineBytes>>20))
	}
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	switch {
	case len(line) == 0:
		return nil, nil
	case !json.Valid(line):
		return nil, errorResponse(nil, jsonrpc.CodeParseError, "Parse error: each line must be one JSON-RPC message")
	case line[0] == '[':
		return s.checkBatch(line)
	}
	if message, response := checkMessage(line); message == nil {
		return nil, response
	}
	return line, nil
}

func (s *stdio) checkBatch(line []byte) (accepted []byte, response any) {
	if !s.batchesAllowed() {
		return nil, invalidRequest(nil, "this session's version of MCP has no batches; send one message on each line")
	}
	// The SDK bounds the depth of a whole line, and its members are checked one by one.
	_, tooDeep := jsonrpc.DecodeMessage(slices.Concat([]byte(`{"jsonrpc":"2.0","method":"m","params":`), line, []byte("}")))
	var members []json.RawMessage
	if json.Unmarshal(line, &members) != nil || len(members) == 0 || tooDeep != nil {
		return nil, invalidRequest(nil, "the batch is empty, or nested too deeply")
	}
	var good [][]byte
	var responses []any
	for _, member := range members {
		message, response := checkMessage(member)
		if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
			if s.batched[request.ID] {
				message, response = nil, invalidRequest(nil, "the id has been used before")
			}
			s.batched[request.ID] = true
		}
		if message != nil {
			good = append(good, member)
		} else if response != nil {
			responses = append(responses, response)
		}
	}
	if len(good) > 0 {
		accepted = slices.Concat([]byte("["), bytes.Join(good, []byte(",")), []byte("]"))
	}
	if len(responses) > 0 {
		response = responses
	}
	return accepted, response
}

// checkMessage returns the message in a JSON value, or else the response that is due.
func checkMessage(raw []byte) (jsonrpc.Message, any) {
	message, err := jsonrpc.DecodeMessage(raw)
	if _, isRequest := message.(*jsonrpc.Request); err == nil && isRequest {
		return message, nil
	}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(raw, &fields) // A value that is no object has none.
	// A response is never answered, even a bad one: two peers could go on for good.
	if fields["method"] == nil && (fields["result"] != nil || fields["error"] != nil) {
		return message, nil
	}
	id := fields["id"]
	if len(id) > 0 && !bytes.ContainsAny(id[:1], `"-0123456789`) {
		id = nil
	}
	return nil, invalidRequest(id, `a request is an object with "jsonrpc": "2.0", a method, and an id that is a string or a number`)
}

func invalidRequest(id json.RawMessage, why string) object {
	return errorResponse(id, jsonrpc.CodeInvalidRequest, "Invalid Request: "+why)
}

// errorResponse spells an unknown ID as null, as JSON-RPC demands. The SDK's encoder would leave it out.
func errorResponse(id json.RawMessage, code int64, message string) object {
	return object{"jsonrpc": "2.0", "id": id, "error": jsonrpc.Error{Code: code, Message: message}}
}
