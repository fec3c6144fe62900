package e2b

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/refusal"
	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/pkg/client"
)

// A command's pid is a number in its execution's name, so any replica can find it. It is above every pid that Linux
// gives, so that no kill in the sandbox hits another process by it.
const firstPID = 1<<22 + 1

// maxArgumentBytes is Linux's limit. The SDKs send a whole command as one argument of bash.
const maxArgumentBytes = 128 << 10

func newPID() uint32 { return firstPID + rand.Uint32N(math.MaxInt32-firstPID) }

func (s sandbox) commandName(pid uint32) string { return fmt.Sprintf("%s-%d", s.id, pid) }

type commandConfig struct {
	Program string            `json:"cmd"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"envs"`
	Folder  string            `json:"cwd,omitempty"`
}

type startRequest struct {
	Process commandConfig `json:"process"`
	PTY     *empty        `json:"pty"`
	// Stdin is open unless an SDK says otherwise, since the oldest do not know the field.
	Stdin *bool `json:"stdin"`
}

// selector names a command. No SDK names one by a tag.
type selector struct {
	Process struct {
		PID uint32 `json:"pid"`
	} `json:"process"`
}

func (r *startRequest) call(s sandbox, pid uint32) (call client.Call, err error) {
	if r.PTY != nil {
		return call, errTerminals
	}
	if r.Process.Program == "" {
		return call, badRequest("the command has no program")
	}
	if slices.ContainsFunc(r.Process.Args, func(arg string) bool { return len(arg) >= maxArgumentBytes }) {
		return call, badRequest("a command must be shorter than 128 KiB; save a long script or its data with files.write")
	}
	call = client.Call{Name: s.commandName(pid), Command: []string{r.Process.Program}, Args: r.Process.Args, Env: r.Process.Env}
	if ptr.Deref(r.Stdin, true) {
		call.Command = []string{wire.Runner, wire.WithInputRole, fmt.Sprint(pid), r.Process.Program}
	}
	call.WorkingDir, err = s.resolve(cmp.Or(r.Process.Folder, "."))
	return call, err
}

func takesInput(call *v1alpha1.Call) bool { return len(call.Command) > 1 }

// startCommand leaves a command running if its caller goes away, once the caller knows the pid to connect to it by.
func (a *API) startCommand(ctx context.Context, request *startRequest, send func(*commandEvent) error) error {
	s, pid := sandboxOf(ctx), newPID()
	call, err := request.call(s, pid)
	if err != nil {
		return err
	}
	// As at E2B, the stream's deadline is the command's. Without one, or beyond it, the Tool's holds.
	if deadline, has := ctx.Deadline(); has && time.Until(deadline) < time.Duration(s.TimeoutSeconds)*time.Second {
		call.Timeout = max(time.Until(deadline), time.Second)
	}
	call.QueueTimeout = queueTimeout
	started, err := s.session.Start(ctx, a.callFor("command", call))
	if err != nil {
		return err
	}
	stream := a.newCommandStream(s, pid, send)
	err = a.relayCommand(ctx, s, started, stream)
	if !stream.announced && ctx.Err() != nil {
		a.interrupt(ctx, s, started.Name)
	}
	return err
}

func (a *API) connectToCommand(ctx context.Context, request *selector, send func(*commandEvent) error) error {
	s := sandboxOf(ctx)
	command, err := s.command(ctx, request.Process.PID)
	if err != nil {
		return err
	}
	return a.relayCommand(ctx, s, command, a.newCommandStream(s, request.Process.PID, send))
}

func errNoCommand(pid uint32) error {
	return refusal.New(http.StatusNotFound, "no command with pid %d is running in this sandbox", pid)
}

// command returns a command's execution, for as long as that is kept.
func (s sandbox) command(ctx context.Context, pid uint32) (*client.Result, error) {
	found, err := s.client.Get(ctx, s.commandName(pid))
	if apierrors.IsNotFound(err) || (err == nil && ptr.Deref(found.Spec.SessionRef, v1alpha1.SessionReference{}).UID != s.UID) {
		return nil, errNoCommand(pid)
	}
	return found, err
}

func (s sandbox) runningCommand(ctx context.Context, pid uint32) (*client.Result, error) {
	found, err := s.command(ctx, pid)
	if err == nil && found.Status.Finished() {
		return nil, errNoCommand(pid)
	}
	return found, err
}

type signalRequest struct {
	selector
	// Signal is an enum, which JSON can give by name or by number.
	Signal any `json:"signal"`
}

func (a *API) signalCommand(ctx context.Context, request *signalRequest) (*empty, error) {
	if request.Signal != "SIGNAL_SIGKILL" && request.Signal != 9.0 {
		return nil, notServed("signals other than SIGKILL", "have the command save its own process ID, as with echo $$ > pid, and signal that from another")
	}
	s := sandboxOf(ctx)
	command, err := s.runningCommand(ctx, request.Process.PID)
	if err != nil {
		return nil, err
	}
	if err := s.client.Cancel(ctx, command.Name); err != nil {
		return nil, err
	}
	if _, err := s.client.FollowFrom(ctx, command, nil); err != nil {
		return nil, err
	}
	a.history.add(ctx, s, command.Name)
	return &empty{}, nil
}

type listedCommand struct {
	PID    uint32        `json:"pid"`
	Config commandConfig `json:"config"`
}

type commandList struct {
	Processes []listedCommand `json:"processes,omitempty"`
}

func listCommands(ctx context.Context, _ *empty) (*commandList, error) {
	s := sandboxOf(ctx)
	if _, err := s.session.Await(ctx, isReady); err != nil {
		return nil, err
	}
	running, err := s.session.RunningCalls(ctx)
	slices.SortStableFunc(running, func(a, b v1alpha1.ToolExecution) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	list := &commandList{}
	for _, execution := range running {
		call := &execution.Spec.Call
		pid, notNumber := strconv.ParseUint(strings.TrimPrefix(execution.Name, s.id+"-"), 10, 32)
		if notNumber != nil || len(call.Command) == 0 {
			continue
		}
		config := commandConfig{Program: call.Command[len(call.Command)-1], Args: call.Args, Env: map[string]string{}, Folder: call.WorkingDir}
		for _, variable := range call.Env {
			config.Env[variable.Name] = ptr.Deref(variable.Value, "")
		}
		list.Processes = append(list.Processes, listedCommand{uint32(pid), config})
	}
	return list, err
}
