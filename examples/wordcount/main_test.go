package main

import (
	"strings"
	"testing"
)

func TestCount(t *testing.T) {
	for _, tc := range []struct{ name, in, want string }{
		{"any white space separates words", `{"text": " one\ttwo\nthree "}`, "{\"words\": 3}\n"},
		{"an empty text has none", `{"text": ""}`, "{\"words\": 0}\n"},
		{"a call without a text is an error", `{}`, ""},
		{"a call that is not JSON is an error", `one two`, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var out strings.Builder
			err := count(strings.NewReader(tc.in), &out)
			if out.String() != tc.want || (err != nil) != (tc.want == "") {
				t.Errorf("got %q and error %v, want %q", out.String(), err, tc.want)
			}
		})
	}
}
