package disk

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// leastEntryBytes is what any entry counts for, so that empty files cannot use up the node's inodes.
	leastEntryBytes = 1 << 10
	// maxDepth bounds the descriptors that a count holds. What lies deeper is left to the kubelet.
	maxDepth = 256
)

// A count adds up blocks, those of a file with several names once.
type count struct {
	bytes, enough int64
	seen          map[uint64]bool
}

// usage is what a folder holds, with the files deleted from it that the tool's processes keep open. It stops counting
// past enough.
func usage(dir string, enough int64) int64 {
	c := count{enough: enough, seen: map[uint64]bool{}}
	c.addDeletedFiles(dir) // First, so that the walk knows one that still has another name.
	c.addFolder(unix.AT_FDCWD, dir, 0)
	return c.bytes
}

// add remembers only the files that may come again, since there can be millions of the others.
func (c *count) add(stat *unix.Stat_t, mayComeAgain bool) {
	blocks := stat.Blocks
	if c.seen[stat.Ino] {
		blocks = 0
	} else if mayComeAgain && stat.Mode&unix.S_IFMT == unix.S_IFREG {
		c.seen[stat.Ino] = true
	}
	c.bytes += max(blocks*512, leastEntryBytes)
}

// addFolder passes over whatever vanishes meanwhile, or cannot be read.
func (c *count) addFolder(parent int, name string, depth int) {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	folder := os.NewFile(uintptr(fd), name)
	defer folder.Close()
	for err == nil && c.bytes <= c.enough {
		var names []string
		names, err = folder.Readdirnames(256)
		for _, name := range names {
			var stat unix.Stat_t
			if unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
				continue
			}
			if c.add(&stat, stat.Nlink != 1); stat.Mode&unix.S_IFMT == unix.S_IFDIR && depth < maxDepth {
				c.addFolder(fd, name, depth+1)
			}
		}
	}
}

// addDeletedFiles leaves out this process's own, which have a limit of their own.
func (c *count) addDeletedFiles(dir string) {
	var top unix.Stat_t
	if unix.Stat(dir, &top) != nil {
		return
	}
	dir, _ = filepath.Abs(dir)                           // The folder is there.
	dir, _ = filepath.EvalSymlinks(dir)                  // If this fails, dir is empty, and the whole file system counts.
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*") // The pattern is good.
	own := fmt.Sprint("/proc/", os.Getpid(), "/")
	for _, descriptor := range descriptors {
		var stat unix.Stat_t
		if !strings.HasPrefix(descriptor, own) && unix.Stat(descriptor, &stat) == nil && stat.Dev == top.Dev && wasDeletedFrom(dir, descriptor, &stat) {
			c.add(&stat, true)
		}
	}
}

// wasDeletedFrom goes by what /proc calls the file, since under gVisor a deleted file keeps its count of links.
func wasDeletedFrom(dir, descriptor string, stat *unix.Stat_t) bool {
	name, err := os.Readlink(descriptor)
	if err != nil {
		return stat.Nlink == 0 // Its path is too long to read.
	}
	return strings.HasPrefix(name, dir+"/") && (stat.Nlink == 0 || strings.HasSuffix(name, " (deleted)"))
}
