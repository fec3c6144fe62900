package runner

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/archive"
	"github.com/toolcell/toolcell/internal/sandbox/transfer"
)

// sendOutputs follows the streams' finish. It sends the job's output files, with their content while that fits in the room
// that the streams have left, and holds for the manager what has not fitted. w is nil for a call that can have no files.
func (j *preparedJob) sendOutputs(w *workspace, job *wire.Job, streams capturedOutput, emit Emit, end *wire.End) {
	store := job.Store
	if end.Cause == wire.OutOfDisk {
		store = nil // The kubelet is about to evict the Pod.
	}
	held := map[string]transfer.Output{}
	if w != nil {
		w.sendFiles(job, store, held, emit, end)
	}
	if store != nil {
		end.StdoutSHA256, end.StderrSHA256 = streams.stdout.whole.offer(held, wire.WholeStdout), streams.stderr.whole.offer(held, wire.WholeStderr)
	}
	if store == nil || len(held) == 0 {
		streams.dropSpools()
		return
	}
	letGo := func() {}
	if w != nil {
		letGo = w.keepOpen()
	}
	j.exchange.Hold(job.ID, held, func() {
		streams.dropSpools()
		letGo()
	})
}

func (w *workspace) sendFiles(job *wire.Job, store *wire.Store, held map[string]transfer.Output, emit Emit, end *wire.End) {
	chosen, room := w.chooseOutputs(job, store), job.Limits.OutputBytes-end.StdoutBytes-end.StderrBytes
	var files []wire.File
	growth := job.Limits.ScratchBytes
	for _, m := range chosen.listed {
		// In a session it may have grown since it was found, and is then taken as it is, within reason.
		file, err := w.read(m.Name, room, m.Size+growth)
		if err != nil {
			chosen.omitted++
			continue
		}
		growth -= max(file.Size-m.Size, 0)
		if m.Size = file.Size; int64(len(file.Data)) < m.Size {
			held[m.Name] = transfer.Output{Size: m.Size, Open: func() (io.ReadCloser, error) { return w.reopen(m) }}
		}
		room -= int64(len(file.Data))
		files = append(files, file)
	}
	slices.SortFunc(files, func(a, b wire.File) int { return strings.Compare(a.Name, b.Name) })
	for _, f := range files {
		emit(wire.Frame{File: &f})
	}
	end.FilesSent, end.FilesOmitted, end.TooLarge = len(files), chosen.omitted+int64(len(chosen.packed)), chosen.tooLarge
	if len(chosen.packed) > 0 {
		end.Unlisted = w.pack(chosen.packed, held)
	}
}

// pack describes an archive that is never written down. It is made once for its hash, and again when it is fetched.
// The result has no hash if a file has changed already.
func (w *workspace) pack(members []archive.Member, held map[string]transfer.Output) *wire.Packed {
	slices.SortFunc(members, func(a, b archive.Member) int { return strings.Compare(a.Name, b.Name) })
	now, hash := time.Now(), sha256.New()
	content := func() io.ReadCloser {
		reader, writer := io.Pipe()
		go func() { writer.CloseWithError(archive.Pack(writer, members, now, w.reopen)) }()
		return reader
	}
	packed := &wire.Packed{Count: int64(len(members))}
	var err error
	if packed.Size, err = io.Copy(hash, content()); err != nil {
		return packed
	}
	packed.SHA256 = hex.EncodeToString(hash.Sum(nil))
	held[wire.UnlistedFiles] = transfer.Output{Size: packed.Size, Open: func() (io.ReadCloser, error) {
		for _, m := range members {
			if info, err := w.root.Lstat(m.Name); err != nil || !info.Mode().IsRegular() || info.Size() < m.Size {
				return nil, errors.Join(err, fs.ErrInvalid)
			}
		}
		return content(), nil
	}}
	return packed
}

// openRegular waits for no FIFO, and follows no link.
func (w *workspace) openRegular(name string) (*os.File, fs.FileInfo, error) {
	named, err := w.root.Lstat(name)
	if err != nil || !named.Mode().IsRegular() {
		return nil, nil, errors.Join(err, fs.ErrInvalid)
	}
	f, err := w.root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err != nil || !os.SameFile(named, info) {
		f.Close()
		return nil, nil, errors.Join(err, fs.ErrInvalid)
	}
	return f, info, nil
}

// reopen takes a file that has only grown, as a log does, since it may still begin with what was described.
func (w *workspace) reopen(m archive.Member) (io.ReadCloser, error) {
	f, info, err := w.openRegular(m.Name)
	if err != nil {
		return nil, err
	}
	if info.Size() < m.Size {
		f.Close()
		return nil, fs.ErrInvalid
	}
	return f, nil
}

// read describes a file of at most hashable bytes, and adds its content if that fits in room.
func (w *workspace) read(name string, room, hashable int64) (wire.File, error) {
	f, info, err := w.openRegular(name)
	if err != nil {
		return wire.File{}, err
	}
	defer f.Close()
	if info.Size() > hashable {
		return wire.File{}, fs.ErrInvalid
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
		Name: name, Size: info.Size(), SHA256: hex.EncodeToString(hash.Sum(nil)), Data: content.Bytes(), Executable: new(isExecutable(info)),
	}, nil
}
