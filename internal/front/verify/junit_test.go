package verify

import (
	"encoding/xml"
	"testing"
)

func TestJUnitTellsFailuresFromChecksNotMade(t *testing.T) {
	encoded, err := JUnit([]Suite{{Name: "python", Checks: []Check{
		{Name: "privilege", Verdict: Passed}, {Name: "network", Verdict: Failed, Detail: `<open> & "wide"`}, {Name: "memory", Verdict: Unchecked, Detail: "\x1b"},
	}}})
	if err != nil {
		t.Fatal(err)
	}
	var got struct {
		Suite junitSuite `xml:"testsuite"`
	}
	if err := xml.Unmarshal(encoded, &got); err != nil {
		t.Fatalf("%v in %s", err, encoded)
	}
	s := got.Suite
	if s.Name != "python" || s.Tests != 3 || s.Failures != 1 || s.Errors != 1 || len(s.Cases) != 3 {
		t.Fatalf("got %s", encoded)
	}
	if s.Cases[0].Failure != nil || s.Cases[0].Error != nil || s.Cases[1].Failure.Message != `<open> & "wide"` || s.Cases[2].Error == nil {
		t.Errorf("got %s", encoded)
	}
}
