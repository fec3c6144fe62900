package schema_test

import (
	"fmt"
	"testing"
)

// These follow the shapes that the generators emit.
const (
	pydantic = `{"$defs":{
		"Cat":{"properties":{"kind":{"const":"cat","title":"Kind","type":"string"},"lives":{"exclusiveMinimum":0,"type":"integer"}},"required":["kind","lives"],"type":"object"},
		"Dog":{"properties":{"kind":{"const":"dog","type":"string"},"pups":{"default":[],"items":{"$ref":"#/$defs/Dog"},"type":"array"}},"required":["kind"],"type":"object"}},
	"properties":{
		"pet":{"discriminator":{"mapping":{"cat":"#/$defs/Cat","dog":"#/$defs/Dog"},"propertyName":"kind"},"oneOf":[{"$ref":"#/$defs/Cat"},{"$ref":"#/$defs/Dog"}]},
		"name":{"anyOf":[{"pattern":"^\\p{L}+$","type":"string"},{"type":"null"}],"default":null},
		"price":{"anyOf":[{"type":"number"},{"pattern":"^(?!^[-+.]*$)[+-]?0*\\d*\\.?\\d*$","type":"string"}]},
		"at":{"maxItems":2,"minItems":2,"prefixItems":[{"type":"number"},{"type":"number"}],"type":"array"}},
	"required":["pet"],"title":"Model","type":"object"}`
	zod3 = `{"$schema":"http://json-schema.org/draft-07/schema#","$ref":"#/definitions/User","definitions":{"User":{
	"type":"object","additionalProperties":false,"properties":{
		"email":{"type":"string","format":"email"},"backup":{"$ref":"#/definitions/User/properties/email"},
		"note":{"anyOf":[{"not":{}},{"type":["string","null"]}]},
		"pair":{"type":"array","minItems":2,"maxItems":2,"items":[{"type":"string"},{"type":"number"}]}}}}}`
	zod4 = `{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object","additionalProperties":false,"properties":{
		"email":{"type":"string","format":"email","pattern":"^(?!\\.)(?!.*\\.\\.)([A-Za-z0-9_'+\\-\\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\\-]*\\.)+[A-Za-z]{2,}$"},
		"age":{"type":"integer","minimum":-9007199254740991,"maximum":9007199254740991},
		"tags":{"type":"object","propertyNames":{"type":"string","maxLength":2},"additionalProperties":{"type":"boolean"}},
		"boss":{"anyOf":[{"$ref":"#"},{"type":"null"}]}}}`
)

func TestGeneratedSchemas(t *testing.T) {
	for name, c := range map[string]struct{ schema, data, want string }{
		"pydantic takes a fitting model":     {pydantic, `{"pet":{"kind":"dog","pups":[{"kind":"dog"}]},"name":"Žofie","price":"1.5","at":[1,2]}`, ""},
		"pydantic takes null for an option":  {pydantic, `{"pet":{"kind":"cat","lives":9},"name":null}`, ""},
		"pydantic explains a union's member": {pydantic, `{"pet":{"kind":"cat","lives":0}}`, "at /pet/lives: must be more than 0 (exclusiveMinimum, in one choice of oneOf)"},
		"pydantic explains an option":        {pydantic, `{"pet":{"kind":"dog"},"name":"R2"}`, `at /name: must match ^\p{L}+$`},
		"zod 3 takes a fitting object":       {zod3, `{"email":"a@example.com","note":null,"pair":["a",1]}`, ""},
		"zod 3 checks a format":              {zod3, `{"backup":"a"}`, "at /backup: must be a valid email (format)"},
		"zod 3 checks a tuple":               {zod3, `{"pair":["a","b"]}`, "at /pair/1: must be of type number"},
		"zod 4 takes a fitting object":       {zod4, `{"email":"a.b@example.com","age":3,"tags":{"a":true},"boss":{"boss":null}}`, ""},
		"zod 4 checks a lookahead":           {zod4, `{"boss":{"email":"a..b@example.com"}}`, "at /boss/email: must match"},
		"zod 4 checks a record's keys":       {zod4, `{"tags":{"abc":true}}`, "at /tags: invalid propertyName 'abc'"},
	} {
		t.Run(name, func(t *testing.T) { check(t, c.schema, c.data, c.want) })
	}
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct{ pattern, fitting, other string }{
		{`^\p{L}+$`, "é", "1"},
		{`^(?!x)\p{L}+$`, "é", "p{L}"},
		{`^(?!x)[\p{L}\p{N}_\-]+$`, "é-1", "{"},
		{`^(?!x)a\_\@\/$`, "a_@/", "a"},
		{`^[\u0041-\u005a]$`, "B", "b"},
		{`^\u{1F600}$`, "😀", "u"},
		{`^(?!x)\d$`, "1", "٣"},
		{`^(?!x)a$`, "a", "a\n"},
		{`^(a|b)\1$`, "aa", "ab"},
	} {
		t.Run(c.pattern, func(t *testing.T) {
			source := fmt.Sprintf(`{"pattern":%q}`, c.pattern)
			check(t, source, fmt.Sprintf("%q", c.fitting), "")
			check(t, source, fmt.Sprintf("%q", c.other), "must match")
		})
	}
	check(t, `{"pattern":"^\\p{Extended_Pictographic}$"}`, `"😀"`, "is not a JSON Schema: at /pattern")
}
