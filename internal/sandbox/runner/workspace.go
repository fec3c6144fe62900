package runner

import (
	"io/fs"
	"os"
	"sync/atomic"
	"syscall"
)

// workspace is the tool's working directory. Every access goes through os.Root, so no link leads out of it.
type workspace struct {
	root   *os.Root
	inputs map[string]input
	// users counts those that have yet to close it.
	users atomic.Int32
	// In a session, earlier holds the top-level files that the call found, and othersScript is that of a call beside it.
	earlier      map[string]fileVersion
	othersScript string
}

// fileVersion changes when a file is written or replaced.
type fileVersion struct {
	inode             uint64
	size              int64
	changed, modified syscall.Timespec
}

// input is what tells a file that the job brought from one that the tool has changed.
type input struct {
	size       int64
	sha256     string
	executable bool
	// version, if set, spares a large file that is untouched from being hashed again.
	version fileVersion
}

func openWorkspace(dir string) (*workspace, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	w := &workspace{root: root, inputs: map[string]input{}}
	w.users.Store(1)
	return w, nil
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
	return fileVersion{stat.Ino, stat.Size, stat.Ctim, stat.Mtim}
}

func (w *workspace) sharesFileSystemWith(other *os.File) bool {
	own, ownErr := w.root.Stat(".")
	theirs, err := other.Stat()
	return ownErr == nil && err == nil && own.Sys().(*syscall.Stat_t).Dev == theirs.Sys().(*syscall.Stat_t).Dev
}

// keepOpen lets the files be read after close, until letGo.
func (w *workspace) keepOpen() (letGo func()) {
	w.users.Add(1)
	return w.close
}

func (w *workspace) close() {
	if w.users.Add(-1) == 0 {
		w.root.Close()
	}
}
