package runner

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/archive"
)

const (
	maxNameBytes = 255
	// maxListedNameBytes keeps a long list within its share of the status.
	maxListedNameBytes = 64 << 10
	// notableBytes is the size from which a file is worth a URL of its own, among thousands.
	notableBytes = 1 << 20
)

// choice is what becomes of a job's output files. None has been read yet.
type choice struct {
	// Both are in order of size, so that no file is lost to a larger one.
	listed, packed []archive.Member
	// omitted counts the rest, and tooLarge is the first of those that was left for its size.
	omitted  int64
	tooLarge *wire.File
}

// chooseOutputs takes a nil store for a job whose outputs cannot be fetched.
func (w *workspace) chooseOutputs(job *wire.Job, store *wire.Store) (c choice) {
	if job.Outputs != nil && len(job.Outputs) == 0 {
		return c
	}
	// Sparse files and hard links can add up to far more than the directory holds, and hashing them takes time.
	hashable, most := 2*job.Limits.ScratchBytes, wire.MaxFilesWithoutStore
	if store != nil {
		hashable, most = max(hashable, min(2*job.Limits.DiskBytes, store.MaxCallBytes)), wire.MaxArchiveEntries
	}
	found, omitted := w.smallestOutputs(job, most)
	for i, f := range found {
		if hashable -= f.Size; hashable < 0 {
			found, omitted, c.tooLarge = found[:i], omitted+int64(len(found)-i), &wire.File{Name: f.Name, Size: f.Size}
			break
		}
	}
	if c.listed, c.omitted = found, omitted; store != nil {
		c.packWhatCannotBeListed(store.MaxFiles)
	}
	return c
}

// packWhatCannotBeListed keeps the smallest in the list, and those that a caller is likely to ask for by name: the large
// ones, and those at the top if they are few. filesFrom keeps the next script's name clear of listed files.
func (c *choice) packWhatCannotBeListed(most int) {
	nameBytes, atTop := 0, 0
	for _, f := range c.listed {
		if nameBytes += len(f.Name); !strings.Contains(f.Name, "/") {
			atTop++
		}
	}
	if len(c.listed) <= wire.MaxFilesWithoutStore || (len(c.listed) <= most && nameBytes <= maxListedNameBytes) {
		return
	}
	all := c.listed
	c.listed, nameBytes = nil, 0
	for i, f := range all {
		notable := f.Size >= notableBytes || (atTop <= wire.MaxFilesWithoutStore && !strings.Contains(f.Name, "/"))
		if i < wire.MaxFilesWithoutStore || (notable && len(c.listed) < most && nameBytes+len(f.Name) <= maxListedNameBytes) {
			c.listed, nameBytes = append(c.listed, f), nameBytes+len(f.Name)
		} else {
			c.packed = append(c.packed, f)
		}
	}
}

// smallestOutputs returns at most so many of the job's output files, smallest first, and counts the rest.
func (w *workspace) smallestOutputs(job *wire.Job, most int) (smallest []archive.Member, omitted int64) {
	keepSmallest := func() {
		slices.SortFunc(smallest, func(a, b archive.Member) int {
			return cmp.Or(cmp.Compare(a.Size, b.Size), strings.Compare(a.Name, b.Name))
		})
		kept := min(len(smallest), most)
		smallest, omitted = smallest[:kept], omitted+int64(len(smallest)-kept)
	}
	_ = fs.WalkDir(w.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == "." && err == nil:
			return nil
		case err != nil || (entry.IsDir() && job.Outputs != nil && len(name) >= maxNameBytes):
			omitted++ // A directory that was not searched counts as one file.
			return fs.SkipDir
		case entry.IsDir() && (job.Outputs == nil || strings.HasPrefix(name, partialPrefix)):
			return fs.SkipDir
		case !entry.Type().IsRegular() || !w.isOutput(job, name):
			return nil
		}
		info, err := entry.Info()
		// One file that cannot be read would cost an archive all of its others.
		if err != nil || info.Mode()&0o400 == 0 || len(name) > maxNameBytes || !utf8.ValidString(name) {
			omitted++
			return nil //nolint:nilerr // It is counted, and the others are still wanted.
		}
		if smallest = append(smallest, archive.Member{Name: name, Size: info.Size(), Executable: isExecutable(info)}); len(smallest) > most+most/2 {
			keepSmallest()
		}
		return nil
	})
	keepSmallest()
	return smallest, omitted
}

func isExecutable(info fs.FileInfo) bool { return info.Mode()&0o100 != 0 }

func (w *workspace) isOutput(job *wire.Job, name string) bool {
	if name == w.othersScript || strings.HasPrefix(name, partialPrefix) {
		return false
	}
	if job.Outputs == nil {
		return !strings.HasPrefix(name, ".") && !w.leftAlone(name) && !w.unchanged(name)
	}
	if name == job.Script && !slices.Contains(job.Outputs, name) && w.unchanged(name) {
		return false
	}
	return slices.ContainsFunc(job.Outputs, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}

// unchanged says whether a file is as the job brought it.
func (w *workspace) unchanged(name string) bool {
	input, isInput := w.inputs[name]
	if !isInput {
		return false
	}
	if input.version != (fileVersion{}) && input.version == w.versionOf(name) {
		return true
	}
	file, err := w.read(name, 0, input.size)
	return err == nil && file.SHA256 == input.sha256 && *file.Executable == input.executable
}
