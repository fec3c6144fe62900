package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/toolcell/toolcell/internal/protocol/fileop"
)

// largeFile is the size beyond which a file is better collected than printed, since the runner holds a stream in memory.
const largeFile = 1 << 20

// describe returns the one entry of a path.
func describe(path string) ([]fileop.Entry, error) {
	entry, err := accounts{}.entryOf(path)
	if errors.Is(err, syscall.ENOTDIR) {
		err = fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return []fileop.Entry{entry}, err
}

// accounts remembers the names of the owners that a listing has met, by UID and GID.
type accounts map[[2]uint32][2]string

func (a accounts) entryOf(path string) (entry fileop.Entry, _ error) {
	info, err := os.Lstat(path)
	if err != nil {
		return entry, err
	}
	entry = fileop.Entry{Path: path, Mode: info.Mode(), Size: info.Size(), Modified: info.ModTime().UTC()}
	stat := info.Sys().(*syscall.Stat_t)
	entry.Owner, entry.Group = a.names(stat.Uid, stat.Gid)
	if info.Mode().Type() != fs.ModeSymlink {
		return entry, nil
	}
	if target, err := os.Stat(path); err == nil {
		entry.Mode = target.Mode()
	}
	entry.LinkTarget, err = os.Readlink(path)
	return entry, err
}

// names gives the number of an ID that has no name.
func (a accounts) names(uid, gid uint32) (owner, group string) {
	if known, found := a[[2]uint32{uid, gid}]; found {
		return known[0], known[1]
	}
	owner, group = strconv.FormatUint(uint64(uid), 10), strconv.FormatUint(uint64(gid), 10)
	if named, err := user.LookupId(owner); err == nil {
		owner = named.Username
	}
	if named, err := user.LookupGroupId(group); err == nil {
		group = named.Name
	}
	a[[2]uint32{uid, gid}] = [2]string{owner, group}
	return owner, group
}

// list follows a link that it is given, and none that it finds.
func list(top string, depth int) (entries []fileop.Entry, _ error) {
	owners := accounts{}
	// The slash has the walk enter a link to a folder, and fail on a file.
	start := strings.TrimSuffix(top, "/") + "/"
	err := filepath.WalkDir(start, func(path string, found fs.DirEntry, err error) error {
		if path == start {
			return err
		}
		if err != nil {
			return fs.SkipDir // It has been listed, and is gone or cannot be entered.
		}
		if len(entries) == fileop.MaxEntries {
			return fmt.Errorf("%s holds more than %d entries; list a smaller folder, or fewer levels", top, fileop.MaxEntries)
		}
		if entry, err := owners.entryOf(path); err == nil { // Otherwise a process has just removed it.
			entries = append(entries, entry)
		}
		if found.IsDir() && strings.Count(path[len(start):], "/")+1 >= depth {
			return fs.SkipDir
		}
		return nil
	})
	return entries, err
}

// openOrLocate returns the content of a regular file, or its path if it is large and can be collected.
func openOrLocate(path string, collectable []string) (content *os.File, collectFrom string, _ error) {
	// Opening a FIFO would otherwise wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, "", err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = notRegular(path, info)
	}
	if err != nil {
		file.Close()
		return nil, "", err
	}
	if info.Size() <= largeFile {
		return file, "", nil
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil && !slices.ContainsFunc(collectable, func(folder string) bool { return strings.HasPrefix(resolved, folder+"/") }) {
		return file, "", nil
	}
	file.Close()
	return nil, resolved, err
}

func notRegular(path string, info fs.FileInfo) error {
	if info.IsDir() {
		return fmt.Errorf("%s is a folder", path)
	}
	return fmt.Errorf("%s is not a regular file", path)
}
