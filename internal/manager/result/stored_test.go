package result_test

import (
	"crypto/ed25519"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/protocol/permit"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

var someSum = wire.Sum(nil)

// held describes a file whose content only the runner has.
func held(name string, size int64) wire.Frame {
	return wire.Frame{File: &wire.File{Name: name, Size: size, SHA256: someSum}}
}

func withStore(run result.Run) result.Run {
	run.Plan.Store = &wire.Store{MaxFileBytes: 1000, MaxCallBytes: 2000, MaxFiles: 3}
	return run
}

// collected finishes a run as the controller does, with outcomeOf in place of the store.
func collected(run result.Run, end wire.End, outcomeOf func(result.Leftover) result.Outcome) result.Status {
	s := run.Ended(end, now)
	leftovers, outcomes := run.Leftovers(s, end)
	for _, l := range leftovers {
		outcomes[l.Object] = outcomeOf(l)
	}
	return result.WithOutcomes(s, end, outcomes)
}

// fromWhere has a URL say where the content came from.
func fromWhere(l result.Leftover) result.Outcome {
	if l.Data != nil && wire.Sum(l.Data) == l.SHA256 {
		return result.Outcome{URL: "frames"}
	}
	return result.Outcome{URL: "pod"}
}

// fates lists each output that the status does not hold, with its URL or why it has none.
func fates(s result.Status) (all []string) {
	for _, f := range s.Files {
		if !f.Kept() || f.URL != "" {
			all = append(all, f.Name+" "+f.URL+string(f.NotStored))
		}
	}
	if s.StdoutURL != "" {
		all = append(all, "stdout "+s.StdoutURL)
	}
	if s.UnlistedFiles != nil {
		all = append(all, fmt.Sprint(s.UnlistedFiles.Count, " unlisted ", s.UnlistedFiles.URL))
	}
	return all
}

func TestWhatIsStored(t *testing.T) {
	const limit = 10
	flood := captured(wire.Stdout, make([]byte, 50), limit)
	packed := func(size int64, sum string) wire.End {
		return wire.End{FilesOmitted: 7, Unlisted: &wire.Packed{Count: 7, Size: size, SHA256: sum}}
	}
	tooLarge, lost := " "+string(v1alpha1.NotStoredTooLarge), " "+string(v1alpha1.NotStoredLost)
	for name, c := range map[string]struct {
		frames []wire.Frame
		end    wire.End
		want   []string
		says   string
	}{
		"nothing that fits":              {append(files(1, "a", []byte("x")), held("empty", 0)), wire.End{}, nil, ""},
		"a file from its Pod":            {[]wire.Frame{held("a", 1000)}, wire.End{}, []string{"a pod"}, ""},
		"a file from the frames":         {files(2, "a", []byte("123456")), wire.End{}, []string{"a1 frames"}, ""},
		"no file that is too large":      {[]wire.Frame{held("a", 1001)}, wire.End{}, []string{"a" + tooLarge}, `"a" (1001 bytes) was not stored: one file or stream may have`},
		"the smallest that fit the call": {[]wire.Frame{held("a", 1000), held("b", 999), held("c", 20)}, wire.End{}, []string{"a" + tooLarge, "b pod", "c pod"}, "in all"},
		"no more than so many files": {[]wire.Frame{held("a", 14), held("b", 13), held("c", 12), held("d", 11)}, wire.End{},
			[]string{"a" + tooLarge, "b pod", "c pod", "d pod"}, "may store 3 files"},
		"a stream that the runner holds": {flood, wire.End{StdoutSHA256: someSum}, []string{"stdout pod"}, ""},
		"no stream that it dropped":      {flood, wire.End{}, nil, "the whole of stdout was not stored: this sandbox keeps"},
		"streams that only fit one by one": {slices.Concat(captured(wire.Stdout, make([]byte, 8), limit), captured(wire.Stderr, make([]byte, 8), limit)),
			wire.End{}, []string{"stdout frames"}, ""},
		"an archive larger than any file": {nil, packed(2000, someSum), []string{"7 unlisted pod"}, ""},
		"no archive that changed":         {nil, packed(2000, ""), nil, "the archive of the unlisted files was not stored: a process changed"},
		"nothing from a full disk":        {[]wire.Frame{held("a", 20)}, wire.End{Cause: wire.OutOfDisk}, []string{"a" + lost}, "past limits.disk"},
		"no sparse terabyte":              {nil, wire.End{FilesOmitted: 1, TooLarge: &wire.File{Name: "a", Size: 1 << 40}}, nil, `"a" (1099511627776 bytes) is not listed`},

		"no archive of a forged size":       {nil, packed(-1<<40, someSum), nil, "was not stored"},
		"no file that poses as the archive": {[]wire.Frame{held(wire.UnlistedFiles, 1001)}, wire.End{}, []string{wire.UnlistedFiles + tooLarge}, "one file or stream may have"},
		"no file with a forged hash": {[]wire.Frame{{File: &wire.File{Name: "a", Size: 20, SHA256: strings.Repeat("&", 64)}}}, wire.End{},
			[]string{"a " + string(v1alpha1.NotStoredChanged)}, "was not stored"},
	} {
		t.Run(name, func(t *testing.T) {
			run := withStore(committed(limit, 0))
			run.Frames, c.end.Started = c.frames, true
			s := collected(run, c.end, fromWhere)
			if diff := cmp.Diff(c.want, fates(s)); diff != "" || !strings.Contains(s.Message, c.says) || (c.says == "") == strings.Contains(s.Message, ";") {
				t.Errorf("%s\n%s", s.Message, diff)
			}
		})
	}
}

func TestWithoutAStoreAFileIsStillListedAndAStreamOnlyCut(t *testing.T) {
	run := committed(10, 0)
	run.Frames = append(captured(wire.Stdout, make([]byte, 50), 10), held("a", 20))
	s := collected(run, wire.End{Started: true}, fromWhere)
	if !slices.Equal(fates(s), []string{"a " + string(v1alpha1.NotStoredUnavailable)}) || s.Phase != v1alpha1.PhaseSucceeded || strings.Contains(s.Message, "stdout") {
		t.Errorf("got %q, %s", fates(s), s.Message)
	}
}

func TestTheMessageTellsOfEachCauseOnce(t *testing.T) {
	run := withStore(committed(10, 0))
	run.Frames = []wire.Frame{held("a", 20), held("b", 20), held("c", 1001)}
	s := collected(run, wire.End{Started: true}, func(result.Leftover) result.Outcome {
		return result.Outcome{NotStored: v1alpha1.NotStoredFull, Why: "it is full"}
	})
	if strings.Count(s.Message, "was not stored") != 2 || !strings.Contains(s.Message, `"a" (20 bytes) was not stored: it is full`) ||
		s.Conditions[2].Message != s.Message || s.Files[1].NotStored != v1alpha1.NotStoredFull {
		t.Errorf("got %+v", s)
	}
}

// longestURL is in a namespace, and from a store in a namespace, of the longest name.
var longestURL = permit.ProxyPath(strings.Repeat("n", 63)) + permit.Permit{
	Namespace: strings.Repeat("n", 63), Execution: strings.Repeat("u", 36), Object: permit.Output("a"),
}.Sign(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))

