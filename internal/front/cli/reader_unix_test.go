//go:build unix

package cli

import (
	"bufio"
	"os"
	"strings"
	"testing"
)

// headOne returns a pipe whose reader leaves after one line.
func headOne(t *testing.T) *os.File {
	t.Helper()
	reader, writer, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { _ = writer.Close() })
	go func() {
		_, _ = bufio.NewReader(reader).ReadString('\n')
		_ = reader.Close()
	}()
	return writer
}

func TestAReaderThatLeavesIsNoticedWithoutAWrite(t *testing.T) {
	t.Parallel()
	for args, cancels := range map[string]bool{"run python": true, "logs -f call": false} {
		t.Run(args, func(t *testing.T) {
			t.Parallel()
			s := serve(t, running("first\n"))
			if strings.HasPrefix(args, "logs") {
				s.alreadyCalled()
			}
			plugin(t.Context(), t, s.url, Environment{Out: headOne(t)}, strings.Fields(args)...).failsWith(t, "its reader has gone")
			if s.wasCancelled() != cancels {
				t.Errorf("cancelled: %v, want %v", s.wasCancelled(), cancels)
			}
		})
	}
}

func TestACallThatEndsAsItsReaderLeavesKeepsItsExitCode(t *testing.T) {
	t.Parallel()
	s := serveUntil(t, completed("only\n"), running("only\n"))
	if got := plugin(t.Context(), t, s.url, Environment{Out: headOne(t)}, "run", "python"); got != (ending{}) {
		t.Errorf("got %#v", got)
	}
}
