package client_test

import (
	"encoding/json"
	"os"
	"reflect"
	"testing"
	"unicode/utf8"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// The Python client's tests read the same cases.
func TestViewOfSharedCases(t *testing.T) {
	text, err := os.ReadFile("testdata/view.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Name       string
		Status     v1alpha1.ToolExecutionStatus
		StderrTail int
		View       any
	}
	if err := json.Unmarshal(text, &cases); err != nil || len(cases) == 0 {
		t.Fatalf("read %d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			var result client.Result
			result.Status = c.Status
			view := result.View()
			if c.StderrTail != 0 {
				view = result.View(client.WithStderrTail(c.StderrTail))
			}
			var got any
			if err := json.Unmarshal([]byte(view.String()), &got); err != nil || !reflect.DeepEqual(got, c.View) {
				t.Errorf("got %v (%v), want %v", got, err, c.View)
			}
		})
	}
}

func FuzzStderrTail(f *testing.F) {
	f.Add("é /usr/lib 10.0.0.1 fd00::1:2 é", uint8(1))
	f.Fuzz(func(t *testing.T, stderr string, limit uint8) {
		var result client.Result
		result.Status.Stderr = stderr
		if tail := result.View(client.WithStderrTail(int(limit))).Stderr; len(tail) > int(limit) || !utf8.ValidString(tail) {
			t.Errorf("the tail %q is not text of at most %d bytes", tail, limit)
		}
	})
}
