package cli

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// output is stdout or stderr. A pipe gets the exact bytes, and a terminal nothing that it would obey.
type output struct {
	to       io.Writer
	terminal bool
	partial  []byte // the start of a character, whose end the next write may bring
	midLine  bool
}

func (o *output) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	o.midLine = data[len(data)-1] != '\n'
	if !o.terminal {
		return o.to.Write(data)
	}
	text := string(o.partial) + string(data)
	end := len(text)
	for i := max(0, len(text)-utf8.UTFMax+1); i < end; i++ {
		if !utf8.FullRuneInString(text[i:]) {
			end = i
		}
	}
	o.partial = []byte(text[end:])
	// A carriage return stays, for progress bars: it reaches only the line that the tool is writing.
	if _, err := io.WriteString(o.to, harmless(text[:end], "\n\r\t")); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (o *output) endLine() {
	if o.midLine {
		fmt.Fprintln(o)
	}
}

// harmless spells out control characters other than those in keep, marks that reorder text, and bytes that are not UTF-8.
func harmless(text, keep string) string {
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case strings.ContainsRune(keep, r):
			safe.WriteRune(r)
		case r < ' ' || (r == utf8.RuneError && size == 1):
			fmt.Fprintf(&safe, `\x%02x`, text[0])
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			// JSON leaves these as they are, and stays valid in this spelling.
			fmt.Fprintf(&safe, `\u%04x`, r)
		default:
			safe.WriteRune(r)
		}
		text = text[size:]
	}
	return safe.String()
}

// oneLine makes text fit for a message or a table's cell, where it must not pass for a line of its own.
func oneLine(text string) string {
	return harmless(strings.ReplaceAll(strings.TrimSpace(text), "\n", " "), "")
}
