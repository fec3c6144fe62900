package reset

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// kernelFilesystems hold no file that outlives the process that made it.
var kernelFilesystems = []string{"proc", "sysfs", "cgroup", "cgroup2", "devpts"}

// checkNothingElseIsWritable finds a place such as an image's VOLUME, which a runtime mounts without the Pod asking.
func checkNothingElseIsWritable(scratch []string) error {
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return err
	}
	// Of several mounts at one place, only the last can be reached.
	visible := map[string]*mountinfo.Info{}
	for _, mount := range mounts {
		visible[mount.Mountpoint] = mount
	}
	for top, mount := range visible {
		if slices.Contains(scratch, top) || slices.Contains(kernelFilesystems, mount.FSType) || slices.Contains(strings.Split(mount.Options, ","), "ro") {
			continue
		}
		// What cannot be looked at from here cannot be reached by a tool either.
		if err := filepath.WalkDir(top, func(path string, found fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return nil //nolint:nilerr // See above.
			case path != top && (visible[path] != nil || slices.Contains(scratch, path)):
				if found.IsDir() {
					return fs.SkipDir
				}
			case (found.IsDir() || found.Type().IsRegular()) && canChange(path, found):
				return fmt.Errorf("a call could write to %s, which is not emptied; if the image declares a VOLUME, add %s to the Tool's sandbox.scratchPaths", path, top)
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

func canChange(path string, found fs.DirEntry) bool {
	info, err := found.Info()
	return unix.Access(path, unix.W_OK) == nil || (err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid())
}
