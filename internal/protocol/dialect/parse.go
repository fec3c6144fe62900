package dialect

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// MaxDepth bounds the nesting of a schema, an input and an answer.
	MaxDepth = 64
	// maxNumberLength, with longExponent, bounds the cost of the validator's exact arithmetic.
	maxNumberLength = 400
)

var longExponent = regexp.MustCompile(`[eE][-+]?0*[1-9][0-9]{3}`)

// Extent is how many values some JSON holds, and how deep the deepest lies.
type Extent struct{ Values, Depth int }

// Parse reads exactly one JSON value, and measures it. It refuses a key that occurs twice, since the
// validator and the tool might each read a different one.
func Parse(data []byte) (value any, size Extent, _ error) {
	if !utf8.Valid(data) {
		return nil, size, errors.New("is not JSON: it is not UTF-8")
	}
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		var syntax *json.SyntaxError
		if errors.As(err, &syntax) {
			return nil, size, fmt.Errorf("is not one JSON value: %w, at byte %d", err, syntax.Offset)
		}
		return nil, size, fmt.Errorf("is not one JSON value: %w", err)
	}
	p := parser{Decoder: json.NewDecoder(bytes.NewReader(data))}
	p.UseNumber()
	value, err := p.value(nil)
	return value, p.size, err
}

type parser struct {
	*json.Decoder
	size Extent
}

func (p *parser) value(path []string) (any, error) {
	p.size = Extent{p.size.Values + 1, max(p.size.Depth, len(path))}
	token, err := p.Token()
	if number, ok := token.(json.Number); ok && (len(number) > maxNumberLength || longExponent.MatchString(string(number))) {
		return nil, fmt.Errorf("has a number at %s of more than %d digits, or with an exponent over 999", Pointer(path), maxNumberLength)
	}
	if _, nests := token.(json.Delim); err != nil || !nests {
		return token, err
	}
	if len(path) >= MaxDepth {
		return nil, fmt.Errorf("is nested more than %d deep", MaxDepth)
	}
	var value any
	if token == json.Delim('{') {
		value, err = p.object(path)
	} else {
		value, err = p.array(path)
	}
	if err == nil {
		_, err = p.Token()
	}
	return value, err
}

func (p *parser) object(path []string) (map[string]any, error) {
	object := map[string]any{}
	for p.More() {
		token, err := p.Token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string)
		if _, twice := object[key]; twice {
			return nil, fmt.Errorf("has a duplicate key at %s; give each key once", Pointer(append(path, key)))
		}
		if object[key], err = p.value(append(path, key)); err != nil {
			return nil, err
		}
	}
	return object, nil
}

func (p *parser) array(path []string) ([]any, error) {
	array := []any{}
	for p.More() {
		item, err := p.value(append(path, strconv.Itoa(len(array))))
		if err != nil {
			return nil, err
		}
		array = append(array, item)
	}
	return array, nil
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// Pointer spells a path as a JSON pointer (RFC 6901).
func Pointer(path []string) string {
	if len(path) == 0 {
		return "the top level"
	}
	var text strings.Builder
	for _, part := range path {
		fmt.Fprintf(&text, "/%.64s", pointerEscapes.Replace(part))
	}
	return text.String()
}
