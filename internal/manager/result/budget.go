package result

import (
	"cmp"
	"encoding/base64"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// budget is how many bytes an execution's encoded status may take.
func budget(execution *v1alpha1.ToolExecution) int {
	rest := *execution
	rest.Status = Status{}
	return max(plan.MaxObjectBytes-plan.EncodedSize(&rest)-len(`,"status":`), 0)
}

// output is all that a tool produced.
type output struct {
	stdout, stderr stream
	cell           cell
	files          []wire.File
	filesOmitted   int64
	scratchFull    bool
	// answer says that stdout is a JSON answer, which comes before stderr and is never cut.
	answer bool
}

func gather(frames []wire.Frame, end wire.End, maxFiles int) output {
	o := output{
		stdout:       assemble(frames, wire.Stdout, end.StdoutBytes),
		stderr:       assemble(frames, wire.Stderr, end.StderrBytes),
		filesOmitted: max(end.FilesOmitted, 0),
		scratchFull:  end.ScratchFull,
	}
	for _, f := range frames {
		switch {
		case f.File == nil:
		case len(o.files) == maxFiles || len(f.File.Name) > 255 || len(f.File.SHA256) != 64:
			o.filesOmitted++
		default:
			o.files = append(o.files, *f.File)
		}
	}
	// A frame that the manager did not hear is lost once the container log is.
	if sent := min(end.FilesSent, maxFiles); sent > len(o.files) {
		o.filesOmitted += int64(sent - len(o.files))
	}
	slices.SortFunc(o.files, func(a, b wire.File) int { return strings.Compare(a.Name, b.Name) })
	return o
}

// fill adds the output to s, within limit raw bytes and room encoded ones. The list of files may take a quarter of the
// room. Then come the displays and the streams, and then the files' content, smallest first.
func (o output) fill(s Status, limit, room int) Status {
	setStreams(&s, o.stdout.keep(0), o.stderr.keep(0))
	s.Files, s.FilesOmitted = nil, o.filesOmitted
	o.cell.keep(&s, 0)
	o.files = o.list(&s, min(room-plan.EncodedSize(s), room/4))

	var used, encoded int
	largestFitting(limit, func(n int) bool {
		shown := o.cell.keep(&s, o.shareOfDisplays(n))
		stdout, stderr := o.share(n - shown)
		setStreams(&s, stdout, stderr)
		used, encoded = shown+stdout.size+stderr.size, plan.EncodedSize(s)
		return encoded <= room
	})

	for _, i := range indexesBy(s.Files, func(f v1alpha1.OutputFile) int64 { return f.Size }) {
		data := o.files[i].Data
		cost := len(`,"base64":""`) + base64.StdEncoding.EncodedLen(len(data))
		if int64(len(data)) == s.Files[i].Size && used+len(data) <= limit && encoded+cost <= room {
			s.Files[i].Base64, used, encoded = data, used+len(data), encoded+cost
		}
	}
	return s
}

// list names in s the smallest files that fit in room, and counts the others. It returns those that it has named.
func (o output) list(s *Status, room int) (listed []wire.File) {
	if len(o.files) == 0 {
		return nil
	}
	entries := make([]*v1alpha1.OutputFile, len(o.files))
	room -= len(`,"files":[],"filesOmitted":1000`)
	for _, i := range indexesBy(o.files, func(f wire.File) int64 { return f.Size }) {
		f := o.files[i]
		entry := &v1alpha1.OutputFile{Name: text(f.Name), Size: f.Size, SHA256: text(f.SHA256), MediaType: mediaType(f), Executable: f.Executable}
		if room -= plan.EncodedSize(entry) + len(","); room < 0 {
			break
		}
		entries[i] = entry
	}
	for i, entry := range entries {
		if entry != nil {
			s.Files, listed = append(s.Files, *entry), append(listed, o.files[i])
		}
	}
	s.FilesOmitted += int64(len(o.files) - len(listed))
	return listed
}

// indexesBy returns the indexes of the items, lowest key first. Those with one key keep their order.
func indexesBy[T any, K cmp.Ordered](items []T, key func(T) K) []int {
	indexes := make([]int, len(items))
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortStableFunc(indexes, func(a, b int) int { return cmp.Compare(key(items[a]), key(items[b])) })
	return indexes
}

// shareOfDisplays is half of limit, and what the streams do not need. An answer comes before them.
func (o output) shareOfDisplays(limit int) int {
	share := max(limit/2, limit-o.stdout.known()-o.stderr.known())
	if o.answer {
		return max(min(share, limit-o.stdout.known()), 0)
	}
	return share
}

// share gives each stream half of limit, and what the other does not need.
func (o output) share(limit int) (stdout, stderr kept) {
	if whole := o.stdout.known(); o.answer {
		return o.stdout.keep(whole), o.stderr.keep(max(limit-whole, 0))
	}
	forStderr := min(o.stderr.known(), max(limit/2, limit-o.stdout.known()))
	return o.stdout.keep(limit - forStderr), o.stderr.keep(forStderr)
}

// largestFitting searches 0 to most for a large value that fits. Its last call of try is with that value, or with 0.
func largestFitting(most int, try func(int) bool) {
	if try(most) {
		return
	}
	fitting := 0
	for tooLarge := most; tooLarge-fitting > 256; {
		if middle := (fitting + tooLarge) / 2; try(middle) {
			fitting = middle
		} else {
			tooLarge = middle
		}
	}
	try(fitting)
}

// mediaType trusts an image's content, then the name, then any other content.
func mediaType(f wire.File) string {
	sniffed := "application/octet-stream"
	if len(f.Data) > 0 {
		sniffed = http.DetectContentType(f.Data)
	}
	if named := mime.TypeByExtension(path.Ext(f.Name)); named != "" && !strings.HasPrefix(sniffed, "image/") {
		sniffed = named
	}
	essence, _, _ := strings.Cut(sniffed, ";")
	return essence
}
