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

// Install writes the driver to a new folder. command starts Python, and outputBytes is the limit on displays.
func Install(folder string, command []string, outputBytes int64) (*Driver, error) {
	files, err := fs.Sub(source, "python")
	if err != nil {
		return nil, err
	}
	start := slices.Concat(command, []string{filepath.Join(folder, "start.py"), strconv.FormatInt(outputBytes, 10)})
	return &Driver{command, start}, os.CopyFS(folder, files)
}

// Argv starts the driver, which imports the modules and then says that it is ready.
func (d *Driver) Argv(preload []string) []string {
	return slices.Concat(d.start, []string{"preload"}, preload)
}

// Order is the one message to the driver.
type Order struct {
	// Env holds the variables to set first, as NAME=value.
	Env []string `json:"env,omitempty"`
	// Argv is the script and its arguments. With Exec it is a command, which replaces the driver.
	Argv []string `json:"argv"`
	Exec bool     `json:"exec,omitempty"`
	// KeepChannel says that this command is a driver too.
	KeepChannel bool `json:"keepChannel,omitempty"`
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
	if slices.ContainsFunc(changedEnv, readAtStart.MatchString) {
		return Order{Env: changedEnv, Argv: slices.Concat(d.start, []string{"run"}, script), Exec: true, KeepChannel: true}
	}
	return Order{Env: changedEnv, Argv: script}
}
