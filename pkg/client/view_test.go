package client_test

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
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
		Name        string
		Spec        v1alpha1.ToolExecutionSpec
		OutputLimit int
		Status      v1alpha1.ToolExecutionStatus
		StderrTail  int
		Tool        *v1alpha1.Tool
		View        any
	}
	if err := json.Unmarshal(text, &cases); err != nil || len(cases) == 0 {
		t.Fatalf("read %d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			var result client.Result
			result.Spec, result.Status = c.Spec, c.Status
			var options []client.ViewOption
			if c.Tool != nil {
				options = append(options, client.WithStderrOf(c.Tool, c.StderrTail))
			} else if c.StderrTail != 0 {
				options = append(options, client.WithStderrTail(c.StderrTail))
			}
			if c.OutputLimit != 0 {
				options = append(options, client.WithOutputLimit(c.OutputLimit))
			}
			view := result.View(options...)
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

func FuzzALineOfTheScriptIsShownAsItIs(f *testing.F) {
	f.Add("open('/mnt/data/b.txt', 'w')")
	f.Add("curl http://10.0.0.1/a,/b file:///etc/c [fd00::1:2]:80 db.team.svc 0xdeadbeef /a/../b.")
	f.Fuzz(func(t *testing.T, line string) {
		line = strings.ToValidUTF8(line, "")
		var result client.Result
		result.Spec.Call.Script, result.Status.Stderr = &line, line
		if got := result.View(client.WithStderrTail(10 * len(line))).Stderr; got != line {
			t.Errorf("%q is shown as %q", line, got)
		}
	})
}

// The Python client's tests read the same cases.
func TestAdviceOfSharedCases(t *testing.T) {
	text, err := os.ReadFile("testdata/advice.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Name, File, Advice string
		Status             v1alpha1.ToolExecutionStatus
	}
	if err := json.Unmarshal(text, &cases); err != nil || len(cases) == 0 {
		t.Fatalf("read %d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			var result client.Result
			result.Status = c.Status
			err := result.Decode(new(any))
			if c.File != "" {
				_, err = result.File(c.File)
			}
			if err == nil || !strings.HasSuffix(err.Error(), "; "+c.Advice) {
				t.Errorf("got %v, want the advice %q", err, c.Advice)
			}
		})
	}
}
