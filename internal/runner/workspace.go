package runner

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/wire"
)

const maxNameBytes = 255

// workspace is the tool's working directory. Every access goes through os.Root, so no link leads out of it.
type workspace struct {
	root   *os.Root
	inputs map[string]string // name to hash
}

func openWorkspace(dir string, files []wire.File) (*workspace, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	w := &workspace{root: root, inputs: map[string]string{}}
	for _, f := range files {
		// Executable, so that a command can be one of the call's files.
		if err := errors.Join(root.MkdirAll(path.Dir(f.Name), 0o755), root.WriteFile(f.Name, f.Data, 0o755)); err != nil {
			w.close()
			return nil, err
		}
		w.inputs[f.Name] = wire.Sum(f.Data)
	}
	return w, nil
}

func (w *workspace) close() { w.root.Close() }

// collect sends the regular files that match, in order of name, with their content while it fits in room.
// It returns how many more matched.
func (w *workspace) collect(patterns []string, room, scratch int64, send func(wire.File)) (omitted int64) {
	if patterns != nil && len(patterns) == 0 {
		return 0
	}
	listed := 0
	// Sparse files and hard links can add up to far more than the directory holds, and hashing them takes time.
	hashable := 2 * scratch
	_ = fs.WalkDir(w.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == "." && err == nil:
			return nil
		case err != nil || (entry.IsDir() && patterns != nil && len(name) >= maxNameBytes):
			omitted++ // A directory that was not searched counts as one file.
			return fs.SkipDir
		case entry.IsDir() && patterns == nil:
			return fs.SkipDir
		case !entry.Type().IsRegular() || !matches(patterns, name):
			return nil
		}
		_, isInput := w.inputs[name]
		if listed == wire.MaxFiles && !isInput {
			omitted++
			return nil
		}
		file, err := w.read(name, room, hashable)
		hashable -= file.Size
		switch {
		case patterns == nil && err == nil && w.inputs[name] == file.SHA256:
		case err != nil || listed == wire.MaxFiles:
			omitted++
		default:
			listed++
			room -= int64(len(file.Data))
			send(file)
		}
		return nil
	})
	return omitted
}

func matches(patterns []string, name string) bool {
	if patterns == nil {
		return !strings.HasPrefix(name, ".")
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}

func (w *workspace) read(name string, room, hashable int64) (wire.File, error) {
	if len(name) > maxNameBytes || !utf8.ValidString(name) {
		return wire.File{}, fs.ErrInvalid
	}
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
	return wire.File{Name: name, Size: info.Size(), SHA256: hex.EncodeToString(hash.Sum(nil)), Data: content.Bytes()}, nil
}
