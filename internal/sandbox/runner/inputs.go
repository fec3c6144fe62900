package runner

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/archive"
	"github.com/toolcell/toolcell/internal/sandbox/transfer"
)

// partialPrefix begins the name of a file or a folder that is not whole yet. It is renamed once it is.
const partialPrefix = ".toolcell-partial-"

// An arrival puts one job's files in a workspace.
type arrival struct {
	*workspace
	job *wire.Job
	// room is what the files may still take.
	room int64
}

func hasStoredFiles(job *wire.Job) bool {
	return slices.ContainsFunc(job.Files, func(f wire.File) bool { return f.Stored != nil })
}

// bringFiles puts a job's files in place in their order, so that a later one wins. It waits for those that are stored.
func (j *preparedJob) bringFiles(ctx context.Context, w *workspace, job *wire.Job, emit Emit) wire.Stop {
	a := arrival{workspace: w, job: job}
	var inbox *transfer.Inbox
	if hasStoredFiles(job) {
		if job.Store == nil {
			return wire.Stop{Cause: wire.BadFiles, Detail: "some are stored, and the job has no store"}
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, millis(job.Store.DeliveryMillis), stopped{wire.Stop{Cause: wire.NotDelivered}})
		defer cancel()
		inbox = j.exchange.Expect(job.ID)
		defer inbox.Close()
		emit(wire.Frame{Delivery: wire.DeliveryAwaited})
	}
	if slices.ContainsFunc(job.Files, func(f wire.File) bool { return f.Stored != nil || f.Archive != "" }) {
		a.room = j.roomIn(w, job)
	}
	for i, f := range job.Files {
		var err error
		switch {
		case f.Stored != nil && f.Archive == "" && f.Size > a.room:
			err = fmt.Errorf("it has %d bytes, and there is room for only %d more", f.Size, a.room)
		case f.Stored != nil:
			err = inbox.Receive(ctx, i, f, func(content io.Reader) error { return a.place(f, content) })
		default:
			f.Size, f.SHA256 = int64(len(f.Data)), wire.Sum(f.Data)
			err = a.place(f, bytes.NewReader(f.Data))
		}
		if err != nil && ctx.Err() != nil {
			// A runner that is told to exit gives no cause, and no cause would mean that the files are in place.
			return cmp.Or(StopOf(ctx), wire.Stop{Cause: wire.NotDelivered})
		} else if err != nil {
			return wire.Stop{Cause: wire.BadFiles, Detail: fmt.Sprintf("%q: %v", f.Name, err)}
		}
	}
	if inbox != nil {
		emit(wire.Frame{Delivery: wire.DeliveryDone})
	}
	return wire.Stop{}
}

// roomIn is how much a job may bring to a workspace, unpacked.
func (j *preparedJob) roomIn(w *workspace, job *wire.Job) int64 {
	room := job.Limits.ScratchBytes
	if folder, err := w.root.Open("."); err == nil {
		defer folder.Close()
		var space unix.Statfs_t
		switch {
		case j.disk != nil && j.work.sharesFileSystemWith(folder):
			room = j.disk.Room()
		case unix.Fstatfs(int(folder.Fd()), &space) == nil && space.Blocks > 0:
			room = min(room, int64(space.Bavail)*space.Bsize)
		}
	}
	if job.Store != nil {
		room = min(room, job.Store.MaxCallBytes)
	}
	return max(room, 0)
}

// place leaves nothing behind if it fails before the content is whole.
func (a *arrival) place(f wire.File, content io.Reader) error {
	if _, brought := a.inputs[f.Name]; brought && f.Name == a.job.Script {
		return errors.New("the script needs this name, which an archive in filesFrom brings too")
	}
	partial := partialPrefix + rand.Text()
	defer func() { _ = a.root.RemoveAll(partial) }() // It is no output, should it stay.
	if f.Archive != "" {
		return a.placeFolder(f, content, partial)
	}

	// Executable by default, so that a command can be one of the call's files.
	executable := f.Executable == nil || *f.Executable
	file, err := a.root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, archive.Mode(executable))
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, make([]byte, min(f.Size+1, 256<<10)))
	if err = errors.Join(err, file.Close()); err == nil {
		err = a.moveInto(partial, f.Name)
	}
	if err != nil {
		return err
	}
	a.room -= f.Size
	brought := input{size: f.Size, sha256: f.SHA256, executable: executable}
	// A time in the past lets any write show in the version, even within one tick of the clock.
	if f.Stored != nil && a.root.Chtimes(f.Name, time.Time{}, time.Now().Add(-time.Second)) == nil {
		brought.version = a.versionOf(f.Name)
	}
	a.inputs[f.Name] = brought
	return nil
}

func (a *arrival) placeFolder(f wire.File, content io.Reader, partial string) error {
	if err := a.root.Mkdir(partial, 0o755); err != nil {
		return err
	}
	folder, err := a.root.OpenRoot(partial)
	if err != nil {
		return err
	}
	defer folder.Close()
	size, err := archive.Unpack(folder, content, f.Archive, a.room)
	if err != nil {
		return err
	}
	a.room -= size
	if f.Name != "." {
		return a.moveInto(partial, f.Name)
	}
	// Files at the top would be taken for outputs, unless they are noted as inputs.
	top, err := fs.ReadDir(folder.FS(), ".")
	if err != nil {
		return err
	}
	if err := a.moveInto(partial, "."); err != nil {
		return err
	}
	for _, entry := range top {
		a.inputs[entry.Name()] = input{version: a.versionOf(entry.Name())}
	}
	return nil
}

// moveInto merges a folder with one that is there, and replaces anything else. It opens nothing but folders, since a session
// may have left a FIFO there.
func (a *arrival) moveInto(from, to string) error {
	if err := a.root.MkdirAll(path.Dir(to), 0o755); err != nil {
		return err
	}
	source, err := a.root.Lstat(from)
	if err != nil {
		return err
	}
	switch there, err := a.root.Lstat(to); {
	case err != nil, !source.IsDir() && !there.IsDir():
		return a.root.Rename(from, to)
	case source.IsDir() != there.IsDir():
		if err := a.root.Remove(to); err != nil {
			return err
		}
		return a.root.Rename(from, to)
	}
	entries, err := fs.ReadDir(a.root.FS(), from)
	for i := 0; err == nil && i < len(entries); i++ {
		err = a.moveInto(path.Join(from, entries[i].Name()), path.Join(to, entries[i].Name()))
	}
	return err
}
