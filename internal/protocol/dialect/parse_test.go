package dialect

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"a":[1.0,null,"\ud800"],"b":{}}`, `{"a":1,"a":2}`, `1e1000`, `[] []`, "\xff", strings.Repeat("[", 70)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, _, err := Parse(data)
		if err != nil {
			return
		}
		var want any
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if !json.Valid(data) || decoder.Decode(&want) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v, and encoding/json reads %#v", got, want)
		}
	})
}

func values(depth int) *rapid.Generator[any] {
	number := rapid.Map(rapid.StringMatching(`-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,9})?(e-?[0-9]{1,3})?`), func(s string) any { return json.Number(s) })
	scalar := rapid.OneOf(rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.String().AsAny(), number)
	if depth == 0 {
		return scalar
	}
	inner := values(depth - 1)
	return rapid.OneOf(scalar, rapid.SliceOfN(inner, 0, 4).AsAny(), rapid.MapOfN(rapid.String(), inner, 0, 4).AsAny())
}

func TestAnyValueIsReadBackUnlessAKeyRepeats(t *testing.T) {
	generator := values(4)
	rapid.Check(t, func(t *rapid.T) {
		want := generator.Draw(t, "value")
		data, _ := json.Marshal(want)
		if got, _, err := Parse(data); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %#v, %v", got, err)
		}
		if _, _, err := Parse([]byte(`{"k":` + string(data) + `,"k":0}`)); err == nil || !strings.Contains(err.Error(), "duplicate key at /k;") {
			t.Fatalf("got %v", err)
		}
	})
}
