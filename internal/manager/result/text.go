package result

import (
	"strings"
	"unicode/utf8"
)

const maxMessageBytes = 1024

// text replaces what is not UTF-8, and the characters that break a reader of the status: kubectl's YAML printer
// rejects DEL, the C1 controls, U+FFFE and U+FFFF, and many stores reject NUL.
func text(data string) string {
	return strings.Map(func(r rune) rune {
		if r == 0 || (r >= 0x7f && r <= 0x9f) || r == 0xfffe || r == 0xffff {
			return utf8.RuneError
		}
		return r
	}, data)
}

// Message bounds a message, which may quote a tool or another component, and makes it safe to store.
func Message(message string) string {
	if message = text(message); len(message) > maxMessageBytes {
		return string(trimEnd([]byte(message[:maxMessageBytes-3]))) + "..."
	}
	return message
}

// trimEnd drops a character that a cut left unfinished.
func trimEnd(data []byte) []byte {
	for i := len(data) - 1; i >= max(len(data)-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				return data[:i]
			}
			break
		}
	}
	return data
}

// trimStart drops the rest of a character that began before a cut.
func trimStart(data []byte) []byte {
	for i := range min(len(data), utf8.UTFMax) {
		if utf8.RuneStart(data[i]) {
			return data[i:]
		}
	}
	return data
}
