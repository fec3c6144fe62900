package kernel_test

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/kernel"
)

// onEachPython runs a test on the oldest and the newest Python, which make test-unit installs and names.
func onEachPython(t *testing.T, test func(t *testing.T, python string)) {
	prefixes := filepath.SplitList(os.Getenv("KERNEL_TEST_PYTHONS"))
	if len(prefixes) == 0 {
		t.Fatal("KERNEL_TEST_PYTHONS lists no Python prefix; run make test-unit")
	}
	for _, prefix := range prefixes {
		t.Run(filepath.Base(prefix), func(t *testing.T) {
			t.Parallel()
			test(t, filepath.Join(prefix, "bin/python3"))
		})
	}
}

// call is a script and what comes with it.
type call struct {
	script, stdin      string
	args, env, preload []string
	files              map[string]string
	// outputBytes is 256 KiB unless it is set.
	outputBytes int64
}

// effects are all that a script must do alike with and without a kernel. The working directory is written as /work.
type effects struct {
	Stdout, Ending string
	Files          map[string]string
}

type outcome struct {
	effects
	stderr   string
	displays []wire.Display
	// shown counts the displays, sent or not.
	shown      int64
	err        *wire.CellError
	peakMemory int64
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// process is Python in an empty working directory.
type process struct {
	*exec.Cmd
	stdout, stderr strings.Builder
}

func newProcess(t *testing.T, c call, argv []string) *process {
	p := &process{Cmd: exec.CommandContext(t.Context(), argv[0], argv[1:]...)}
	p.Dir, p.Stdin, p.Stdout, p.Stderr = t.TempDir(), strings.NewReader(c.stdin), &p.stdout, &p.stderr
	p.Env = []string{"PATH=/usr/bin:/bin", "LANG=C.UTF-8", "PYTHONUNBUFFERED=1", "HOME=" + t.TempDir()}
	return p
}

func (p *process) placeFiles(t *testing.T, c call) {
	must(t, os.WriteFile(filepath.Join(p.Dir, "main.py"), []byte(c.script), 0o644))
	for name, content := range c.files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(p.Dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(p.Dir, name), []byte(content), 0o644))
	}
}

func (p *process) wait(t *testing.T) outcome {
	if err := p.Wait(); !errors.As(err, new(*exec.ExitError)) {
		must(t, err)
	}
	inWork := func(text string) string { return strings.ReplaceAll(text, p.Dir, "/work") }
	o := outcome{
		effects: effects{inWork(p.stdout.String()), strings.TrimSuffix(p.ProcessState.String(), " (core dumped)"), map[string]string{}},
		stderr:  inWork(p.stderr.String()), peakMemory: p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10,
	}
	must(t, fs.WalkDir(os.DirFS(p.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		// Bytecode holds the folder's name and the time.
		if err != nil || !entry.Type().IsRegular() || strings.HasSuffix(name, ".pyc") || strings.HasPrefix(name, "core") {
			return err
		}
		content, err := os.ReadFile(filepath.Join(p.Dir, name))
		o.Files[name] = string(content)
		return err
	}))
	return o
}

func runPlain(t *testing.T, python string, c call) outcome {
	p := newProcess(t, c, slices.Concat([]string{python, "main.py"}, c.args))
	p.Env = append(p.Env, c.env...)
	p.placeFiles(t, c)
	must(t, p.Start())
	return p.wait(t)
}

// runInKernel does what the runner does, in its order: the call's files and variables come once the driver is ready.
func runInKernel(t *testing.T, python string, c call) outcome {
	limit := cmp.Or(c.outputBytes, 256<<10)
	driver, err := kernel.Install(filepath.Join(t.TempDir(), "driver"), []string{python}, limit)
	must(t, err)
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	must(t, err)
	ours, theirs := os.NewFile(uintptr(pair[0]), "ours"), os.NewFile(uintptr(pair[1]), "theirs")
	defer ours.Close()
	p := newProcess(t, c, driver.Argv(c.preload))
	p.ExtraFiles = append(make([]*os.File, kernel.ChannelFD-3), theirs)
	must(t, p.Start())
	theirs.Close()

	var frames []wire.Frame
	shown, ordered := kernel.NewShown(limit, func(f wire.Frame) { frames = append(frames, f) }), false
	for message := range kernel.Messages(ours, limit) {
		if !ordered && message.Ready {
			ordered = true
			p.placeFiles(t, c)
			must(t, driver.OrderFor(slices.Concat([]string{python, "main.py"}, c.args), true, c.env).Send(ours))
		}
		shown.Add(message)
	}
	var end wire.End
	shown.Finish(&end)

	o := p.wait(t)
	o.shown = end.Displays
	for _, f := range frames {
		if f.Display != nil {
			o.displays = append(o.displays, *f.Display)
		} else {
			o.err = f.Error
			o.err.Traceback = strings.ReplaceAll(o.err.Traceback, p.Dir, "/work")
		}
	}
	return o
}
