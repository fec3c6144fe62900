package harness

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// SDKFolder returns a copy of a folder of the repository, such as test/sdk, in which the pinned npm packages can be imported.
func SDKFolder(t testing.TB, folder string) string {
	t.Helper()
	installed := os.Getenv("TOOLCELL_SDKS")
	if installed == "" {
		t.Fatal("TOOLCELL_SDKS is not set; run the suite through make")
	}
	copied := t.TempDir()
	err := os.CopyFS(copied, os.DirFS(filepath.Join("../..", folder)))
	modules := filepath.Join(copied, "node_modules")
	if err := errors.Join(err, os.RemoveAll(modules), os.Symlink(filepath.Join(installed, "node_modules"), modules)); err != nil {
		t.Fatal(err)
	}
	return copied
}

// Node prepares Node 22 to run in a folder. It has these variables and no others, so an SDK finds no setting or key of the host's.
func Node(t testing.TB, folder string, env []string, args ...string) *exec.Cmd {
	node := exec.CommandContext(t.Context(), filepath.Join(os.Getenv("TOOLCELL_SDKS"), "node"), args...)
	node.Dir, node.Env, node.Stderr = folder, append([]string{"NODE_NO_WARNINGS=1"}, env...), t.Output()
	return node
}

// RunNode returns what a program of Node prints. The test fails if it does.
func RunNode(t testing.TB, folder string, env []string, args ...string) string {
	t.Helper()
	var stdout bytes.Buffer
	node := Node(t, folder, env, args...)
	node.Stdout = &stdout
	if err := node.Run(); err != nil {
		t.Fatalf("node %q: %v\n%s", args, err, &stdout)
	}
	return stdout.String()
}

// E2BVariables are the three that point E2B's SDKs at a gateway.
func E2BVariables(url, key string) []string {
	return []string{"E2B_API_URL=" + url, "E2B_SANDBOX_URL=" + url, "E2B_API_KEY=" + key}
}
