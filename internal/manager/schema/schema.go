package schema

import (
	"errors"
	"fmt"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"k8s.io/utils/lru"

	"github.com/toolcell/toolcell/internal/protocol/dialect"
)

const negationLocation = "tool:///negation.json"

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	mu       sync.Mutex // The meter serves one check at a time.
	compiled *jsonschema.Schema
	// negation fits what compiled does not. Under a not, the validator stops early and keeps no details.
	negation *jsonschema.Schema
	meter    *meter
}

type compilation struct {
	schema *Schema
	err    error
}

// compiled saves compiling a Tool's schemas again for every call.
var compiled = lru.New(256)

// Compile reads a schema of draft 2020-12, or of the draft that its $schema names.
func Compile(source []byte) (*Schema, error) {
	if len(source) > dialect.MaxSchemaBytes {
		return compile(source) // It is refused at once, and would only fill the cache.
	}
	if known, ok := compiled.Get(string(source)); ok {
		return known.(compilation).schema, known.(compilation).err
	}
	schema, err := compile(source)
	compiled.Add(string(source), compilation{schema, err})
	return schema, err
}

func compile(source []byte) (*Schema, error) {
	s := &Schema{meter: &meter{}}
	compiler, err := dialect.NewCompiler(source, s.meter.timed)
	if err != nil {
		return nil, err
	}
	s.compiled, err = compiler.Compile(dialect.Location)
	if err == nil {
		err = compiler.AddResource(negationLocation, map[string]any{"not": map[string]any{"$ref": dialect.Location}})
	}
	if err == nil {
		s.negation, err = compiler.Compile(negationLocation)
	}

	var outside *jsonschema.LoadURLError
	var malformed *jsonschema.SchemaValidationError
	switch {
	case errors.As(err, &outside):
		return nil, fmt.Errorf("refers to %s; a $ref can point only inside the schema, such as #/$defs/name", outside.URL)
	case errors.As(err, &malformed):
		return nil, fmt.Errorf("is not a JSON Schema: %w", explain(malformed.Err))
	case err != nil:
		return nil, fmt.Errorf("is not a JSON Schema: %w", err)
	}
	s.meter.attach(s.compiled)
	return s, nil
}

// Check says whether data is one JSON value that fits the schema. With an empty source, any JSON value does.
func Check(source, data []byte) error {
	value, size, err := dialect.Parse(data)
	if err != nil || len(source) == 0 {
		return err
	}
	s, err := Compile(source)
	if err != nil {
		return fmt.Errorf("cannot be checked: the schema %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var fits bool
	if err := s.meter.run(stepsToJudge(size), func() { fits = s.negation.Validate(value) != nil }); err != nil || fits {
		return err
	}
	var problems error
	if s.meter.run(stepsToExplain(size), func() { problems = s.compiled.Validate(value) }) != nil {
		return errors.New("does not fit the schema, and is too large to say where; try a smaller or less nested value")
	}
	return fmt.Errorf("does not fit the schema: %w", explain(problems))
}
