package cli

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzTerminalGetsNoControls(f *testing.F) {
	f.Add("é\x1b[2J\u009b\xff", uint(1))
	f.Add("\u009b2J", uint(1))
	f.Add("😀\xf0\x9f", uint(3))
	f.Fuzz(func(t *testing.T, text string, split uint) {
		var shown strings.Builder
		out := &output{to: &shown, terminal: true}
		split %= uint(len(text) + 1)
		for _, piece := range []string{text[:split], text[split:], "\n"} {
			_, err := out.Write([]byte(piece))
			must(t, err)
		}
		obeyed := func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\n\r\t", r) }
		if got := shown.String(); !utf8.ValidString(got) || strings.ContainsFunc(got, obeyed) || got != harmless(text+"\n", "\n\r\t") {
			t.Errorf("%q, split at %d, is shown as %q", text, split, got)
		}
	})
}
