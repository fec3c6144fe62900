package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/fileop"
)

const folderMode, newFileMode = 0o755, 0o644

var errFolderExists = errors.New("the folder exists already")

func makeFolder(path string) ([]fileop.Entry, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s: %w", path, errFolderExists)
	}
	if err := os.MkdirAll(path, folderMode); err != nil {
		return nil, err
	}
	return describe(path)
}

func move(source, destination string) ([]fileop.Entry, error) {
	if _, err := describe(source); err != nil {
		return nil, err
	}
	if err := rename(source, destination); err != nil {
		return nil, err
	}
	return describe(destination)
}

// placeAll stops at the first failure, and leaves no upload under its temporary name.
func placeAll(uploads []fileop.Upload) (err error) {
	for _, upload := range uploads {
		if err == nil {
			err = place(upload)
		}
		if err != nil {
			_ = os.Remove(upload.Temporary) // The first failure is the one to report.
		}
	}
	return err
}

// place has the effect of writing the file. One that is there keeps its mode, its links and whoever has it open.
func place(upload fileop.Upload) error {
	if _, err := os.Lstat(upload.Destination); err != nil {
		if err := os.Chmod(upload.Temporary, newFileMode); err != nil {
			return err
		}
		return rename(upload.Temporary, upload.Destination)
	}
	if info, err := os.Stat(upload.Destination); err == nil && !info.Mode().IsRegular() {
		return notRegular(upload.Destination, info)
	}
	if err := checkRoom(upload); err != nil {
		return err
	}
	if err := copyFile(upload.Temporary, upload.Destination); err != nil {
		return err
	}
	return os.Remove(upload.Temporary)
}

// checkRoom keeps a file's old content from being given up for a copy that cannot be whole.
func checkRoom(upload fileop.Upload) error {
	var volume syscall.Statfs_t
	uploaded, err := os.Stat(upload.Temporary)
	earlier, missing := os.Stat(upload.Destination)
	if err != nil || missing != nil || syscall.Statfs(upload.Destination, &volume) != nil || volume.Flags&unix.ST_RDONLY != 0 {
		return err // The copy will say what else is wrong.
	}
	if uploaded.Size() > earlier.Size()+int64(volume.Bavail)*volume.Bsize {
		return fmt.Errorf("%s: %w for both the upload and its copy over this file, so remove the file first", upload.Destination, syscall.ENOSPC)
	}
	return nil
}

// rename makes the folders that the destination needs. Each scratch folder is a file system of its own, so between two it
// copies, and replaces the destination only with a copy that is whole.
func rename(source, destination string) error {
	if err := os.MkdirAll(filepath.Dir(destination), folderMode); err != nil {
		return err
	}
	if err := os.Rename(source, destination); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	holder, err := os.MkdirTemp(filepath.Dir(destination), ".toolcell-move-")
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", destination, failed.Err)
	} else if err != nil {
		return err
	}
	defer os.RemoveAll(holder)
	copied := filepath.Join(holder, filepath.Base(destination))
	if err := copyTree(source, copied); err != nil {
		return err
	}
	if err := os.Rename(copied, destination); err != nil {
		return err
	}
	return os.RemoveAll(source)
}

// copyTree keeps links, modes and times, which os.CopyFS would not.
func copyTree(source, destination string) error {
	info, err := os.Lstat(source)
	switch {
	case err != nil:
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return os.Symlink(target, destination)
	case info.IsDir():
		err = copyFolder(source, destination)
	case info.Mode().IsRegular():
		err = copyFile(source, destination)
	default:
		err = notRegular(source, info)
	}
	if err != nil {
		return err
	}
	return errors.Join(os.Chmod(destination, info.Mode().Perm()), os.Chtimes(destination, time.Time{}, info.ModTime()))
}

func copyFolder(source, destination string) error {
	entries, err := os.ReadDir(source)
	if err != nil {
		return err
	}
	if err := os.Mkdir(destination, folderMode); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := copyTree(filepath.Join(source, entry.Name()), filepath.Join(destination, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(source, destination string) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.Create(destination)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
