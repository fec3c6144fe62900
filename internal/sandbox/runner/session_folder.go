package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// callFolder is the working directory of one call of a session.
type callFolder struct {
	session *session
	path    string
	// work is nil outside the scratch folders. There the runner touches no file, since it can open some that a tool cannot.
	work *workspace
	// script is the name that the call's script was saved under, if it has one.
	script string
}

// openFolder puts the job's files in place. If its script needs another name, it changes that in the job.
func (s *session) openFolder(ctx context.Context, job *wire.Job, emit Emit) (*callFolder, wire.Stop) {
	f := &callFolder{session: s}
	if err := f.open(job); err != nil {
		return nil, wire.Stop{Cause: wire.BadFolder, Detail: err.Error()}
	}
	if f.work == nil {
		return f, wire.Stop{}
	}
	if job.Outputs == nil {
		f.work.noteEarlierFiles()
	}
	if err := f.nameScript(job); err != nil {
		f.close()
		return nil, wire.Stop{Cause: wire.BadFiles, Detail: err.Error()}
	}
	if why := s.base.bringFiles(ctx, f.work, job, emit); why.Cause != "" {
		f.close()
		return nil, why
	}
	return f, wire.Stop{}
}

func (f *callFolder) open(job *wire.Job) error {
	dir := job.Call.WorkingDir
	if dir == "" {
		dir = "."
	}
	// The dot keeps the runner from opening anything but a folder, such as a FIFO.
	work, err := openWorkspace(dir + "/.")
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%q: %w", dir, pathError.Err)
	} else if err != nil {
		return err
	}
	// The path is that of the folder that was opened, whatever a link on the way has become since.
	if f.path, err = work.realPath(); err == nil && slices.ContainsFunc(f.session.terms.Scratch, func(scratch string) bool { return within(f.path, scratch) }) {
		f.work = work
		return nil
	}
	work.close()
	if err == nil && (len(job.Files) > 0 || len(job.Outputs) > 0) {
		return fmt.Errorf("%q can hold no script, files or outputs, since it is not in %s", dir, strings.Join(f.session.terms.Scratch, ", "))
	}
	return err
}

func (w *workspace) realPath() (path string, _ error) {
	folder, err := w.root.Open(".")
	if err != nil {
		return "", err
	}
	defer folder.Close()
	return os.Readlink(fmt.Sprint("/proc/self/fd/", folder.Fd()))
}

// nameScript keeps the script from replacing a file that an earlier call has left.
func (f *callFolder) nameScript(job *wire.Job) error {
	brought := func(name string) int {
		return slices.IndexFunc(job.Files, func(file wire.File) bool { return within(file.Name, name) })
	}
	i := brought(job.Script)
	if job.Script == "" || i < 0 || job.Call.ScriptArg < 0 || job.Call.ScriptArg >= len(job.Argv) {
		return nil
	}
	name := job.Script
	for {
		_, err := f.work.root.Lstat(name)
		if errors.Is(err, fs.ErrNotExist) && (name == job.Script || brought(name) < 0) {
			break
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if job.Call.KeepScriptName {
			return fmt.Errorf("the script must be saved as %q for this command, and the session has a file of that name", name)
		}
		name = "call-" + name
	}
	f.script, job.Script, job.Files[i].Name, job.Argv[job.Call.ScriptArg] = name, name, name, name
	f.session.script.Store(new(filepath.Join(f.path, name)))
	return nil
}

func (f *callFolder) sendOutputs(job *wire.Job, streams capturedOutput, emit Emit, end *wire.End) {
	if script := f.session.script.Load(); script != nil && f.script == "" && f.work != nil {
		f.work.othersScript, _ = filepath.Rel(f.path, *script) // Both are absolute.
	}
	f.session.base.sendOutputs(f.work, job, streams, emit, end)
}

// close removes the script, unless the tool has made that file its own.
func (f *callFolder) close() {
	if f.work == nil {
		return
	}
	if f.script != "" {
		if f.work.unchanged(f.script) {
			_ = f.work.root.Remove(f.script) // If it stays, the next script gets another name.
		}
		f.session.script.Store(nil)
	}
	f.work.close()
}
