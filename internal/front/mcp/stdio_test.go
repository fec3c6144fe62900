package mcp

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// exchange opens a session, sends the input and then a ping, and returns what else was answered: each ID with its
// error code, in sorted order. It waits for at least so many responses.
func exchange(t *testing.T, version, input string, responses int) (got []string) {
	t.Helper()
	near, far := net.Pipe()
	server, ended := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil), make(chan error, 1)
	go func() { ended <- server.Run(t.Context(), newTransport(server, far, far)) }()
	defer near.Close()
	lines := bufio.NewReader(near)
	fmt.Fprintf(near, `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":%q,"clientInfo":{"name":"c"}}}`+"\n", version)
	if _, err := lines.ReadBytes('\n'); err != nil {
		t.Fatal(err)
	}
	go func() { _, _ = io.WriteString(near, input+"\n"+`{"jsonrpc":"2.0","id":"last","method":"ping"}`+"\n") }()
	for alive := false; !alive || len(got) < responses; {
		line, err := lines.ReadString('\n')
		if err != nil {
			t.Fatalf("the server ended after %q: %v", got, receive(t, ended))
		}
		if line[0] != '[' {
			line = "[" + line + "]"
		}
		var batch []struct {
			ID    json.RawMessage
			Error struct{ Code int }
		}
		if err := json.Unmarshal([]byte(line), &batch); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		for _, response := range batch {
			if string(response.ID) == `"last"` {
				alive = true
			} else {
				got = append(got, fmt.Sprintf("%s %d", response.ID, response.Error.Code))
			}
		}
	}
	slices.Sort(got)
	return got
}

func TestTheServerGoesOnAfterAnyLine(t *testing.T) {
	const (
		current, withBatches = "2025-06-18", "2025-03-26"
		ping                 = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	)
	nested := strings.Repeat("[", 999) + strings.Repeat("]", 999)
	parseError, invalid, answered := []string{"null -32700"}, []string{"null -32600"}, []string{"1 0"}
	for _, c := range []struct {
		name, version, input string
		want                 []string
	}{
		{"text", current, "hello", parseError},
		{"half a message", current, `{"jsonrpc":"2.0","id":`, parseError},
		{"two messages on a line", current, ping + ping, parseError},
		{"bytes that are not text", current, "\xff\x00", parseError},
		{"a number", current, "42", invalid},
		{"null", current, "null", invalid},
		{"an empty object", current, "{}", invalid},
		{"no version", current, `{"id":7,"method":"ping"}`, []string{"7 -32600"}},
		{"no method", current, `{"jsonrpc":"2.0","id":"a"}`, []string{`"a" -32600`}},
		{"a method that is no string", current, `{"jsonrpc":"2.0","id":7,"method":1}`, []string{"7 -32600"}},
		{"an ID that is an object", current, `{"jsonrpc":"2.0","id":{},"method":"ping"}`, invalid},
		{"a huge line", current, `"` + strings.Repeat("x", maxLineBytes) + `"`, invalid},
		{"a long request", current, strings.Repeat(" ", 1<<20) + ping, answered},
		{"a byte order mark", current, "\ufeff" + ping, answered},
		{"CRLF and spaces", current, ping + " \r", answered},
		{"blank lines", current, "\n \t\r\n", nil},
		{"responses that nothing asked for", current, `{"jsonrpc":"2.0","id":9,"result":{}}` + "\n" + `{"jsonrpc":"2.0","id":null,"error":{"code":-32700}}`, nil},
		{"a batch where MCP has none", current, "[" + ping + "]", invalid},
		{"a batch where MCP has them", withBatches, "[" + ping + "]", answered},
		{"an empty batch", withBatches, "[]", invalid},
		{"a batch with bad members", withBatches, "[1," + ping + "," + ping + "]", []string{"1 0", "null -32600", "null -32600"}},
		{"a batch that is too deep", withBatches, `[{"jsonrpc":"2.0","method":"m","params":` + nested + "}]", invalid},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := exchange(t, c.version, c.input, len(c.want)); !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func FuzzStdin(f *testing.F) {
	f.Add("\ufeff[{\"jsonrpc\":\"2.0\",\"id\":1e400,\"method\":\"ping\"},{}]\r")
	f.Add(`{"jsonrpc":"2.0","id":1,"error":1}` + "\n" + `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":[]}`)
	// exchange fails the test if the server ends, or writes a line that is no response.
	f.Fuzz(func(t *testing.T, input string) { exchange(t, "2025-03-26", input, 0) })
}
