package result

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/permit"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

const (
	// urlBytes is the most that a URL, or the word for its absence, adds to an encoded status.
	urlBytes = 370
	// notesBytes is the most that notes add. The message stands in a condition too, and a byte takes up to 6 to encode.
	notesBytes = 2 * 6 * maxMessageBytes
)

// Leftover is output that a final status describes, and does not hold whole.
type Leftover struct {
	// Name is what the runner holds it under, and Object what the store will.
	Name, Object string
	Size         int64
	SHA256       string
	// Data is the content, if the frames have it.
	Data []byte
}

// Outcome is a leftover's URL, or why it has none.
type Outcome struct {
	URL       string
	NotStored v1alpha1.NotStored
	Why       string
}

var isSum = regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString

// Leftovers takes what Ended made of an end. It returns what to store, smallest first, and by object the outcome of the rest.
func (r Run) Leftovers(s Status, end wire.End) (toStore []Leftover, refused map[string]Outcome) {
	refused = map[string]Outcome{}
	if !lacksOutput(s) {
		return nil, refused
	}
	limits := ptr.Deref(r.Plan.Store, wire.Store{})
	room, files := limits.MaxCallBytes, limits.MaxFiles
	for _, l := range r.allLeftovers(s, end) {
		// The name of a file is the runner's word, and that of its object is not.
		isArchive := l.Object == permit.UnlistedFiles
		isFile := !isArchive && l.Object != permit.Stdout && l.Object != permit.Stderr
		refuse := func(reason v1alpha1.NotStored, format string, args ...any) {
			refused[l.Object] = Outcome{NotStored: reason, Why: fmt.Sprintf(format, args...)}
		}
		switch streamRoom, _ := r.Plan.Shape.Limits.WholeStreamBytes(); {
		case r.Plan.Store == nil:
			refuse(v1alpha1.NotStoredUnavailable, "it does not fit limits.output, and no store is installed")
		case end.Cause == wire.OutOfDisk && l.Data == nil:
			refuse(v1alpha1.NotStoredLost, "nothing large is collected from a Pod that is past limits.disk")
		case l.Size > limits.MaxFileBytes && !isArchive:
			refuse(v1alpha1.NotStoredTooLarge, "one file or stream may have %s", v1alpha1.SizeOf(limits.MaxFileBytes))
		case !isSum(l.SHA256) && (isFile || isArchive):
			refuse(v1alpha1.NotStoredChanged, "a process changed the files while they were collected")
		case !isSum(l.SHA256):
			refuse(v1alpha1.NotStoredTooLarge, "this sandbox keeps its streams whole up to %s in all; write to a file", v1alpha1.SizeOf(streamRoom))
		case l.Size > room:
			refuse(v1alpha1.NotStoredTooLarge, "a call may return %s in all", v1alpha1.SizeOf(limits.MaxCallBytes))
		case isFile && files == 0:
			refuse(v1alpha1.NotStoredTooLarge, "a call may store %d files", limits.MaxFiles)
		default:
			if toStore, room = append(toStore, l), room-l.Size; isFile {
				files--
			}
		}
	}
	return toStore, refused
}

func lacksOutput(s Status) bool {
	return ptr.Deref(s.StdoutTruncated, false) || ptr.Deref(s.StderrTruncated, false) || s.FilesOmitted > 0 ||
		slices.ContainsFunc(s.Files, func(f v1alpha1.OutputFile) bool { return !f.Kept() })
}

// allLeftovers returns each object once, and none without a size, whatever the frames claim.
func (r Run) allLeftovers(s Status, end wire.End) (all []Leftover) {
	o := r.streamsAndFiles(end)
	addStream := func(truncated *bool, known stream, name, object, heldSum string) {
		if !ptr.Deref(truncated, false) || r.Plan.Store == nil {
			return
		}
		l := Leftover{Name: name, Object: object, Size: known.total, SHA256: heldSum}
		if int64(len(known.head)) == known.total {
			l.Data, l.SHA256 = known.head, wire.Sum(known.head)
		}
		all = append(all, l)
	}
	addStream(s.StdoutTruncated, o.stdout, wire.WholeStdout, permit.Stdout, end.StdoutSHA256)
	addStream(s.StderrTruncated, o.stderr, wire.WholeStderr, permit.Stderr, end.StderrSHA256)
	if packed := end.Unlisted; packed != nil {
		l := Leftover{Name: wire.UnlistedFiles, Object: permit.UnlistedFiles, Size: packed.Size, SHA256: packed.SHA256}
		if l.Size <= 0 {
			l.Size, l.SHA256 = 1, "" // filesFrom adds sizes up, so this one must get no URL.
		}
		all = append(all, l)
	}
	lacking := map[string]bool{}
	for _, f := range s.Files {
		lacking[f.Name] = !f.Kept()
	}
	for _, f := range o.files {
		if listedAs := text(f.Name); lacking[listedAs] && f.Size > 0 {
			l := Leftover{Name: f.Name, Object: permit.Output(listedAs), Size: f.Size, SHA256: f.SHA256}
			if int64(len(f.Data)) == f.Size {
				l.Data = f.Data
			}
			all, lacking[listedAs] = append(all, l), false
		}
	}
	slices.SortStableFunc(all, func(a, b Leftover) int { return cmp.Compare(a.Size, b.Size) })
	return all
}

// WithOutcomes adds the URLs to what Ended made of an end. The message tells of the first thing that was lost for each cause.
func WithOutcomes(s Status, end wire.End, outcomes map[string]Outcome) Status {
	var notes, causes []string
	outcomeOf := func(object, label string) Outcome {
		outcome := outcomes[object]
		if outcome.Why != "" && !slices.Contains(causes, outcome.Why) {
			notes, causes = append(notes, label+" was not stored: "+outcome.Why), append(causes, outcome.Why)
		}
		return outcome
	}
	s.Files = slices.Clone(s.Files)
	for i, f := range s.Files {
		if !f.Kept() {
			outcome := outcomeOf(permit.Output(f.Name), fmt.Sprintf("%.80q (%d bytes)", f.Name, f.Size))
			s.Files[i].URL, s.Files[i].NotStored = outcome.URL, outcome.NotStored
		}
	}
	if packed := end.Unlisted; packed != nil {
		if url := outcomeOf(permit.UnlistedFiles, "the archive of the unlisted files").URL; url != "" {
			s.UnlistedFiles = &v1alpha1.OutputArchive{Count: packed.Count, Size: packed.Size, SHA256: packed.SHA256, URL: url}
		}
	}
	if f := end.TooLarge; f != nil {
		notes = append(notes, fmt.Sprintf("%.80q (%d bytes) is not listed: the outputs claim more than the sandbox holds or a call may return; "+
			"write less, and no sparse files", f.Name, f.Size))
	}
	s.StdoutURL, s.StderrURL = outcomeOf(permit.Stdout, "the whole of stdout").URL, outcomeOf(permit.Stderr, "the whole of stderr").URL
	return withNotes(s, notes...)
}
