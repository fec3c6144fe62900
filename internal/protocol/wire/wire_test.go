package wire_test

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

func sent[T any](write func(*bytes.Buffer, T) error, value T) string {
	var b bytes.Buffer
	if err := write(&b, value); err != nil {
		panic(err)
	}
	return b.String()
}

func order(o wire.Order) string {
	return sent(func(b *bytes.Buffer, o wire.Order) error { return wire.WriteOrder(b, o) }, o)
}

func frame(f wire.Frame) string {
	return sent(func(b *bytes.Buffer, f wire.Frame) error { return wire.WriteFrame(b, f) }, f)
}

func orders(text string) []wire.Order { return slices.Collect(wire.Orders(strings.NewReader(text))) }

func frames(text string) (all []wire.Frame) {
	for f := range wire.Frames(iotest.HalfReader(strings.NewReader(text))) {
		all = append(all, f)
	}
	return all
}

func TestOrdersSurviveTheTripAfterAnyUnfinishedLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := wire.Order{Instance: "a", Job: &wire.Job{
			Argv:    []string{"<&>\u2028\n", rapid.String().Draw(t, "arg")},
			Stdin:   rapid.SliceOfN(rapid.Byte(), 1, -1).Draw(t, "stdin"),
			Outputs: rapid.SampledFrom([][]string{nil, {}, {"*"}}).Draw(t, "outputs"),
		}}
		line := order(want)
		if diff := cmp.Diff([]wire.Order{want}, orders(line[:rapid.IntRange(0, len(line)-2).Draw(t, "cut")]+line)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestInterleavedSendsYieldNoOtherJob(t *testing.T) {
	want := wire.Order{Instance: "a", Job: &wire.Job{Argv: []string{strings.Repeat("0123456789", 500)}}}
	line := order(want)
	rapid.Check(t, func(t *rapid.T) {
		mixed, rest := "", []string{line, line}
		for turn := 0; rest[0]+rest[1] != ""; turn = 1 - turn {
			n := min(rapid.IntRange(1, 40).Draw(t, "hundreds")*100, len(rest[turn]))
			mixed, rest[turn] = mixed+rest[turn][:n], rest[turn][n:]
		}
		// An intact copy may come out of the mix, and the next send always arrives.
		got := orders(mixed + line)
		if len(got) == 0 || slices.ContainsFunc(got, func(o wire.Order) bool { return !cmp.Equal(o, want) }) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestOrdersThatAreSkipped(t *testing.T) {
	line := order(wire.Order{Job: &wire.Job{Argv: []string{"abc"}}})
	for name, bad := range map[string]string{
		"valid JSON with the wrong checksum": strings.Replace(line, "abc", "abbc", 1),
		"another version":                    strings.Replace(line, `"v":2`, `"v":1`, 1),
		"an overlong line":                   order(wire.Order{Instance: strings.Repeat("a", 12<<20)}),
	} {
		if got := orders(bad + order(wire.Order{Exit: true})); len(got) != 1 || !got[0].Exit {
			t.Errorf("%s gives %d orders", name, len(got))
		}
	}
}

var samples = []wire.Frame{
	{Version: 2, Instance: "a", State: &wire.State{PodUID: "p", Jobs: []wire.JobState{{ID: "j", LastSeq: 3}}}},
	{Version: 2, Instance: "a", JobID: "j", Seq: 1, Accepted: true},
	{Version: 2, Instance: "a", JobID: "j", Seq: 2, Output: &wire.Output{Stream: wire.Stderr, Offset: 5, Data: []byte("\x00\n\xff")}},
	{Version: 2, Instance: "a", JobID: "j", Seq: 3, End: &wire.End{Started: true, Cause: wire.TimedOut, ExitCode: 137}},
	{Version: 2, Instance: "a", JobID: "k", Declined: wire.Busy},
}

func TestFramesSurviveTheTrip(t *testing.T) {
	largest := wire.Frame{Version: 2, Instance: "a", JobID: "j", Seq: 4, File: &wire.File{Name: strings.Repeat("<", 255), Data: make([]byte, 1<<20)}}
	for _, want := range append(samples, largest) {
		if got := frames(frame(want)); len(got) != 1 || frame(got[0]) != frame(want) {
			t.Errorf("frame %d does not", want.Seq)
		}
	}
}

func TestFramesThatAreSkipped(t *testing.T) {
	good := frame(samples[1])
	for name, bad := range map[string]string{
		"text":                          "panic: oh\n",
		"the end of a line":             good[9:],
		"an overlong line":              strings.Repeat(" ", 2<<20) + good,
		"another version":               `{"v":3,"instance":"a","jobID":"j","seq":1}`,
		"no job":                        `{"v":2,"instance":"a","seq":1}`,
		"a numbered refusal":            `{"v":2,"instance":"a","jobID":"j","seq":1,"declined":"busy"}`,
		"no instance":                   `{"v":1,"seq":1}`,
		"no number":                     `{"v":1,"instance":"a","end":{}}`,
		"a numbered state":              `{"v":1,"instance":"a","seq":1,"state":{}}`,
		"an unknown stream":             `{"v":1,"instance":"a","seq":1,"output":{"stream":3}}`,
		"a negative offset":             `{"v":1,"instance":"a","seq":1,"output":{"stream":1,"offset":-1}}`,
		"an offset that would overflow": `{"v":1,"instance":"a","seq":1,"output":{"stream":1,"offset":9223372036854775807}}`,
	} {
		// The last line has no end, so it is skipped too.
		if diff := cmp.Diff(samples[1:2], frames(bad+"\n"+good+strings.TrimSpace(good))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestHeartbeatsTakeAByteEachAndHideNoFrame(t *testing.T) {
	var log bytes.Buffer
	for range 1000 {
		if err := wire.WriteHeartbeat(&log); err != nil {
			t.Fatal(err)
		}
	}
	if log.Len() != 1000 || strings.Contains(log.String(), "\n") {
		t.Errorf("1,000 heartbeats are %q", &log)
	}
	if diff := cmp.Diff(samples[1:2], frames(log.String()+frame(samples[1]))); diff != "" {
		t.Error(diff)
	}
}

const version1Frames = `{"v":1,"instance":"a","state":{"podUID":"p","lastSeq":1}}
{"v":1,"instance":"a","seq":2,"end":{"started":true,"exitCode":3}}
`

func TestFramesOfVersion1AreThoseOfAJobWithoutAnID(t *testing.T) {
	want := []wire.Frame{
		{Version: 1, Instance: "a", State: &wire.State{PodUID: "p", Jobs: []wire.JobState{{LastSeq: 1}}, Version1LastSeq: 1}},
		{Version: 1, Instance: "a", Seq: 2, End: &wire.End{Started: true, ExitCode: 3}},
	}
	if diff := cmp.Diff(want, frames(version1Frames)); diff != "" {
		t.Error(diff)
	}
}

func TestOrdersOfVersion1AreAsThatRunnerReadsThem(t *testing.T) {
	for body, order := range map[string]wire.Order{
		`{"instance":"a","cancel":true}`: {Instance: "a", JobID: "j", Cancel: true},
		`{}`:                             {Instance: "a", Ping: true},
	} {
		got := sent(func(b *bytes.Buffer, o wire.Order) error { return wire.WriteOrderVersion1(b, o) }, order)
		if want := "\n" + `{"v":1,"sha256":"` + wire.Sum([]byte(body)) + `","order":` + body + "}\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzFrames(f *testing.F) {
	f.Add(version1Frames)
	for _, sample := range samples {
		f.Add(frame(sample))
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := frames(text + "\n" + frame(samples[1]))
		if len(got) == 0 || !cmp.Equal(got[len(got)-1], samples[1]) {
			t.Fatal("the frame that follows is lost")
		}
		for _, f := range got {
			if f.Version == wire.Version1 {
				continue // Nothing writes those any more.
			}
			if diff := cmp.Diff([]wire.Frame{f}, frames(frame(f)), cmpopts.EquateEmpty()); diff != "" {
				t.Error(diff)
			}
		}
	})
}

func FuzzOrders(f *testing.F) {
	f.Add(order(wire.Order{Instance: "a", Job: &wire.Job{Argv: []string{"true"}}}))
	f.Fuzz(func(t *testing.T, text string) {
		if got := orders(text + order(wire.Order{Exit: true})); len(got) == 0 || !reflect.DeepEqual(got[len(got)-1], wire.Order{Exit: true}) {
			t.Error("the order that follows is lost")
		}
	})
}

func FuzzShortenedTextFitsAndStaysText(f *testing.F) {
	f.Add("aé€😀aé€😀aé€😀aé€😀", uint8(21))
	f.Fuzz(func(t *testing.T, text string, most uint8) {
		got := wire.Shorten([]byte(text), int(most))
		if len(got) > int(most) || (utf8.ValidString(text) && !utf8.Valid(got)) || (len(text) <= int(most) && string(got) != text) {
			t.Errorf("got %q", got)
		}
	})
}
