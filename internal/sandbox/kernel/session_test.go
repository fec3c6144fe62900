package kernel_test

import (
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/toolcell/toolcell/internal/sandbox/kernel"
)

// session plays the runner's side of a session.
type session struct {
	t       *testing.T
	process *process
	control *os.File
	next    func() (kernel.Message, bool)
	cells   int
}

func socketPair(t *testing.T) (ours, theirs *os.File) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	must(t, err)
	return os.NewFile(uintptr(pair[0]), "ours"), os.NewFile(uintptr(pair[1]), "theirs")
}

func openSession(t *testing.T, python string, mode kernel.SessionMode) *session {
	driver, err := kernel.Install(filepath.Join(t.TempDir(), "driver"), []string{python}, 1<<10)
	must(t, err)
	ours, theirs := socketPair(t)
	s := &session{t: t, process: newProcess(t, call{}, driver.Argv([]string{"random"})), control: ours}
	s.process.ExtraFiles = append(make([]*os.File, kernel.ChannelFD-3), theirs)
	must(t, s.process.Start())
	theirs.Close()
	var stop func()
	s.next, stop = iter.Pull(kernel.Messages(ours, 1<<10))
	t.Cleanup(func() {
		stop()
		ours.Close()
		_ = s.process.Wait() // It exits once its channel has ended.
	})
	must(t, kernel.Order{Session: mode, Env: []string{"A=session"}}.Send(ours))
	s.awaitEnd()
	return s
}

func (s *session) awaitEnd() syscall.WaitStatus {
	for {
		if message, ok := s.next(); !ok {
			s.t.Fatal("the driver has ended")
		} else if message.Ended != nil && message.Ended.Cell == s.cells {
			return syscall.WaitStatus(message.Ended.Status)
		}
	}
}

// run returns a cell's exit code, and all that it printed and showed.
func (s *session) run(script string) (exitCode int, said string) {
	s.process.placeFiles(s.t, call{script: script})
	output, err := os.Create(filepath.Join(s.t.TempDir(), "output"))
	must(s.t, err)
	defer output.Close()
	stdin, err := os.Open(os.DevNull)
	must(s.t, err)
	defer stdin.Close()
	ours, theirs := socketPair(s.t)
	defer ours.Close()
	must(s.t, syscall.Sendmsg(int(s.control.Fd()), []byte{0}, syscall.UnixRights(int(stdin.Fd()), int(output.Fd()), int(output.Fd()), int(theirs.Fd())), nil, 0))
	theirs.Close()
	must(s.t, kernel.Order{Argv: []string{filepath.Join(s.process.Dir, "main.py")}}.Send(ours))
	s.cells++
	exitCode = s.awaitEnd().ExitStatus()
	printed, err := io.ReadAll(io.NewSectionReader(output, 0, 1<<20))
	must(s.t, err)
	must(s.t, syscall.Shutdown(int(ours.Fd()), syscall.SHUT_RD))
	for message := range kernel.Messages(ours, 1<<10) {
		if message.Display != nil {
			printed = slices.Concat(printed, []byte("=> "), message.Display.Text)
		}
	}
	return exitCode, string(printed)
}

type step struct {
	script   string
	exitCode int
	says     string
}

func (s *session) follow(steps ...step) {
	for _, step := range steps {
		if code, said := s.run(step.script); code != step.exitCode || !strings.Contains(said, step.says) || strings.Contains(said, "toolcell_kernel") {
			s.t.Errorf("%q gave %d and %q, want %d and %q", step.script, code, said, step.exitCode, step.says)
		}
	}
}

func TestCellsInPlaceShareTheirVariables(t *testing.T) {
	onEachPython(t, func(t *testing.T, python string) {
		const interrupt = "signal.raise_signal(63)"
		openSession(t, python, kernel.InPlace).follow(
			step{"import asyncio, dataclasses, inspect, multiprocessing, os, pickle, signal, socket, sys\nx = 41\ndef f(n): return x / n", 0, ""},
			step{"x + 1, os.environ['A']", 0, "=> (42, 'session')"},
			step{"f(0)", 1, "def f(n): return x / n"},
			step{"inspect.getsource(f)", 0, "return x / n"},
			step{"def broken(:", 1, "SyntaxError"},
			step{"sys.exit('why')", 1, "why"},
			step{"exit(7)", 7, ""},
			step{"@dataclasses.dataclass\nclass P: a: int", 0, ""},
			step{"pickle.loads(pickle.dumps(P(1)))", 0, "=> P(a=1)"},
			step{"with multiprocessing.Pool(1) as pool: print(pool.map(f, [41]))", 0, "[1.0]"},
			step{"if child := os.fork(): os.waitpid(child, 0)\nbool(child)", 0, "=> True"},
			step{"socket.setdefaulttimeout(0); os.close(0); os.close(1); sys.stderr.close()", 0, ""},
			step{"print(repr(sys.stdin.read()), file=sys.stderr); print('out')", 0, "''\nout\n"},
			step{"try: " + interrupt + "\nfinally: " + interrupt + "; print('cleaned up')", 130, "cleaned up"},
			step{"asyncio.get_running_loop().call_soon(lambda: " + interrupt + "); await asyncio.sleep(0.01); x = 0", 130, "KeyboardInterrupt"},
			step{"await asyncio.sleep(0.05); x", 0, "=> 41"},
			step{"import io; sys.stdout = io.TextIOWrapper(sys.stdout.buffer); print(1)", 0, "1"},
			step{"sys.stdout = io.TextIOWrapper(sys.stdout.buffer); print(2)", 0, "2"},
			step{"class Slow:\n  def __repr__(self): " + interrupt + "\nSlow()", 130, "KeyboardInterrupt"},
			step{"asyncio.run(asyncio.sleep(0, 5))", 0, "=> 5"},
			step{"for _ in range(100): display('y')", 0, ""},
			step{"display(1)", 0, "=> 1"},
		)
	})
}

func TestAHandlerThatRaisesBetweenCellsCostsNoVariables(t *testing.T) {
	onEachPython(t, func(t *testing.T, python string) {
		s := openSession(t, python, kernel.InPlace)
		raised := filepath.Join(s.process.Dir, "raised")
		must(t, syscall.Mkfifo(raised, 0o600))
		s.follow(step{"import signal\nx = 1\ndef late(*_): open('raised', 'w').close(); raise TimeoutError\nsignal.signal(signal.SIGALRM, late);", 0, ""})
		must(t, s.process.Process.Signal(syscall.SIGALRM))
		_, err := os.ReadFile(raised)
		must(t, err)
		s.follow(step{"x", 0, "=> 1"})
	})
}

func TestForkedCellsShareNothing(t *testing.T) {
	onEachPython(t, func(t *testing.T, python string) {
		s := openSession(t, python, kernel.Forked)
		s.follow(
			step{"import os, atexit; x = 1; atexit.register(print, 'at exit'); os.environ['A']", 0, "at exit\n=> 'session'"},
			step{"x", 1, "NameError"},
			step{"import os; os._exit(7)", 7, ""},
			step{"import os, signal; os.kill(os.getppid(), signal.SIGTERM); signal.pthread_sigmask(signal.SIG_BLOCK, [])", 0, "=> set()"},
		)
		_, one := s.run("import random; random.random()")
		if _, other := s.run("import random; random.random()"); one == other {
			t.Errorf("both drew %s", one)
		}
	})
}
