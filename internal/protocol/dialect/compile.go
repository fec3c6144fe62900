package dialect

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// MaxSchemaBytes bounds a schema.
	MaxSchemaBytes = 64 << 10
	// Location is the URL under which a compiler from NewCompiler knows its schema.
	Location = "tool:///schema.json"
)

// NewCompiler returns a compiler that holds a schema of draft 2020-12, or of the draft that its $schema names.
// Each pattern that needs backtracking goes through bound, which must limit the time that it takes to match.
func NewCompiler(source []byte, bound func(*regexp2.Regexp) jsonschema.Regexp) (*jsonschema.Compiler, error) {
	if len(source) > MaxSchemaBytes {
		return nil, fmt.Errorf("has %d bytes, and the limit is 64 KiB", len(source))
	}
	document, _, err := Parse(source)
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(refusingLoader{}) // The default reads local files.
	compiler.UseRegexpEngine(func(source string) (jsonschema.Regexp, error) {
		// Go's engine takes linear time. zod and pydantic also emit lookaheads, which it lacks.
		if linear, err := regexp.Compile(source); err == nil {
			return linear, nil
		}
		pattern, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode)
		if err != nil {
			return nil, err
		}
		return bound(pattern), nil
	})
	if err := compiler.AddResource(Location, document); err != nil {
		return nil, fmt.Errorf("is not a JSON Schema: %w", err)
	}
	return compiler, nil
}

// ValidSchema says whether the manager would accept a schema.
func ValidSchema(source []byte) bool {
	compiler, err := NewCompiler(source, func(pattern *regexp2.Regexp) jsonschema.Regexp { return neverRun{pattern} })
	if err == nil {
		_, err = compiler.Compile(Location)
	}
	return err == nil
}

type refusingLoader struct{}

func (refusingLoader) Load(string) (any, error) { return nil, errors.New("refused") }

// neverRun is a pattern of a schema that checks no value.
type neverRun struct{ fmt.Stringer }

func (neverRun) MatchString(string) bool { return false }
