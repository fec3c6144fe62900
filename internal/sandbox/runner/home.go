package runner

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

const (
	// maxMirrored bounds the entries of a mirror, which cost time and memory. A folder that would exceed it is linked whole.
	maxMirrored = 2000
	// maxCopiedBytes is the size of the largest file that is taken for settings.
	maxCopiedBytes = 64 << 10
	pageBytes      = 4 << 10
)

// prepareHome gives the tool a home that it can write, and that holds what the image keeps in its own HOME. It returns
// the variables that lead there.
func prepareHome(container []string) (variables []string, _ error) {
	home := lookUp(container, wire.HomeVariable)
	if home == "" {
		return []string{"HOME=/tmp"}, nil
	}
	if err := os.MkdirAll(home, 0o755); err != nil {
		return nil, err
	}
	images := filepath.Clean(lookUp(container, "HOME"))
	switch {
	case !filepath.IsAbs(images) || images == "/":
		return []string{"HOME=" + home}, nil
	case within(images, filepath.Dir(home)) || within(images, wire.WorkDir):
		return []string{"HOME=" + images}, os.MkdirAll(images, 0o755)
	}

	var scratch unix.Statfs_t
	if err := unix.Statfs(home, &scratch); err != nil {
		return nil, err
	}
	mirror(images, home, min(int64(scratch.Blocks)*scratch.Bsize/16, 1<<20))
	for _, variable := range container {
		name, value, _ := strings.Cut(variable, "=")
		written := strings.HasPrefix(name, "XDG_") || strings.Contains(strings.ToUpper(name), "CACHE")
		if written && within(value, images) {
			variables = append(variables, name+"="+home+value[len(images):])
		}
	}
	return append(variables, "HOME="+home), nil
}

func within(name, dir string) bool { return strings.HasPrefix(name+"/", dir+"/") }

// mirror fills the folder to with what from holds, nearest first. Folders are made anew, so that a cache can grow in
// them. Small files are copied, up to room bytes in all, so that settings can be changed. The rest is linked. What the
// tool's user cannot read is left out, as it would be out of reach in any container.
func mirror(from, to string, room int64) {
	budget := maxMirrored
	for folders := []string{"."}; len(folders) > 0; folders = folders[1:] {
		source, target := filepath.Join(from, folders[0]), filepath.Join(to, folders[0])
		entries, err := readSome(source, budget+1)
		if folders[0] != "." && (err != nil || len(entries) > budget || os.Mkdir(target, 0o755) != nil) {
			_ = os.Symlink(source, target)
			continue
		}
		budget = max(budget-len(entries), 0)
		for _, entry := range entries {
			source, target := filepath.Join(source, entry.Name()), filepath.Join(target, entry.Name())
			switch cost, isSettings := copyCost(entry); {
			case entry.IsDir():
				folders = append(folders, filepath.Join(folders[0], entry.Name()))
			case isSettings && cost <= room && copyFile(source, target) == nil:
				room -= cost
			default:
				_ = os.Symlink(source, target)
			}
		}
	}
}

func readSome(dir string, most int) ([]fs.DirEntry, error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	entries, err := f.ReadDir(most)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return entries, err
}

// copyCost is the room that a copy would take. A program is never copied, since it may look for its libraries beside itself.
func copyCost(entry fs.DirEntry) (bytes int64, isSettings bool) {
	info, err := entry.Info()
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 != 0 || info.Size() > maxCopiedBytes {
		return 0, false
	}
	return (info.Size()/pageBytes + 1) * pageBytes, true
}

func copyFile(source, target string) error {
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	return os.WriteFile(target, data, 0o600)
}

// prepareUserSite makes the folders that pip installs into, one for each Python that the tool is likely to start. Python
// leaves a folder off its path if it is missing at the start, and so would not find what its own script has installed.
func prepareUserSite(env, argv []string) {
	base := cmp.Or(lookUp(env, "PYTHONUSERBASE"), filepath.Join(lookUp(env, "HOME"), ".local"))
	if !within(base, "/tmp") {
		return // Elsewhere it could not be made, or would be among the call's files.
	}
	programs := filepath.SplitList(lookUp(env, "PATH"))
	if len(argv) > 0 {
		programs = append(programs, filepath.Dir(argv[0]))
	}
	searched := map[string]bool{}
	for _, dir := range programs {
		lib := filepath.Join(dir, "../lib")
		if searched[lib] || !filepath.IsAbs(lib) {
			continue
		}
		searched[lib] = true
		versions, _ := fs.Glob(os.DirFS(lib), "python3.*") // The pattern is valid.
		for _, version := range versions {
			_ = os.MkdirAll(filepath.Join(base, "lib", version, "site-packages"), 0o755) // Without it, only that import fails.
		}
	}
}
