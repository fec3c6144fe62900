package reset

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxRecordedBytes bounds the files of a baseline, which are held in memory and written again after each call.
	maxRecordedBytes = 8 << 20
	// entryBytes is what each entry counts for, besides its content.
	entryBytes = 1 << 10
	// maxDepth is as deep as a path can name. Each level costs a descriptor.
	maxDepth = 4096 / 2
)

// folder is one scratch folder. Its top is a mount point, which stays, so that is put right in place.
type folder struct {
	path    string
	top     unix.Stat_t
	flags   uint32
	entries []entry // parents first
}

// entry is a folder, a link or a regular file. data is the link's target, or the file's content.
type entry struct {
	path     string
	mode     fs.FileMode
	modified time.Time
	data     []byte
}

func recordFolder(path string, room *int64) (*folder, error) {
	top, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	f := &folder{path: path}
	f.flags, _ = unix.IoctlGetUint32(int(top.Fd()), unix.FS_IOC_GETFLAGS) // Where there are none, none can be set.
	return f, errors.Join(unix.Stat(path, &f.top), filepath.WalkDir(path, func(name string, found fs.DirEntry, err error) error {
		if err != nil || name == path {
			return err
		}
		info, err := found.Info()
		if err != nil {
			return err
		}
		if *room -= entryBytes + info.Size(); *room < 0 {
			return fmt.Errorf("the scratch folders hold more than %d MiB before the first call; have the preload write less", maxRecordedBytes>>20)
		}
		e := entry{path: name, mode: info.Mode(), modified: info.ModTime()}
		switch info.Mode().Type() {
		case fs.ModeDir:
		case fs.ModeSymlink:
			var target string
			target, err = os.Readlink(name)
			e.data = []byte(target)
		case 0:
			e.data, err = os.ReadFile(name)
		default:
			return nil
		}
		f.entries = append(f.entries, e)
		return err
	}))
}

func (f *folder) restore() error {
	if err := f.restoreTop(); err != nil {
		return err
	}
	if err := empty(unix.AT_FDCWD, f.path, 0); err != nil {
		return err
	}
	for _, e := range f.entries {
		if err := e.write(); err != nil {
			return err
		}
	}
	return unix.UtimesNanoAt(unix.AT_FDCWD, f.path, nil, 0)
}

func (e entry) write() error {
	switch e.mode.Type() {
	case fs.ModeDir:
		return os.Mkdir(e.path, e.mode.Perm()|0o700)
	case fs.ModeSymlink:
		return os.Symlink(string(e.data), e.path)
	}
	// Python trusts its bytecode by the time of the source.
	return errors.Join(os.WriteFile(e.path, e.data, e.mode.Perm()), os.Chtimes(e.path, time.Time{}, e.modified))
}

// restoreTop undoes what the folder's owner can do to it. Anyone who may write there can set attributes too.
func (f *folder) restoreTop() error {
	owned := int(f.top.Uid) == os.Getuid()
	if owned {
		if err := unix.Chmod(f.path, 0o700); err != nil {
			return err
		}
	}
	if err := removeAttributes(f.path); err != nil || !owned {
		return err
	}
	top, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer top.Close()
	fd := int(top.Fd())
	if flags, readErr := unix.IoctlGetUint32(fd, unix.FS_IOC_GETFLAGS); readErr == nil && flags != f.flags {
		err = unix.IoctlSetPointerInt(fd, unix.FS_IOC_SETFLAGS, int(f.flags))
	}
	return errors.Join(err, unix.Fchown(fd, -1, int(f.top.Gid)), unix.Fchmod(fd, f.top.Mode&0o7777))
}

// removeAttributes removes extended attributes and access lists. Those of the security module are not a tool's to set.
func removeAttributes(path string) error {
	size, err := unix.Listxattr(path, nil)
	if size == 0 || errors.Is(err, unix.ENOTSUP) {
		return nil
	}
	names := make([]byte, 64<<10)
	if size, err = unix.Listxattr(path, names); err != nil {
		return err
	}
	for name := range bytes.SplitSeq(bytes.TrimSuffix(names[:size], []byte{0}), []byte{0}) {
		if !strings.HasPrefix(string(name), "security.") {
			err = errors.Join(err, unix.Removexattr(path, string(name)))
		}
	}
	return err
}

// empty removes all that a folder holds, whatever its modes. Unlike os.RemoveAll, it gets into a folder of mode 0.
func empty(parent int, name string, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("its folders are nested more than %d deep", maxDepth)
	}
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	dir := os.NewFile(uintptr(fd), name)
	defer dir.Close()
	for {
		// From the start each time, since a removal may move other entries. So only an empty listing ends this.
		if _, err := dir.Seek(0, io.SeekStart); err != nil {
			return err
		}
		names, err := dir.Readdirnames(256)
		if errors.Is(err, io.EOF) {
			return nil
		}
		for _, name := range names {
			if err == nil {
				err = remove(fd, name, depth)
			}
		}
		if err != nil {
			return err
		}
	}
}

func remove(parent int, name string, depth int) error {
	if err := unix.Unlinkat(parent, name, 0); !errors.Is(err, unix.EISDIR) {
		return err
	}
	if err := unix.Fchmodat(parent, name, 0o700, 0); err != nil {
		return err
	}
	if err := empty(parent, name, depth+1); err != nil {
		return err
	}
	return unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
}
