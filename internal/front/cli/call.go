package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// callFlags are the flags of run that describe the call.
type callFlags struct {
	call              client.Call
	sandbox           v1alpha1.Sandbox
	limits            v1alpha1.Limits
	processes         int32
	scriptFile, input string
	session           string
	stdin, command    bool
	env, files, allow []string
}

func (f *callFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.call.Script, "code", "c", "", "The script, as text")
	flags.StringVarP(&f.scriptFile, "filename", "f", "", "The file that holds the script, or - for stdin")
	flags.StringVar(&f.input, "input", "", "JSON for the tool's stdin")
	flags.BoolVarP(&f.stdin, "stdin", "i", false, "Read stdin to its end, and send it to the tool")
	flags.StringArrayVarP(&f.env, "env", "e", nil, "A variable, as NAME=VALUE")
	flags.StringArrayVar(&f.files, "file", nil, "A file or a folder for the working directory, as PATH or NAME=PATH; the entries of one named . go to the top")
	flags.StringSliceVar(&f.call.FilesFrom, "files-from", nil, "An execution whose output files the call starts with")
	flags.StringArrayVar(&f.call.Outputs, "outputs", nil, "A pattern for the files to return, such as 'out/**'")
	flags.StringVar(&f.call.Name, "name", "", "The execution's name")
	flags.DurationVar(&f.call.Timeout, "timeout", 0, "How long the tool may run, such as 90s")
	flags.DurationVar(&f.call.StartTimeout, "start-timeout", 0, "How long its Pod may take to start")
	flags.DurationVar(&f.call.QueueTimeout, "queue-timeout", 0, "How long the call may wait in the queue")
	addTTLFlags(cmd, &f.call.TTL, &f.call.ExpireAtOnce)

	flags.StringVar(&f.session, "session", "", "Run in this session, whose Tool need not be named")
	flags.BoolVar(&f.command, "command", false, "With --session: run what follows -- as a command, in place of a script")
	flags.StringVarP(&f.call.WorkingDir, "workdir", "w", "", "With --session: the working directory, absolute or below /work")

	flags.StringVar(&f.sandbox.Image, "image", "", "Run the command after -- in this image, in place of a Tool")
	flags.StringVar(&f.sandbox.ScriptName, "script-name", "", "With --image: the name that the script is saved as")
	flags.StringVar(&f.sandbox.RuntimeClassName, "runtime-class", "", "With --image: the RuntimeClass")
	flags.StringSliceVar(&f.allow, "allow", nil, "With --image: a host that the tool may reach, as HOST or HOST:PORT")
	flags.StringVar((*string)(&f.limits.CPU), "cpu", "", "With --image: the CPU limit, such as 500m")
	flags.StringVar((*string)(&f.limits.Memory), "memory", "", "With --image: the memory limit, such as 256Mi")
	flags.StringVar((*string)(&f.limits.Scratch), "scratch", "", "With --image: the size of each writable directory, in memory; only a Tool can have limits.disk")
	flags.StringVar((*string)(&f.limits.Output), "output-limit", "", "With --image: how much output is kept")
	flags.Int32Var(&f.processes, "processes", 0, "With --image: the most processes and threads")
	cmd.MarkFlagsMutuallyExclusive("code", "filename", "command")
	cmd.MarkFlagsMutuallyExclusive("session", "image")
	cmd.MarkFlagsMutuallyExclusive("input", "stdin")
}

func (f *callFlags) build(cmd *cobra.Command, args []string) (_ client.Call, err error) {
	if err := f.chooseTarget(cmd, args); err != nil {
		return f.call, err
	}
	if min(f.call.Timeout, f.call.StartTimeout, f.call.QueueTimeout) < 0 {
		return f.call, errors.New("a timeout must be positive")
	}
	if err := checkTTL(cmd, f.call.TTL); err != nil {
		return f.call, err
	}
	if cmd.Flags().Changed("filename") && f.scriptFile == "" {
		return f.call, errors.New("--filename is empty")
	}
	if cmd.Flags().Changed("input") {
		if !json.Valid([]byte(f.input)) {
			return f.call, errors.New("--input is not JSON; send other text with --stdin")
		}
		f.call.Input = json.RawMessage(f.input)
	}
	if f.call.Env, err = parseEnv(f.env); err != nil {
		return f.call, err
	}
	// With no script at all, an interpreter would run its stdin.
	f.call.SendEmptyScript = cmd.Flags().Changed("code") || f.scriptFile != ""
	// Opening or reading a pipe can block for good, and Ctrl-C must still work.
	call, done := f.call, make(chan error, 1)
	go func() { done <- f.read(&call, cmd.InOrStdin()) }()
	select {
	case err := <-done:
		return call, err
	case <-cmd.Context().Done():
		return f.call, context.Cause(cmd.Context())
	}
}

