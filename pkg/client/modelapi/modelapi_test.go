package modelapi_test

import (
	"encoding/json"
	"flag"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolcell/toolcell/pkg/client/modelapi"
)

// TestMain seeds the property tests. -rapid.seed overrides it, and 0 picks a seed at random.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// Clients remember permissions by these names, so a release may not change them.
func TestNamesAreStable(t *testing.T) {
	for tool, want := range map[string]string{
		"db-query":              "db-query",
		"py.3":                  "py_3",
		strings.Repeat("a", 64): strings.Repeat("a", 64),
		strings.Repeat("a", 80): strings.Repeat("a", 46) + "_-0f45e858fbc4176c",
	} {
		if got := modelapi.Name(tool); got != want {
			t.Errorf("%s is offered as %s, want %s", tool, got, want)
		}
	}
}

func TestNamesAreAcceptedAndDistinct(t *testing.T) {
	accepted := regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	rapid.Check(t, func(t *rapid.T) {
		stem := strings.Repeat("a", rapid.IntRange(1, 70).Draw(t, "length"))
		owners := map[string]string{}
		for _, ending := range rapid.SliceOfDistinct(rapid.StringMatching(`([.-]?[ab]){0,4}`), rapid.ID).Draw(t, "endings") {
			tool := stem + ending
			name := modelapi.Name(tool)
			if !accepted.MatchString(name) || owners[name] != "" || modelapi.Name(name) != name {
				t.Fatalf("%s is offered as %s, beside %v", tool, name, owners)
			}
			owners[name] = tool
		}
	})
}

func FuzzInput(f *testing.F) {
	f.Add(`{"type":"object"}`)
	f.Add(`{"type":["array",{}],"items":{"$ref":"#"}}`)
	f.Add(`{"type":"object","oneOf":[{}],"properties":{"a":{"$ref":"#/oneOf/0"}}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		s := modelapi.Input([]byte(schema)).Object
		if _, err := json.Marshal(s); err != nil || s["type"] != "object" || s["properties"] == nil || s["oneOf"] != nil {
			t.Errorf("a model API would refuse %v (%v)", s, err)
		}
	})
}
