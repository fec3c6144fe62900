package runner_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// startForTransfers starts a runner that a helper can reach. On Linux the socket belongs to a network, so the two share the test's.
func startForTransfers(t *testing.T) *cell { return startIn(t, reachable) }

func reachable(dir string, env []string, argv ...string) *exec.Cmd {
	return byRuntime(onLoopback, gVisor)(dir, env, argv...)
}

func withStore(job *wire.Job) *wire.Job {
	job.Store = &wire.Store{MaxFileBytes: 1 << 30, MaxCallBytes: 2 << 30, MaxFiles: wire.MaxFiles, DeliveryMillis: job.TimeoutMillis}
	return job
}

var unreadableRunner = sync.OnceValues(func() (string, error) {
	program, err := os.ReadFile(runnerPath)
	if err != nil {
		return "", err
	}
	path := filepath.Join(scratch, "launcher")
	return path, os.WriteFile(path, program, 0o111)
})

// helper is the transfer helper, as the manager execs it.
func (c *cell) helper(program string) *exec.Cmd {
	if underGVisor {
		root, id := c.cmd.Args[1], c.cmd.Args[len(c.cmd.Args)-1]
		return exec.Command("runsc", root, "exec", id, runnerPath, wire.TransferRole)
	}
	return onLoopback(c.dir, []string{c.podVariable()}, program, wire.TransferRole)
}

// exchange sends requests through one helper, and returns each answer as its code and its body. The helper may die with the
// tool that the last request lets start, so an answer can be missing.
func (c *cell) exchange(requests ...string) (answers []string) {
	c.t.Helper()
	program, err := unreadableRunner()
	must(c.t, err)
	helper := c.helper(program)
	helper.Stdin, helper.Stderr = strings.NewReader(strings.Join(requests, "")), os.Stderr
	output, _ := helper.Output() // The answers tell.
	answers, heard := make([]string, len(requests)), bufio.NewReader(bytes.NewReader(output))
	for i := range answers {
		if response, err := http.ReadResponse(heard, nil); err == nil {
			body, _ := io.ReadAll(response.Body) // So does a body that ends early.
			answers[i] = fmt.Sprint(response.StatusCode, " ", string(body))
		}
	}
	return answers
}

// expect sends a request, and wants an answer that begins so.
func (c *cell) expect(request, want string) {
	c.t.Helper()
	if got := c.exchange(request)[0]; !strings.HasPrefix(got, want) {
		c.t.Fatalf("%.50q is answered with %.200q, want %.200q", request, got, want)
	}
}

func get(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: runner\r\n\r\n" }

func put(id string, index int, content string) string {
	return fmt.Sprintf("PUT %s HTTP/1.1\r\nHost: runner\r\nContent-Length: %d\r\n\r\n%s", wire.InputPath(id, index), len(content), content)
}

func TestOnLinuxTheHelperRefusesToRunFromAFileThatCanBeRead(t *testing.T) {
	c := startForTransfers(t)
	helper := c.helper(runnerPath)
	helper.Stdin = strings.NewReader(get(wire.AwaitedPath(jobID)))
	output, err := helper.CombinedOutput()
	if !strings.Contains(string(output), byRuntime("could have traced", "410 Gone")) || (err == nil) != underGVisor {
		t.Errorf("got %q, %v", output, err)
	}
}
