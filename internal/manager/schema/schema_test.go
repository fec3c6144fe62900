package schema_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolcell/toolcell/internal/manager/schema"
	"github.com/toolcell/toolcell/internal/protocol/dialect"
)

// check expects an error that contains want, or none if want is empty.
func check(t *testing.T, source, data, want string) {
	t.Helper()
	if err := schema.Check([]byte(source), []byte(data)); (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
		t.Errorf("%.80s: got %v, want %q", data, err, want)
	}
	if _, err := schema.Compile([]byte(source)); dialect.ValidSchema([]byte(source)) != (err == nil) {
		t.Errorf("%.80s: ValidSchema disagrees with Compile, whose error is %v", source, err)
	}
}

func nested(depth int, inner string) string {
	return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
}

func TestCheck(t *testing.T) {
	for name, c := range map[string]struct{ schema, data, want string }{
		"a long string names its place and rule": {`{"properties":{"q":{"maxLength":2}}}`, `{"q":"abc"}`, "does not fit the schema: at /q: must have at most 2 characters, not 3 (maxLength)"},
		"a wrong type names both types":          {`{"items":{"type":"integer"}}`, `[1,"2"]`, "at /1: must be of type integer, not string (type)"},
		"a missing property is named":            {`{"required":["q"]}`, `{}`, "at the top level: missing property 'q' (required)"},
		"an extra property is named":             {`{"additionalProperties":false}`, `{"x":1}`, "'x' not allowed (additionalProperties)"},
		"an enum lists its values":               {`{"enum":["a","b"]}`, `"c"`, "one of 'a', 'b' (enum)"},
		"a bound is plain decimal":               {`{"maximum":1000000.5}`, `2e6`, "must be at most 1000000.5 (maximum)"},
		"a pointer is escaped":                   {`{"additionalProperties":{"minimum":1}}`, `{"a/b~":0}`, "at /a~1b~0: must be at least 1"},
		"many problems are cut short":            {`{"items":false}`, `[1,2,3,4,5,6,7]`, "at /4: is not allowed; remove it (schema); and more"},
		"a default is not filled in":             {`{"properties":{"n":{"default":1}},"required":["n"]}`, `{}`, "(required)"},
		"a large integer stays exact":            {`{"maximum":9007199254740992}`, `9007199254740993`, "(maximum)"},
		"format is a note in draft 2020-12":      {`{"format":"email"}`, `"x"`, ""},
		"a dynamic reference is followed":        {`{"$dynamicAnchor":"n","type":"array","items":{"$dynamicRef":"#n"}}`, `[[1]]`, "at /0/0"},
		"a duplicate key is refused":             {``, `[{"a":1,"\u0061":2}]`, "duplicate key at /0/a"},
		"a key may recur in another object":      {``, `{"a":{"a":1}}`, ""},
		"nothing is not JSON":                    {``, ``, "is not one JSON value"},
		"two values are not one":                 {``, `{} {}`, "at byte 4"},
		"bytes must be UTF-8":                    {``, "\"\xff\"", "not UTF-8"},
		"the deepest nesting is taken":           {``, nested(64, "1"), ""},
		"deeper nesting is refused":              {``, nested(65, ""), "more than 64 deep"},
		"the largest numbers are taken":          {`{"items":{"multipleOf":1}}`, "[1e999," + strings.Repeat("9", 400) + "]", ""},
		"a longer number is refused":             {``, strings.Repeat("9", 401), "more than 400 digits"},
		"a longer exponent is refused":           {``, `{"n":1e-01000}`, "has a number at /n"},
		"a malformed schema names its place":     {`{"properties":{"a":{"minLength":"1"}}}`, `1`, "is not a JSON Schema: at /properties/a/minLength"},
		"a malformed pattern is refused":         {`{"pattern":"("}`, `1`, "is not a JSON Schema: at /pattern"},
		"a dangling reference is refused":        {`{"$ref":"#/$defs/a"}`, `1`, "is not a JSON Schema"},
		"a reference to itself ends":             {`{"$ref":"#"}`, `1`, "cycle"},
		"a large schema is refused":              {`{"title":"` + strings.Repeat("x", dialect.MaxSchemaBytes) + `"}`, `1`, "64 KiB"},
	} {
		t.Run(name, func(t *testing.T) { check(t, c.schema, c.data, c.want) })
	}
}

func TestAReferenceReadsNothingOutside(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = w.Write([]byte("{}"))
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := jsonschema.NewCompiler().Compile("file://" + file); err != nil {
		t.Fatalf("the library does not read the file even without the guard: %v", err)
	}
	for _, form := range []string{`{"$ref":%q}`, `{"$dynamicRef":%q}`, `{"$schema":%q}`, `{"$id":%q,"$ref":"beside.json"}`} {
		for _, target := range []string{"file://" + file, server.URL + "/other.json"} {
			check(t, fmt.Sprintf(form, target), `1`, "only inside the schema")
		}
	}
	if n := requests.Load(); n > 0 {
		t.Errorf("the server saw %d requests", n)
	}
}

func TestCostlyChecksEnd(t *testing.T) {
	const recursive = `{"anyOf":[{"type":"array","items":{"$ref":"#"}},{"type":"array","items":{"$ref":"#"},"minItems":1}]}`
	wide := strings.Repeat("1,", 90_000) + "1"
	for name, c := range map[string]struct{ schema, data, want, fitting string }{
		"a recursive anyOf":                 {recursive, nested(60, "1"), "too much work", nested(60, "")},
		"a recursive anyOf over wide JSON":  {recursive, nested(60, wide), "too much work", `[]`},
		"a problem in each of many items":   {`{"type":"array","items":{"$ref":"#"}}`, nested(60, wide), "does not fit", `[]`},
		"a catastrophic lookahead":          {`{"pattern":"^(?=a)(a+)+$"}`, `"` + strings.Repeat("a", 64) + `!"`, "too much work", `"aa"`},
		"a catastrophic pattern, otherwise": {`{"pattern":"^(a+)+$"}`, `"` + strings.Repeat("a", 64) + `!"`, "must match", `"aa"`},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			check(t, c.schema, c.data, c.want)
			runtime.ReadMemStats(&after)
			allocated := (after.TotalAlloc - before.TotalAlloc) >> 20
			if t.Logf("%d MiB allocated", allocated); allocated > 512 {
				t.Error("that is more than a manager can spare")
			}
			check(t, c.schema, c.fitting, "")
		})
	}
}

func TestLargeOrdinaryJSONIsChecked(t *testing.T) {
	const rows = `{"items":{"items":{"anyOf":[{"type":"string"},{"type":"integer"},{"type":"null"}]}}}`
	check(t, rows, "["+strings.Repeat(`[1,"a",null],`, 80_000)+"[]]", "")
	check(t, rows, "["+strings.Repeat(`[1,"a",null],`, 10_000)+"[true]]", "at /10000/0")
}
