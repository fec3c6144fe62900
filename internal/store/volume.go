package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

// volume keeps each object as the file NAMESPACE/UID/OBJECT, in a folder that one process has to itself.
type volume struct {
	root    string
	blobs   *blob.Bucket
	durable bool
	// folders keeps an empty folder from being removed just before a write creates its file there.
	folders sync.Mutex
}

// OpenVolume uses the folder objects in dir, and clears it of what a crash left. If durable, an object is on the disk
// before it appears, so that it is whole even after the node lost power.
func OpenVolume(dir string, durable bool) (Storage, error) {
	// Not dir itself, where a claim may have a lost+found that cannot be read.
	v := &volume{root: filepath.Join(dir, "objects"), durable: durable}
	var err error
	// Without metadata, fileblob computes no MD5 and writes no second file.
	v.blobs, err = fileblob.OpenBucket(v.root, &fileblob.Options{CreateDir: true, NoTempDir: true, Metadata: fileblob.MetadataDontWrite})
	if err != nil {
		return nil, err
	}
	return v, v.removeTemporaryFiles()
}

func (v *volume) removeTemporaryFiles() error {
	var folders []string
	err := filepath.WalkDir(v.root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			folders = append(folders, name)
		case strings.HasSuffix(name, ".tmp"):
			return os.Remove(name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, folder := range slices.Backward(folders[1:]) {
		_ = os.Remove(folder) // Only an empty one goes.
	}
	return nil
}

func (v *volume) write(ctx context.Context, k key, _ int64, content io.Reader) error {
	defer v.removeEmptyFolders(k.Execution)
	ctx, discard := context.WithCancel(ctx)
	defer discard()
	var file *os.File
	v.folders.Lock()
	w, err := v.blobs.NewWriter(ctx, k.String(), &blob.WriterOptions{
		ContentType: contentType,
		BeforeWrite: func(as func(any) bool) error { as(&file); return nil },
	})
	v.folders.Unlock()
	if err != nil {
		return err
	}
	if err = stream(w, content); err == nil && v.durable {
		err = file.Sync()
	}
	if err != nil {
		discard()
	}
	if closed := w.Close(); err == nil {
		err = closed
	}
	if err != nil {
		_ = os.Remove(file.Name()) // fileblob leaves it if closing fails, as it can on a full disk.
	}
	return err
}

func (v *volume) removeEmptyFolders(execution permit.Execution) {
	v.folders.Lock()
	defer v.folders.Unlock()
	if os.Remove(filepath.Join(v.root, execution.Namespace, execution.UID)) == nil {
		_ = os.Remove(filepath.Join(v.root, execution.Namespace))
	}
}

func (v *volume) open(ctx context.Context, k key) (*blob.Reader, error) {
	r, err := v.blobs.NewReader(ctx, k.String(), nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errMissing
	}
	return r, err
}

// list does not use fileblob's, which takes a folder that it cannot read for empty, and fails when a file is renamed under it.
func (v *volume) list(_ context.Context, s scope) (map[key]int64, error) {
	sizes := map[key]int64{}
	err := fs.WalkDir(os.DirFS(v.root), path.Clean(s.prefix()), func(name string, entry fs.DirEntry, err error) error {
		if k, ok := parseKey(name); ok && err == nil {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				sizes[k] = info.Size()
			}
		}
		return unlessMissing(err)
	})
	return sizes, err
}

func (v *volume) remove(ctx context.Context, k key) error {
	defer v.removeEmptyFolders(k.Execution)
	return unlessMissing(v.blobs.Delete(ctx, k.String()))
}

// removeParts finds only folders, since each write removes its own temporary file.
func (v *volume) removeParts(_ context.Context, execution permit.Execution) error {
	v.removeEmptyFolders(execution)
	return nil
}

// removeAbandoned finds nothing: no other process has written since OpenVolume.
func (*volume) removeAbandoned(context.Context) error { return nil }

func (*volume) shared() bool { return false }

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
