// Command runner is PID 1 of both containers of a sandbox Pod. "runner setup" prepares the Pod, "runner await-setup"
// is that container's hook, and "runner install DIR" only copies the runner. "runner probe" is the tool of
// kubectl toolcell verify, "runner transfer" is what the manager execs to move large files, and "runner true" does nothing.
// The gateway runs "runner files" for an operation on files, "runner replay" for output that it has missed, and the roles
// of package input for a command's stdin.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/toolcell/toolcell/internal/protocol/fileop"
	"github.com/toolcell/toolcell/internal/protocol/probes"
	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/files"
	"github.com/toolcell/toolcell/internal/sandbox/input"
	"github.com/toolcell/toolcell/internal/sandbox/probe"
	"github.com/toolcell/toolcell/internal/sandbox/runner"
	"github.com/toolcell/toolcell/internal/sandbox/setup"
	"github.com/toolcell/toolcell/internal/sandbox/transfer"
)

func main() {
	err := run(os.Args[1:])
	if err == nil {
		return
	}
	if code, ok := errors.AsType[input.ExitCode](err); ok {
		os.Exit(int(code))
	}
	fmt.Fprintln(os.Stderr, "runner:", err)
	if fault, ok := errors.AsType[wire.StartFault](err); ok {
		os.Exit(int(fault))
	}
	os.Exit(1)
}

func run(args []string) error {
	switch {
	case len(args) > 0 && args[0] == probes.Role:
		return probe.Main(args[1:], os.Stdout)
	case len(args) > 0 && args[0] == wire.SetupRole:
		return setup.Main(args[1:])
	case len(args) == 1 && args[0] == wire.AwaitSetupRole:
		return setup.Await()
	case len(args) == 1 && args[0] == wire.TransferRole:
		return transfer.Helper()
	case len(args) == 1 && args[0] == wire.EmptyRole:
		return nil
	case len(args) == 1 && args[0] == fileop.Role:
		return files.Main(os.Stdin, os.Stdout)
	case len(args) > 2 && args[0] == wire.WithInputRole:
		return input.RunCommand(args[1], args[2:])
	case len(args) == 2 && args[0] == wire.SendInputRole:
		return input.Send(args[1], os.Stdin)
	case len(args) == 2 && args[0] == wire.CloseInputRole:
		return input.Close(args[1])
	case len(args) > 0 && args[0] == wire.ReplayRole:
		_, err := io.Copy(os.Stdout, os.Stdin)
		return err
	case len(args) == 2 && args[0] == "install":
		return setup.CopyRunner(args[1])
	}
	return runner.Main(args)
}
