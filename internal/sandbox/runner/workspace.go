package runner

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// workspace is the tool's working directory. Every access goes through os.Root, so no link leads out of it.
type workspace struct {
	root   *os.Root
	inputs map[string]input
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
		if err := errors.Join(w.root.MkdirAll(path.Dir(f.Name), 0o755), w.root.WriteFile(f.Name, f.Data, mode)); err != nil {
			return err
		}
		w.inputs[f.Name] = input{int64(len(f.Data)), wire.Sum(f.Data), executable}
	}
	return nil
}

func (w *workspace) close() { w.root.Close() }
