package runner

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

const maxNameBytes = 255

// A candidate is an output file that has not been read.
type candidate struct {
	name string
	size int64
}

// sendOutputs sends the job's output files, in the room that its streams have left, and counts them in its end.
func (w *workspace) sendOutputs(job *wire.Job, emit Emit, end *wire.End) {
	files, omitted := w.collect(job, job.Limits.OutputBytes-end.StdoutBytes-end.StderrBytes)
	for _, f := range files {
		emit(wire.Frame{File: &f})
	}
	end.FilesSent, end.FilesOmitted = len(files), omitted
}

// collect returns the job's output files in order of name, with their content while it fits in room, and how many more
// there are. The smallest are served first, so that no file is lost to a larger one.
func (w *workspace) collect(job *wire.Job, room int64) (files []wire.File, omitted int64) {
	if job.Outputs != nil && len(job.Outputs) == 0 {
		return nil, 0
	}
	// Sparse files and hard links can add up to far more than the directory holds, and hashing them takes time.
	hashable := 2 * job.Limits.ScratchBytes
	candidates, omitted := w.smallestOutputs(job)
	for _, c := range candidates {
		file, err := w.read(c.name, room, hashable)
		if err != nil {
			omitted++
			continue
		}
		hashable, room = hashable-file.Size, room-int64(len(file.Data))
		files = append(files, file)
	}
	slices.SortFunc(files, func(a, b wire.File) int { return strings.Compare(a.Name, b.Name) })
	return files, omitted
}

// smallestOutputs returns as many of the job's output files as can be listed, smallest first, and counts the rest.
func (w *workspace) smallestOutputs(job *wire.Job) (smallest []candidate, omitted int64) {
	_ = fs.WalkDir(w.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == "." && err == nil:
			return nil
		case err != nil || (entry.IsDir() && job.Outputs != nil && len(name) >= maxNameBytes):
			omitted++ // A directory that was not searched counts as one file.
			return fs.SkipDir
		case entry.IsDir() && job.Outputs == nil:
			return fs.SkipDir
		case !entry.Type().IsRegular() || !w.isOutput(job, name):
			return nil
		}
		if info, err := entry.Info(); err == nil && len(name) <= maxNameBytes && utf8.ValidString(name) {
			found := candidate{name, info.Size()}
			i, _ := slices.BinarySearchFunc(smallest, found, func(a, b candidate) int {
				return cmp.Or(cmp.Compare(a.size, b.size), strings.Compare(a.name, b.name))
			})
			if smallest = slices.Insert(smallest, i, found); len(smallest) <= wire.MaxFiles {
				return nil
			}
			smallest = smallest[:wire.MaxFiles]
		}
		omitted++
		return nil
	})
	return smallest, omitted
}

func (w *workspace) isOutput(job *wire.Job, name string) bool {
	if name == w.othersScript {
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
	file, err := w.read(name, 0, input.size)
	return err == nil && file.SHA256 == input.sha256 && *file.Executable == input.executable
}

// read describes a file of at most hashable bytes, and adds its content if that fits in room.
func (w *workspace) read(name string, room, hashable int64) (wire.File, error) {
	f, err := w.root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return wire.File{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > hashable {
		return wire.File{}, errors.Join(err, fs.ErrInvalid)
	}
	hash := sha256.New()
	var content bytes.Buffer
	sink := io.Writer(hash)
	if info.Size() <= room {
		sink = io.MultiWriter(hash, &content)
	}
	if _, err := io.CopyN(sink, f, info.Size()); err != nil {
		return wire.File{}, err
	}
	return wire.File{
		Name: name, Size: info.Size(), SHA256: hex.EncodeToString(hash.Sum(nil)), Data: content.Bytes(), Executable: new(info.Mode()&0o100 != 0),
	}, nil
}