func (f *callFlags) chooseTarget(cmd *cobra.Command, args []string) error {
	var rest []string
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args, rest = args[:dash], args[dash:]
	}
	if cmd.Flags().Changed("processes") {
		f.limits.Processes = &f.processes
	}
	if f.limits != (v1alpha1.Limits{}) {
		f.sandbox.Limits = &f.limits
	}
	if cmd.Flags().Changed("allow") {
		f.sandbox.Network = &v1alpha1.Network{Allow: f.allow}
	}
	switch {
	// A shell variable that is not set must not turn a call in a session into one without its state.
	case cmd.Flags().Changed("session") && f.session == "":
		return errors.New("--session is empty")
	case f.session == "" && (f.command || f.call.WorkingDir != ""):
		return errors.New("--command and --workdir need --session; open one with kubectl toolcell session open TOOL")
	case f.command && (len(rest) == 0 || len(args) > 1):
		return errors.New("--command takes a command after --: run --session NAME --command -- COMMAND")
	case f.sandbox.Image != "" && (len(args) > 0 || len(rest) == 0):
		return errors.New("--image takes no Tool, and a command after --: run --image IMAGE -- COMMAND")
	case f.sandbox.Image != "":
		f.sandbox.Command, f.call.Sandbox = rest, &f.sandbox
	case len(args) > 1 || (len(args) == 0 && f.session == ""):
		return errors.New("name one Tool, with its arguments after --, or use --image; list the Tools with kubectl toolcell tools")
	case !reflect.ValueOf(f.sandbox).IsZero():
		return errors.New("a Tool sets its own limits, network, runtime class and script name; drop the flag, or use --image")
	case f.command:
		f.call.Command = rest
	default:
		f.call.Args = rest
	}
	if len(args) > 0 {
		f.call.Tool = args[0]
	}
	return nil
}

// read adds what the call takes from stdin and from local files.
func (f *callFlags) read(call *client.Call, stdin io.Reader) (err error) {
	switch {
	case f.stdin && f.scriptFile == "-":
		return errors.New("stdin can hold the script or the tool's input, but not both; put the script in a file")
	case f.scriptFile == "-":
		call.Script, err = readBounded("stdin", stdin)
	case f.scriptFile != "":
		call.Script, err = readFile(f.scriptFile)
	}
	if err == nil && f.stdin {
		call.Stdin, err = readBounded("stdin", stdin)
	}
	if err != nil {
		return err
	}
	call.Paths = map[string]string{}
	for _, file := range f.files {
		name, path, named := strings.Cut(file, "=")
		if !named {
			name, path = baseName(file), file
		}
		if _, taken := call.Paths[name]; taken {
			return fmt.Errorf("two files are named %s; rename one with --file NAME=PATH", name)
		}
		call.Paths[name] = path
	}
	return nil
}

// baseName is what a local path is called in the sandbox. A . stays, and stands for the working directory there too.
func baseName(path string) string {
	if absolute, err := filepath.Abs(path); err == nil && filepath.Base(path) == ".." {
		path = absolute
	}
	return filepath.Base(path)
}

func readFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readBounded(path, file)
}

func readBounded(name string, from io.Reader) (string, error) {
	content, err := io.ReadAll(io.LimitReader(from, v1alpha1.MaxCallBytes+1))
	if len(content) > v1alpha1.MaxCallBytes {
		return "", fmt.Errorf("%s is over the 192 KiB that a script and stdin may have; send large data with --file", name)
	}
	return string(content), err
}
