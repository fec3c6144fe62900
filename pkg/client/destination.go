package client

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"k8s.io/utils/ptr"
)

// destination is a local folder that takes files under names that a sandbox chose.
type destination struct{ *os.Root }

func openDestination(folder string) (destination, error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return destination{}, err
	}
	root, err := os.OpenRoot(folder)
	return destination{root}, err
}

// draft is a file that is written whole, under a temporary name beside its path.
type draft struct{ name, path, temporary string }

func (d destination) write(name string, executable *bool, content io.Reader) error {
	written, err := d.draft(name, executable, content)
	if err != nil {
		return err
	}
	return d.publish(written)
}

func (d destination) draft(name string, executable *bool, content io.Reader) (draft, error) {
	path, err := filepath.Localize(name)
	if err != nil {
		return draft{}, errors.New("its name is not a path below the folder")
	}
	if err := d.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return draft{}, err
	}
	if old, err := d.Lstat(path); err == nil && !old.Mode().IsRegular() {
		return draft{}, errors.New("something other than a plain file has its name; remove that, or choose another folder")
	}
	mode := fs.FileMode(0o666)
	if ptr.Deref(executable, false) {
		mode = 0o777
	}
	written := draft{name, path, filepath.Join(filepath.Dir(path), ".toolcell-"+rand.Text()+".part")}
	file, err := d.OpenFile(written.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return draft{}, err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Close()); err != nil {
		d.discard(written)
	}
	return written, err
}

// publish renames, since writing to a file that exists would go through a hard link, and keep that file's mode.
func (d destination) publish(written draft) error {
	err := d.Rename(written.temporary, written.path)
	if err != nil {
		d.discard(written)
	}
	return err
}

// discard drops its error, since the caller has another to report.
func (d destination) discard(written draft) { _ = d.Remove(written.temporary) }
