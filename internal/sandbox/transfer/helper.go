package transfer

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/setup"
)

// helperPatience ends a helper whose exec has died without closing its streams.
const helperPatience = 2 * time.Minute

// socketName is abstract, so it is no file that a tool could replace. The runner has it before any tool starts.
func socketName() string { return "@toolcell-transfer-" + os.Getenv(wire.PodUIDVariable) }

// Helper joins stdin and stdout to the runner, until that hangs up. It touches no file itself.
//
// It has the tool's UID and none of its guards, so a tool that traced it would escape them. Linux lets nobody trace a program
// that its user cannot read, and gVisor lets a process trace only its descendants. TestAToolCannotTakeOverATransfer guards this.
func Helper() error {
	runtime.GOMAXPROCS(1) // Its threads count against the tool's process limit.
	if dumpable, _ := unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0); dumpable == 1 && setup.OnLinux() {
		return errors.New("a tool could have traced the transfer helper; it must start from " + wire.Launcher + ", and the node's fs.suid_dumpable must not be 1")
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("becoming non-dumpable: %w", err)
	}
	runner, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socketName()})
	if err != nil {
		return fmt.Errorf("reaching the runner: %w", err)
	}
	ended := make(chan error, 2)
	idle := time.AfterFunc(helperPatience, func() { ended <- errors.New("the transfer has stalled") })
	moved := func() { idle.Reset(helperPatience) }
	go func() {
		_ = relay(runner, os.Stdin, moved) // The runner's answer tells what it has had.
		_ = runner.CloseWrite()
	}()
	go func() { ended <- relay(os.Stdout, runner, moved) }()
	return <-ended
}

func relay(to io.Writer, from io.Reader, moved func()) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, readerFunc(func(p []byte) (int, error) {
		moved()
		return from.Read(p)
	}), make([]byte, bufferBytes))
	return err
}

// bufferBytes is large enough that system calls take little of the tool's CPU limit.
const bufferBytes = 256 << 10

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
