package schema

import (
	"errors"
	"reflect"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolcell/toolcell/internal/protocol/dialect"
)

const (
	// A check may take baseSteps, and stepsPerValue for each value in the JSON, up to maxSteps.
	baseSteps     = 100_000
	stepsPerValue = 16
	maxSteps      = 3_000_000
	// explainingBytes is how much memory the problems of one check may hold. Each step may add one, of
	// problemBytes and of levelBytes for each level of its path.
	explainingBytes = 64 << 20
	problemBytes    = 250
	levelBytes      = 16
	// backtrackingTime is how long one check may spend in patterns that need backtracking.
	backtrackingTime = time.Second
)

var errTooCostly = errors.New("takes too much work to check against the schema; make it smaller or less nested")

// meter bounds the work of a check. A recursive anyOf takes time exponential in the depth of the JSON, and the
// validator has no way to stop, so the meter panics and run recovers.
type meter struct {
	steps        int
	backtracking time.Duration
}

func stepsToJudge(e dialect.Extent) int { return min(baseSteps+stepsPerValue*e.Values, maxSteps) }

func stepsToExplain(e dialect.Extent) int {
	return explainingBytes / (problemBytes + levelBytes*e.Depth)
}

func (m *meter) run(steps int, check func()) (err error) {
	*m = meter{steps: steps, backtracking: backtrackingTime}
	defer func() {
		if r := recover(); r == any(m) {
			err = errTooCostly
		} else if r != nil {
			panic(r)
		}
	}()
	check()
	return nil
}

// attach charges a step for each use of each subschema. It hooks into format, which is checked before any recursion.
func (m *meter) attach(root *jsonschema.Schema) {
	seen := map[*jsonschema.Schema]bool{}
	var visit func(reflect.Value)
	visit = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Pointer, reflect.Interface:
			if s, ok := v.Interface().(*jsonschema.Schema); ok && s != nil {
				if seen[s] {
					return
				}
				seen[s], s.Format = true, m.charging(s)
			}
			visit(v.Elem())
		case reflect.Struct:
			for field, value := range v.Fields() {
				if field.IsExported() {
					visit(value)
				}
			}
		case reflect.Slice, reflect.Map:
			for _, item := range v.Seq2() {
				visit(item)
			}
		}
	}
	visit(reflect.ValueOf(root))
}

// charging also charges for a subschema's choices and a value's members, since those that fail on their type never
// reach their own hook.
func (m *meter) charging(s *jsonschema.Schema) *jsonschema.Format {
	format, own := s.Format, 1+len(s.AnyOf)+len(s.OneOf)+len(s.AllOf)
	if format == nil {
		format = &jsonschema.Format{Validate: func(any) error { return nil }}
	}
	return &jsonschema.Format{Name: format.Name, Validate: func(value any) error {
		if v := reflect.ValueOf(value); s.Ref == nil && (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) {
			m.steps -= v.Len()
		}
		if m.steps -= own; m.steps < 0 {
			panic(m)
		}
		return format.Validate(value)
	}}
}

// timed charges the meter for the time that a pattern spends backtracking.
func (m *meter) timed(pattern *regexp2.Regexp) jsonschema.Regexp {
	pattern.MatchTimeout = backtrackingTime
	return backtracker{pattern, m}
}

type backtracker struct {
	pattern *regexp2.Regexp
	meter   *meter
}

func (b backtracker) String() string { return b.pattern.String() }

func (b backtracker) MatchString(text string) bool {
	began := time.Now()
	matched, err := b.pattern.MatchString(text)
	if b.meter.backtracking -= time.Since(began); err != nil || b.meter.backtracking < 0 {
		panic(b.meter)
	}
	return matched
}
