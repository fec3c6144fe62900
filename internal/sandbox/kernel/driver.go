package kernel

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

// The patterns name each file, since a folder would leave out __init__.py and take in a linter's caches.
//
//go:embed python/start.py python/toolcell_kernel/*.py
var source embed.FS

// Driver is the driver's files in a sandbox, and the command that runs them.
type Driver struct {
	command []string
	// start is the command, the driver's script and the arguments that it always has.
	start []string
}

// Install writes the driver to a folder, in place of what is there. command starts Python, and outputBytes is the limit on displays.
func Install(folder string, command []string, outputBytes int64) (*Driver, error) {
	files, err := fs.Sub(source, "python")
	if err != nil {
		return nil, err
	}
	if err := os.RemoveAll(folder); err != nil {
		return nil, err
	}
	start := slices.Concat(command, []string{filepath.Join(folder, "start.py"), strconv.FormatInt(outputBytes, 10)})
	return &Driver{command, start}, os.CopyFS(folder, files)
}

// Argv starts the driver, which imports the modules and then says that it is ready.
func (d *Driver) Argv(preload []string) []string {
	return slices.Concat(d.start, []string{"preload"}, preload)
}

// Order is the one message on a channel: a cell to run, or the start of a session.
type Order struct {
	// Env holds the variables to set first, as NAME=value.
	Env []string `json:"env,omitempty"`
	// Argv is the script and its arguments. With Exec it is a command, which replaces the driver.
	Argv []string `json:"argv"`
	Exec bool     `json:"exec,omitempty"`
	// KeepChannel says that this command is a driver too.
	KeepChannel bool `json:"keepChannel,omitempty"`
	// Dir is the working directory of a session's cell, if the call names one.
	Dir string `json:"dir,omitempty"`
	// Session starts a session, and says how its cells run.
	Session SessionMode `json:"session,omitempty"`
}

// SessionMode is how a driver runs the cells of a session.
type SessionMode string

const (
	// InPlace runs each in the driver's process, where the variables stay.
	InPlace SessionMode = "inPlace"
	// Forked runs each in a copy of that process.
	Forked SessionMode = "forked"
)

// NeedsNewPython says whether one of the variables would be ignored by a driver that has started already.
func NeedsNewPython(changedEnv []string) bool {
	return slices.ContainsFunc(changedEnv, readAtStart.MatchString)
}

// readAtStart matches the variables that Python, the loader or a preloaded library has read once and for all.
var readAtStart = regexp.MustCompile(`^(PYTHON\w*|LD_\w*|LC_\w*|LANG|HOME|TMPDIR|MPL\w*|\w*_NUM_THREADS)=`)

// OrderFor has the driver do what a job's argv would do without it. changedEnv are the variables that the call sets.
func (d *Driver) OrderFor(argv []string, hasScript bool, changedEnv []string) Order {
	if !hasScript {
		// There is no cell: the arguments are Python's own, such as -m pytest.
		return Order{Env: changedEnv, Argv: argv, Exec: true}
	}
	script := argv[min(len(d.command), len(argv)):]
	if NeedsNewPython(changedEnv) {
		return Order{Env: changedEnv, Argv: slices.Concat(d.start, []string{"run"}, script), Exec: true, KeepChannel: true}
	}
	return Order{Env: changedEnv, Argv: script}
}
