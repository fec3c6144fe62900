package plan

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

var (
	// reservedPaths are the directories that the sandbox itself needs.
	reservedPaths = []string{wire.WorkDir, "/tmp", "/dev", "/proc", "/sys", wire.RunnerDir}
	// systemPaths hold an image's programs and settings, which a tool must not be able to replace.
	systemPaths = []string{"/bin", "/boot", "/etc", "/lib", "/lib32", "/lib64", "/libx32", "/sbin", "/usr"}
)

func within(name, dir string) bool { return strings.HasPrefix(name+"/", dir+"/") }

// checkMountPath's errors follow the field at fault. example is a path that would do.
func checkMountPath(name, example string) error {
	if !path.IsAbs(name) || path.Clean(name) != name || name == "/" {
		return fmt.Errorf("%q must be a plain absolute path, such as %s", name, example)
	}
	for _, reserved := range reservedPaths {
		if within(name, reserved) {
			return fmt.Errorf("the sandbox needs %s; choose a path such as %s", reserved, example)
		}
	}
	return nil
}

// checkScratchPaths' errors begin with the field at fault.
func checkScratchPaths(paths []string, pod *v1alpha1.PodSettings) error {
	var taken []string
	if pod != nil {
		for _, data := range pod.Data {
			taken = append(taken, data.MountPath)
		}
	}
	for i, name := range paths {
		err := checkMountPath(name, "/home/user")
		if strings.ContainsAny(name, ":\x00") {
			err = fmt.Errorf("%q holds a colon or a NUL, which the path of a mount cannot", name)
		} else if system := slices.IndexFunc(systemPaths, func(dir string) bool { return within(name, dir) }); system >= 0 {
			err = fmt.Errorf("%s is a system folder; choose a path such as /home/user", systemPaths[system])
		} else if other := slices.IndexFunc(taken, func(dir string) bool { return within(name, dir) || within(dir, name) }); other >= 0 {
			err = fmt.Errorf("%s overlaps %s, which is mounted already", name, taken[other])
		}
		if err != nil {
			return fmt.Errorf("scratchPaths[%d]: %w", i, err)
		}
		taken = append(taken, name)
	}
	return nil
}
