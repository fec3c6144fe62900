package images

import (
	"archive/tar"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// conda describes an image whose /usr/local is a conda prefix. The prefix must have been installed
// with --relocate-prefix /usr/local, and with the sysroot_linux-64 package, which supplies glibc.
type conda struct {
	name     string
	prefix   string
	command  []string
	env      []string
	programs []string // patterns for what to keep of bin; libraries bring many programs that nobody calls
	omit     []string // patterns for paths to leave out, beside buildOnly
}

const sysroot = "x86_64-conda-linux-gnu"

// buildOnly matches what no program needs at run time. A pattern that starts with * matches at any depth.
var buildOnly = []string{
	".*", "conda-meta", "compiler_compat", sysroot, "include", "sbin", "man", "lib/cmake", "lib/pkgconfig",
	"share/man", "share/doc", "share/info", "share/gtk-doc", "share/gir-*", "share/locale", "*.a", "*.h",
}

// on adds the prefix to a base image.
func (c conda) on(base Recipe) (Recipe, error) {
	r := base.derive(c.name, c.env...)
	r.Config.Cmd = c.command
	if err := r.files.addFolder(c.prefix, "usr/local", c.omits); err != nil {
		return r, err
	}
	return r, r.files.addFolder(filepath.Join(c.prefix, sysroot, "sysroot/lib64"), "lib64", omitting())
}

func (c conda) omits(name string) bool {
	if program, ok := strings.CutPrefix(name, "bin/"); ok {
		return !matches(c.programs, program)
	}
	return matches(buildOnly, name) || matches(c.omit, name)
}

// programsOf names what the given packages have put in the prefix's bin.
func programsOf(prefix string, packages ...string) ([]string, error) {
	var programs []string
	for _, name := range packages {
		records, _ := fs.Glob(os.DirFS(prefix), "conda-meta/"+name+"-[0-9]*.json")
		if len(records) != 1 {
			return nil, fmt.Errorf("%s has %d packages named %s, not one", prefix, len(records), name)
		}
		data, err := os.ReadFile(filepath.Join(prefix, records[0]))
		if err != nil {
			return nil, err
		}
		var record struct{ Files []string }
		if err := json.Unmarshal(data, &record); err != nil {
			return nil, fmt.Errorf("reading %s: %w", records[0], err)
		}
		for _, file := range record.Files {
			if program, ok := strings.CutPrefix(file, "bin/"); ok {
				// The result is used as patterns, and coreutils has a program named [.
				programs = append(programs, strings.ReplaceAll(program, "[", `\[`))
			}
		}
	}
	return programs, nil
}

func omitting(patterns ...string) func(name string) bool {
	return func(name string) bool { return matches(patterns, name) }
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		subject := name
		if strings.HasPrefix(pattern, "*") {
			subject = path.Base(name)
		}
		ok, _ := path.Match(pattern, subject)
		return ok
	})
}

// addFolder puts the contents of the host's folder from at the path to.
func (t tree) addFolder(from, to string, omit func(name string) bool) error {
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("reading %s: %w", from, err)
		case entry.IsDir() && name != "." && omit(name):
			return fs.SkipDir
		case entry.IsDir() || omit(name):
			return nil
		}
		source := filepath.Join(from, name)
		if entry.Type() == fs.ModeSymlink {
			target, err := os.Readlink(source)
			t[path.Join(to, name)] = symlink(strings.Replace(target, from, "/"+to, 1))
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		// The host's umask must not decide what a tool can read.
		mode := int64(0o644)
		if info.Mode()&0o100 != 0 {
			mode = 0o755
		}
		t[path.Join(to, name)] = file{
			kind: tar.TypeReg, mode: mode, source: source, stamp: fmt.Sprint(info.Size(), info.ModTime().UnixNano()),
		}
		return nil
	})
}
