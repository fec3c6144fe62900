// Package input lets later calls of a session write to the stdin of a command that is running. A call's own stdin ends
// when it has been written, so the command runs below a process that holds a pipe open and listens on a Unix socket.
// Both ends are ordinary commands of the session, under the tool's guards.
package input

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// A connection brings one of these orders, and after orderWrite the bytes. The answer is a line, which is empty for success.
const orderWrite, orderClose = "w", "c"

// listenPatience is how long a command may take from being committed to listening.
const listenPatience = 5 * time.Second

// ExitCode is that of a command that failed, for its parent to exit with.
type ExitCode int

func (c ExitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

// address is abstract, so it leaves no file behind.
func address(name string) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: "@toolcell-input-" + name}
}

// RunCommand runs a program until it exits, with the input of that name as its stdin.
func RunCommand(name string, argv []string) error {
	listener, err := net.ListenUnix("unix", address(name))
	if err != nil {
		return err
	}
	defer listener.Close()
	command := exec.Command(argv[0], argv[1:]...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	stdin, err := command.StdinPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	served := make(chan struct{})
	go func() {
		defer close(served)
		serve(listener, stdin)
	}()
	err = command.Wait()
	// The input that has made the command exit is still owed its answer.
	listener.Close()
	select {
	case <-served:
	case <-time.After(time.Second):
	}
	exited, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	if status := exited.Sys().(syscall.WaitStatus); status.Signaled() {
		return ExitCode(128 + status.Signal())
	}
	return ExitCode(exited.ExitCode())
}

// serve takes one order at a time, so that two inputs are never interleaved.
func serve(listener net.Listener, stdin io.WriteCloser) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		answer := "\n"
		if err := obey(conn, stdin); err != nil {
			answer = "the command's stdin is closed\n"
		}
		_, _ = io.WriteString(conn, answer) // A sender that has gone needs none.
		conn.Close()
	}
}

func obey(conn io.Reader, stdin io.WriteCloser) error {
	// A call's input is small enough to read whole.
	sent, err := io.ReadAll(conn)
	if data, isWrite := strings.CutPrefix(string(sent), orderWrite); err == nil && isWrite {
		_, err = io.WriteString(stdin, data)
	} else if string(sent) == orderClose {
		err = stdin.Close()
	}
	return err
}

// Send returns once the bytes that encoded stands for are in the command's pipe.
func Send(name string, encoded io.Reader) error {
	data, err := io.ReadAll(base64.NewDecoder(base64.StdEncoding, encoded))
	if err != nil {
		return err
	}
	return order(name, orderWrite+string(data))
}

// Close ends the command's stdin.
func Close(name string) error { return order(name, orderClose) }

func order(name, message string) error {
	conn, err := net.DialUnix("unix", nil, address(name))
	for deadline := time.Now().Add(listenPatience); err != nil && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
		conn, err = net.DialUnix("unix", nil, address(name))
	}
	if err != nil {
		return fmt.Errorf("the command has ended, or takes no input: %w", err)
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, message); err != nil {
		return err
	}
	if err := conn.CloseWrite(); err != nil {
		return err
	}
	switch answer, _ := io.ReadAll(conn); string(answer) { // A broken connection shows as no answer.
	case "\n":
		return nil
	case "":
		return errors.New("the command ended before it took the input")
	default:
		return errors.New(strings.TrimSpace(string(answer)))
	}
}
