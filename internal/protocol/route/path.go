package route

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	// maxPathBytes is what most origins take.
	maxPathBytes = 8 << 10
	// maxDecodings is how many servers in a row are thought to decode a path.
	maxDecodings = 3
)

var (
	escape = regexp.MustCompile(`%[0-9a-fA-F]{2}`)
	// IIS reads %u002e as a dot.
	wideEscape = regexp.MustCompile(`%[uU][0-9a-fA-F]{4}`)
)

// strictly changes only what no origin tells apart: the case of an escape.
func strictly(path string) string { return escape.ReplaceAllStringFunc(path, strings.ToUpper) }

// loosely returns the segments that the most lenient origin would find in a path. It refuses one that some origin could read
// as going up, and one whose readings differ so much that none is the loosest. Its errors go on from "the path".
func loosely(path string) ([]string, error) {
	switch {
	case len(path) > maxPathBytes:
		return nil, fmt.Errorf("is longer than %d KiB", maxPathBytes>>10)
	case !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//"):
		return nil, errors.New("does not begin with one slash")
	case strings.ContainsAny(path, `\#? `) || strings.Contains(escape.ReplaceAllLiteralString(path, ""), "%"):
		return nil, errors.New(`has a \, #, space or % that is not escaped`)
	}
	decoded, err := decodeFully(path)
	if err != nil {
		return nil, err
	}
	decoded = strings.Map(fold, decoded)
	// Origins differ on whether a segment's parameters end at a slash that was encoded.
	if strings.ContainsAny(decoded, ";?#") && strings.Count(decoded, "/") > strings.Count(path, "/") {
		return nil, errors.New("has both an encoded slash and one of ; ? #")
	}
	var segments []string
	for segment := range strings.SplitSeq(decoded, "/") {
		if segment == "" {
			continue
		}
		if end := strings.IndexAny(segment, ";?#"); end >= 0 {
			segment = segment[:end]
		}
		// Windows drops dots and spaces from the end of a name. Some decoders take a plus for a space.
		if segment = strings.TrimLeft(strings.TrimRight(segment, ". +"), " +"); segment == "" {
			return nil, errors.New("has a dot segment, or one that an origin could take for it")
		}
		segments = append(segments, segment)
	}
	return segments, nil
}

// decodeFully undoes escapes and Unicode's other spellings, such as the full-width dot, until none is left.
func decodeFully(path string) (string, error) {
	for range maxDecodings + 1 {
		if !utf8.ValidString(path) || wideEscape.MatchString(path) || strings.ContainsFunc(path, unicode.IsControl) {
			return "", errors.New("has a control character, or an escape that is not UTF-8")
		}
		decoded := norm.NFKC.String(escape.ReplaceAllStringFunc(path, func(escaped string) string {
			value, _ := strconv.ParseUint(escaped[1:], 16, 8) // The pattern has two hex digits.
			return string([]byte{byte(value)})
		}))
		if decoded == path {
			return path, nil
		}
		path = decoded
	}
	return "", errors.New("is escaped too many times over")
}

// fold maps a character to what some origin takes it for, or drops one that it ignores.
func fold(r rune) rune {
	switch {
	case unicode.Is(unicode.Cf, r):
		return -1
	// Windows turns the others into a slash or a backslash, when it fits a name to a code page.
	case strings.ContainsRune(`\∕⁄∖¥₩`, r):
		return '/'
	}
	return unicode.ToLower(unicode.ToUpper(r))
}
