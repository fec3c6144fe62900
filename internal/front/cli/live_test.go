package cli

import (
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

func withTail(offset int64, text string) status {
	s := running("a\n")
	s.StdoutTail = &v1alpha1.Tail{Offset: offset, Text: text}
	return s
}

func TestOutputBeyondTheBeginning(t *testing.T) {
	t.Parallel()
	const skipped = "toolcell: skipped 2 bytes of stdout; once it has finished, kubectl toolcell logs call prints all that is kept\n"
	const behind = "toolcell: stdout is ahead of what can be shown live, so the rest comes at the finish; --skip-ahead would show recent output\n"
	withGap := []status{withTail(4, "c\n"), withTail(6, "d\n"), completed("a\nb\nc\nd\ne\n")}
	for _, c := range []struct {
		name, args string
		env        Environment
		states     []status
		want       ending
	}{
		{"a pipe gets a tail that joins on, though the result lacks it", "run python", Environment{}, []status{withTail(2, "b\nc\n"), cut("a\n", "d\n", 8)}, ending{0, "a\nb\nc\nd\n", ""}},
		{"a pipe waits for what lies in a gap", "run python", Environment{}, withGap, ending{0, "a\nb\nc\nd\ne\n", ""}},
		{"and a user who watches is told once", "logs -f call", Environment{ErrIsTerminal: true}, withGap, ending{0, "a\nb\nc\nd\ne\n", behind}},
		{"a terminal skips the gap", "run python", terminal, withGap, ending{0, "a\nc\nd\ne\n", skipped}},
		{"so does a pipe that asks to", "logs -f --skip-ahead call", Environment{}, withGap, ending{0, "a\nc\nd\ne\n", skipped}},
		{"logs without -f shows what is recent", "logs call", Environment{}, withGap, ending{0, "a\nc\n", skipped}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := serve(t, c.states...)
			if strings.HasPrefix(c.args, "logs") {
				s.alreadyCalled()
			}
			if got := plugin(t.Context(), t, s.url, c.env, strings.Fields(c.args)...); got != c.want {
				t.Errorf("got %#v, want %#v", got, c.want)
			}
		})
	}
	t.Run("describe shows the gap", func(t *testing.T) {
		t.Parallel()
		plugin(t.Context(), t, serve(t, withGap...).alreadyCalled().url, Environment{}, "describe", "call").prints(t, `\[2 bytes left out\]\n  c\n`)
	})
}
