package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcell/toolcell/internal/front/budget"
	"github.com/toolcell/toolcell/pkg/client"
)

// finder returns an execution that a link may lead to. Its error for any other is errNotLinked or errExpired.
type finder func(ctx context.Context, execution string) (*client.Result, error)

var (
	errNotLinked = errors.New("no answer links to the execution")
	errExpired   = errors.New("the call's result has expired, and its output with it")
)

// resources serves what answers link to, one part for each read. There is no way to stderr, which a model sees only scrubbed.
type resources struct {
	find   finder
	memory *budget.Budget
	// defaultLength is that of a read which names none.
	defaultLength int64
}

func (r resources) register(serving context.Context, server *sdk.Server) {
	parts := fmt.Sprintf(" A read returns length bytes from offset on: %d by default, and %d at most. "+
		"If more follows, a second text gives the URI of the next part.", r.defaultLength, maxPartBytes)
	read := func(ctx context.Context, request *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
		ctx, cancel := untilStopped(ctx, serving)
		defer cancel()
		return r.read(ctx, serving, request.Params.URI)
	}
	server.AddResourceTemplate(&sdk.ResourceTemplate{
		Name: "file", URITemplate: fileScheme + "://{execution}/{+name}{?offset,length}", Description: "A file that a call returned." + parts,
	}, read)
	server.AddResourceTemplate(&sdk.ResourceTemplate{
		Name: "stdout", URITemplate: stdoutScheme + "://{execution}{?offset,length}", Description: "All that a call printed." + parts,
	}, read)
}

func (r resources) read(ctx, serving context.Context, uri string) (*sdk.ReadResourceResult, error) {
	wanted, err := parsePart(uri)
	if err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
	}
	result, err := r.find(ctx, wanted.execution)
	switch {
	case errors.Is(err, errNotLinked):
		return nil, sdk.ResourceNotFoundError(uri)
	case errors.Is(err, errExpired):
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
	case err != nil:
		return nil, unreadable(err)
	}
	length := r.defaultLength
	if wanted.length > 0 {
		length = wanted.length
	}
	content, err := openPart(ctx, result, wanted)
	if err != nil {
		return nil, unreadable(err)
	}
	defer content.Close()
	var from io.Reader = content
	if r.memory != nil {
		charged := r.memory.Charge(content)
		defer context.AfterFunc(serving, charged.Release) // The answer is held until it has been sent.
		from = charged
	}
	data, more, err := readPart(from, length)
	if err != nil {
		return nil, unreadable(err)
	}
	answer := &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{contents(uri, mediaType(result, wanted), data)}}
	if more {
		next := wanted
		next.offset += int64(len(data))
		note := fmt.Sprintf("This is only a part, from byte %d. The next is %s", wanted.offset, next)
		answer.Contents = append(answer.Contents, &sdk.ResourceContents{URI: next.String(), MIMEType: "text/plain", Text: note})
	}
	return answer, nil
}

func openPart(ctx context.Context, result *client.Result, wanted part) (io.ReadCloser, error) {
	if wanted.file == "" {
		return result.OpenStreamAt(ctx, client.Stdout, wanted.offset)
	}
	return result.OpenFileAt(ctx, wanted.file, wanted.offset)
}

// readPart ends a part of a text between two characters, so that it and the next are text too.
func readPart(content io.Reader, length int64) (data []byte, more bool, err error) {
	if data, err = io.ReadAll(io.LimitReader(content, length+1)); err != nil || int64(len(data)) <= length {
		return data, false, err
	}
	for end := length; end > max(length-utf8.UTFMax, 0); end-- {
		if isText(data[:end]) {
			return data[:end], true, nil
		}
	}
	return data[:length], true, nil
}

func mediaType(result *client.Result, wanted part) string {
	if wanted.file == "" {
		return "text/plain"
	}
	for _, output := range result.Status.Files {
		if output.Name == wanted.file {
			return output.MediaType
		}
	}
	return ""
}

func unreadable(err error) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: withoutAddresses(err, "you may read it again later")}
}
