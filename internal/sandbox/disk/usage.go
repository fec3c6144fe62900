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

// usage is what a folder holds, with the deleted files that the tool's processes keep open on its file system. It stops
// counting past enough.
func usage(dir string, enough int64) int64 {
	c := count{enough: enough, seen: map[uint64]bool{}}
	var top unix.Stat_t
	if unix.Stat(dir, &top) == nil {
		c.addFolder(unix.AT_FDCWD, dir, 0)
		c.addDeletedFiles(top.Dev)
	}
	return c.bytes
}

func (c *count) add(stat *unix.Stat_t) {
	blocks := stat.Blocks
	if stat.Nlink != 1 && stat.Mode&unix.S_IFMT == unix.S_IFREG {
		if c.seen[stat.Ino] {
			blocks = 0
		}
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
			if c.add(&stat); stat.Mode&unix.S_IFMT == unix.S_IFDIR && depth < maxDepth {
				c.addFolder(fd, name, depth+1)
			}
		}
	}
}

// addDeletedFiles leaves out this process's own, which have a limit of their own.
func (c *count) addDeletedFiles(device uint64) {
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*") // The pattern is good.
	own := fmt.Sprint("/proc/", os.Getpid(), "/")
	for _, descriptor := range descriptors {
		var stat unix.Stat_t
		if !strings.HasPrefix(descriptor, own) && unix.Stat(descriptor, &stat) == nil && stat.Dev == device && stat.Nlink == 0 {
			c.add(&stat)
		}
	}
}
