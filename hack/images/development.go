package images

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Prefixes are the conda prefixes that hack/tools.mk calls PYTHON_IMAGE, POSTGRES_IMAGE, TOOLBOX_IMAGE and SEAWEEDFS.
// An empty one leaves its image out.
type Prefixes struct{ Python, Postgres, Toolbox, SeaweedFS string }

var developmentPrograms = []string{"./hack/images/pause", "./examples/wordcount"}

// Development builds the images that samples and tests use, from the files of this x86-64 Linux host.
func Development(ctx context.Context, prefixes Prefixes) ([]Recipe, error) {
	recipes, err := Programs(ctx, runtime.GOARCH, developmentPrograms...)
	if err != nil {
		return nil, err
	}
	shell, err := hostBusybox(ctx)
	if err != nil {
		return nil, err
	}
	recipes = append(recipes, shell, home(shell))
	for _, image := range []struct {
		prefix   string
		describe func(shell Recipe, prefix string) (Recipe, error)
	}{{prefixes.Python, python}, {prefixes.Postgres, postgres}, {prefixes.Toolbox, toolbox}, {prefixes.SeaweedFS, seaweedFS}} {
		if image.prefix == "" {
			continue
		}
		recipe, err := image.describe(shell, image.prefix)
		if err != nil {
			return nil, err
		}
		recipes = append(recipes, recipe)
	}
	return recipes, nil
}

// unusedByPython matches the parts of a Python prefix that no script needs.
var unusedByPython = []string{
	"lib/libpython3*", // the interpreter is linked statically
	"lib/python3*/config-*", "lib/python3*/idlelib",
	"lib/python3*/site-packages/*/tests", "lib/python3*/site-packages/*/*/tests",
	"fonts", // matplotlib brings its own, and indexes all that it finds on its first import
}

func python(shell Recipe, prefix string) (Recipe, error) {
	return conda{
		name:     "python",
		prefix:   prefix,
		command:  []string{"python3"},
		programs: []string{"python", "python3", "python3.??", "curl", "openssl"},
		omit:     append([]string{"lib/python3*/ensurepip"}, unusedByPython...),
		// Matplotlib warns if its folder is read-only, as HOME is in a Pod that does not set one.
		env: []string{"MPLCONFIGDIR=/tmp/.matplotlib", "MPLBACKEND=Agg"},
	}.on(shell)
}

func postgres(shell Recipe, prefix string) (Recipe, error) {
	return conda{
		name:     "postgres",
		prefix:   prefix,
		command:  []string{"psql"},
		programs: []string{"postgres", "initdb", "psql"},
	}.on(shell)
}

func seaweedFS(shell Recipe, prefix string) (Recipe, error) {
	return conda{
		name:     "seaweedfs",
		prefix:   prefix,
		command:  []string{"weed"},
		programs: []string{"weed"},
	}.on(shell)
}

// home stands for an image that sets HOME, and keeps a toolchain's settings and cache there.
func home(shell Recipe) Recipe {
	r := shell.derive("home", "HOME=/opt/home")
	r.files["opt/home/.toolrc"] = regular(0o644, []byte("from the image\n"))
	r.files["opt/home/.config/tool/settings"] = regular(0o644, []byte("nested\n"))
	r.files["opt/home/.cache/tool/old"] = regular(0o644, []byte("cached\n"))
	return r
}

func hostBusybox(ctx context.Context) (Recipe, error) {
	binary, err := exec.LookPath("busybox")
	if err != nil || !isStatic(binary) {
		return Recipe{}, errors.New("the images need a static busybox on PATH: install busybox-static")
	}
	data, err := os.ReadFile(binary)
	if err != nil {
		return Recipe{}, err
	}
	applets, err := exec.CommandContext(ctx, binary, "--list").Output()
	if err != nil {
		return Recipe{}, fmt.Errorf("listing busybox's tools: %w", err)
	}
	return busybox(runtime.GOARCH, data, string(applets)), nil
}

// busybox makes an image of a static busybox and the list of its tools, with the files that a distribution has in /etc.
func busybox(arch string, binary []byte, applets string) Recipe {
	files := tree{
		"tmp":         folder(0o1777),
		"root":        folder(0o700),
		"usr/bin/env": symlink("/bin/busybox"),
		"etc/passwd":  regular(0o644, []byte("root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/false\n")),
		"etc/group":   regular(0o644, []byte("root:x:0:\nnogroup:x:65534:\n")),
		// Group 0 may read it, which lets a test catch a Pod that sets a user but no group.
		"etc/shadow":        regular(0o640, []byte("root:*:19000:0:99999:7:::\nnobody:*:19000:0:99999:7:::\n")),
		"etc/nsswitch.conf": regular(0o644, []byte("passwd: files\ngroup: files\nhosts: files dns\n")),
	}
	for applet := range strings.FieldsSeq(applets) {
		files["bin/"+applet] = symlink("busybox")
	}
	files["bin/busybox"] = regular(0o755, binary)
	return Recipe{
		Name:   "busybox",
		Arch:   arch,
		Config: v1.Config{Cmd: []string{"sh"}, Env: []string{"PATH=/usr/local/bin:/usr/bin:/bin"}},
		files:  files,
	}
}

func isStatic(binary string) bool {
	f, err := elf.Open(binary)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	return !slices.ContainsFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}