func TestAnyOutputFitsWithItsURLs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.SampledFrom([]int{1000, 64 << 10}).Draw(t, "limit")
		run := committed(limit, rapid.SampledFrom([]int{fullest, 0, 192 << 10 * 6}).Draw(t, "call"))
		run.Plan.Store = &wire.Store{MaxFileBytes: 1 << 40, MaxCallBytes: 1 << 50, MaxFiles: wire.MaxFiles}
		stdout, count := content(t, "stdout", 5, 2*limit), rapid.SampledFrom([]int{0, 3, wire.MaxFiles}).Draw(t, "files")
		run.Frames = slices.Concat(captured(wire.Stdout, stdout, limit), captured(wire.Stderr, []byte("the cause"), limit))
		name := rapid.SampledFrom([]string{"a", strings.Repeat("a", 60), strings.Repeat("<", 250)}).Draw(t, "name")
		for i := range count {
			run.Frames = append(run.Frames, held(fmt.Sprint(name, i), 1<<30))
		}
		failures := rapid.IntRange(0, 4).Draw(t, "failures")
		end := wire.End{Started: true, StdoutSHA256: someSum, FilesOmitted: 7, Unlisted: &wire.Packed{Count: 7, Size: 1 << 40, SHA256: someSum}}
		s := collected(run, end, func(result.Leftover) result.Outcome {
			if failures--; failures >= 0 {
				return result.Outcome{NotStored: v1alpha1.NotStoredUnavailable, Why: fmt.Sprint(failures, strings.Repeat("<", 1000))}
			}
			return result.Outcome{URL: longestURL}
		})

		checkSize(t, run, s)
		if s.Stderr != "the cause" || len(s.Files)+int(s.FilesOmitted) != count+7 || len(s.Message) > 1024 ||
			slices.ContainsFunc(s.Files, func(f v1alpha1.OutputFile) bool { return f.URL == "" && f.NotStored == "" }) {
			t.Fatalf("stderr is %q, with %d files listed and %d omitted: %s", s.Stderr, len(s.Files), s.FilesOmitted, s.Message)
		}
	})
}

// A runner lists a thousand files whose names take 64 KiB in all, and filesFrom needs every one.
func TestAllThatARunnerListsIsListedBesideTheLargestOutput(t *testing.T) {
	const limit = 1 << 20
	run := committed(limit, 192<<10)
	run.Plan.Store = &wire.Store{MaxFileBytes: 1 << 30, MaxCallBytes: 2 << 30, MaxFiles: wire.MaxFiles}
	run.Frames = captured(wire.Stdout, []byte(strings.Repeat("x", 2*limit)), limit)
	for i := range wire.MaxFiles {
		run.Frames = append(run.Frames, held(fmt.Sprintf("%065d", i), 2<<20))
		run.Frames[len(run.Frames)-1].File.Executable = new(false)
	}
	s := collected(run, wire.End{Started: true}, func(result.Leftover) result.Outcome { return result.Outcome{URL: longestURL} })
	if checkSize(t, run, s); s.FilesOmitted > 0 {
		t.Errorf("%d files are omitted", s.FilesOmitted)
	}
}

func TestOnlyAJobWithAStoreListsMoreThanAHundredFiles(t *testing.T) {
	for want, run := range map[int]result.Run{100: committed(1000, 0), 150: withStore(committed(1000, 0))} {
		run.Frames = files(150, "f", nil)
		if s := run.Ended(wire.End{Started: true, FilesSent: 150}, now); len(s.Files) != want || s.FilesOmitted != int64(150-want) {
			t.Errorf("%d files are listed and %d omitted, want %d listed", len(s.Files), s.FilesOmitted, want)
		}
	}
}
