package result_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

func TestAnswers(t *testing.T) {
	quoted := func(unit string, n int) string { return `"` + strings.Repeat(unit, n) + `"` }
	for name, c := range map[string]struct {
		limit          int
		stdout, stderr string
		exitCode       int32
		want           string
		kept           bool
	}{
		"an answer may fill the limit":          {100, quoted("a", 98), "", 0, "Completed", true},
		"text is not an answer":                 {100, "hello", "log", 0, "InvalidOutput: the tool's stdout is not one JSON value", true},
		"silence is not an answer":              {100, "", "", 0, "InvalidOutput", true},
		"an answer must fit the schema":         {100, "1", "", 0, "InvalidOutput: the tool's stdout does not fit the schema: at the top level", true},
		"a failed tool owes no answer":          {100, "hello", "", 1, "NonZeroExit", true},
		"one byte over the limit keeps nothing": {100, quoted("a", 99), "log", 0, "OutputTooLarge: the answer has 101 bytes, and limits.output is 100", false},
		"escapes can outgrow the object":        {1 << 20, quoted("<", 900_000), "log", 0, "OutputTooLarge: the answer has 900002 bytes, and once escaped", false},
		"a flood of text leaves it whole":       {1 << 20, quoted("a", 900_000), strings.Repeat("e", 3<<20), 0, "Completed", true},
		"a flood of escapes leaves it whole":    {1 << 20, quoted("a", 900_000), strings.Repeat("<", 3<<20), 0, "Completed", true},
	} {
		t.Run(name, func(t *testing.T) {
			run := committed(c.limit, 0)
			run.Plan.OutputSchema = []byte(`{"type":"string"}`)
			run.Frames = slices.Concat(captured(wire.Stdout, []byte(c.stdout), c.limit), captured(wire.Stderr, []byte(c.stderr), c.limit))
			if run.Execution.Status = run.Progress(); run.Execution.Status.Stdout != "" {
				t.Error("part of the answer is shown while the tool runs")
			}
			s := run.Ended(wire.End{Started: true, ExitCode: c.exitCode, StdoutBytes: int64(len(c.stdout)), StderrBytes: int64(len(c.stderr))}, now)
			checkSize(t, run, s)
			if got := string(s.Reason) + ": " + s.Message; !strings.HasPrefix(got, c.want) {
				t.Errorf("got %s", got)
			}
			if c.kept && s.Stdout != c.stdout || !c.kept && s.Stdout != "" || *s.StdoutTruncated == c.kept || *s.StdoutBytes != int64(len(c.stdout)) {
				t.Errorf("%d of %d bytes are kept", len(s.Stdout), *s.StdoutBytes)
			}
			if (s.Stderr == "") != (c.stderr == "") || len(s.Stdout)+len(s.ExactStderr()) > c.limit {
				t.Errorf("%d bytes of stderr are kept", len(s.ExactStderr()))
			}
		})
	}
}
