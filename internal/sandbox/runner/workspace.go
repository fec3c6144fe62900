package runner

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// workspace is the tool's working directory. Every access goes through os.Root, so no link leads out of it.
type workspace struct {
	root   *os.Root
	inputs map[string]input
	// In a session, earlier holds the top-level files that the call found, and othersScript is that of a call beside it.
	earlier      map[string]fileVersion
	othersScript string
}

// fileVersion changes when a file is written or replaced.
type fileVersion struct {
	inode   uint64
	size    int64
	changed syscall.Timespec
}

// input is what tells a file that the job brought from one that the tool has changed.
type input struct {
	size       int64
	sha256     string
	executable bool
}

func openWorkspace(dir string, files []wire.File) (*workspace, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	w := &workspace{root: root, inputs: map[string]input{}}
	if err := w.add(files); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *workspace) add(files []wire.File) error {
	for _, f := range files {
		// Executable by default, so that a command can be one of the call's files.
		executable, mode := f.Executable == nil || *f.Executable, fs.FileMode(0o644)
		if executable {
			mode = 0o755
		}
		if err := w.write(f, mode); err != nil {
			return err
		}
		w.inputs[f.Name] = input{int64(len(f.Data)), wire.Sum(f.Data), executable}
	}
	return nil
}

// write replaces whatever has the file's name. It never opens that, since a session may have left a FIFO there.
func (w *workspace) write(f wire.File, mode fs.FileMode) error {
	if err := w.root.MkdirAll(path.Dir(f.Name), 0o755); err != nil {
		return err
	}
	if err := w.root.Remove(f.Name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := w.root.OpenFile(f.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(f.Data)
	return errors.Join(err, file.Close())
}

// noteEarlierFiles keeps the files that are there now from being taken for the call's work.
func (w *workspace) noteEarlierFiles() {
	w.earlier = map[string]fileVersion{}
	entries, _ := fs.ReadDir(w.root.FS(), ".") // A folder that cannot be listed has no outputs either.
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			w.earlier[entry.Name()] = w.versionOf(entry.Name())
		}
	}
}

func (w *workspace) leftAlone(name string) bool {
	version, wasThere := w.earlier[name]
	return wasThere && version == w.versionOf(name)
}

func (w *workspace) versionOf(name string) fileVersion {
	info, err := w.root.Lstat(name)
	if err != nil {
		return fileVersion{}
	}
	stat := info.Sys().(*syscall.Stat_t)
	return fileVersion{stat.Ino, stat.Size, stat.Ctim}
}

func (w *workspace) close() { w.root.Close() }
