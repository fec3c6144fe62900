package harness

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// DiskTool is a shell with sessions, 256 MiB of memory, no network and a disk.
func DiskTool(disk v1alpha1.Size) *ToolBuilder {
	return ShellTool().Sessions().Limits(v1alpha1.Limits{CPU: "1", Memory: "256Mi", Disk: disk}).Timeout(200)
}

// Noise is content that nothing compresses. The same size gives the same bytes.
func Noise(size int64) io.Reader {
	var seed [32]byte
	copy(seed[:], fmt.Sprint(size))
	return io.LimitReader(rand.NewChaCha8(seed), size)
}

// NoiseBytes is Noise in memory.
func NoiseBytes(size int64) []byte {
	content, _ := io.ReadAll(Noise(size)) // It cannot fail.
	return content
}

// NoiseFile writes Noise to a file of the test's, and returns its path and hash.
func NoiseFile(t testing.TB, name string, size int64) (path, sum string) {
	t.Helper()
	path, hash := filepath.Join(t.TempDir(), name), sha256.New()
	file, err := os.Create(path)
	if err == nil {
		defer file.Close()
		_, err = io.Copy(io.MultiWriter(file, hash), Noise(size))
	}
	if err != nil {
		t.Fatal(err)
	}
	return path, fmt.Sprintf("%x", hash.Sum(nil))
}

// Sum is a SHA-256 in hex.
func Sum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// SumOfFile is the same for a local file.
func SumOfFile(t testing.TB, path string) string {
	t.Helper()
	hash := sha256.New()
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		_, err = io.Copy(hash, file)
	}
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// Upload adds a file whose content is yet to be PUT.
func (b *Builder) Upload(name string, content []byte) *Builder {
	b.Spec.Call.Files = append(b.Spec.Call.Files, v1alpha1.InputFile{Name: name, Size: new(int64(len(content))), SHA256: Sum(content)})
	return b
}

// FilesFrom adds an execution's output files.
func (b *Builder) FilesFrom(execution string) *Builder {
	b.Spec.Call.FilesFrom = append(b.Spec.Call.FilesFrom, v1alpha1.FileSource{Execution: execution})
	return b
}

// WaitForUploadURL returns the URL of an execution's first upload.
func (ns *Namespace) WaitForUploadURL(t testing.TB, name string) string {
	t.Helper()
	return ns.WaitUntil(t, name, func(s *v1alpha1.ToolExecutionStatus) bool { return len(s.Uploads) > 0 }).Status.Uploads[0].URL
}

// CreateWithUpload creates an execution with one more file, sends that, and returns the execution's name.
func (ns *Namespace) CreateWithUpload(t testing.TB, as *Identity, b *Builder, name string, content []byte) string {
	t.Helper()
	execution := ns.Create(t, b.Upload(name, content))
	as.Expect(t, http.MethodPut, ns.WaitForUploadURL(t, execution), content, http.StatusNoContent, "")
	return execution
}

// Expect makes a request to a path on the API server, checks the answer's code and a part of its body, and returns that body.
func (id *Identity) Expect(t testing.TB, method, path string, content []byte, code int, part string) []byte {
	t.Helper()
	client, err := rest.HTTPClientFor(id.Config)
	if err != nil {
		t.Fatal(err)
	}
	request, err := http.NewRequestWithContext(t.Context(), method, id.Config.Host+path, bytes.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != code || !bytes.Contains(body, []byte(part)) {
		t.Fatalf("%s %s: %s, %v, want %d with %q\n%.500s", method, path, response.Status, err, code, part, body)
	}
	return body
}

// PluginCommand is kubectl toolcell with this identity.
func (id *Identity) PluginCommand(t testing.TB, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "kubectl", append([]string{"toolcell"}, args...)...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+id.Kubeconfig)
	return cmd
}

// Plugin runs kubectl toolcell, which must succeed, and returns its stdout.
func (id *Identity) Plugin(t testing.TB, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := id.PluginCommand(t, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("kubectl toolcell %q: %v\n%s%s", args, err, stdout, &stderr)
	}
	return string(stdout)
}

// CheckLargeFile has an agent send a file with the plugin to a DiskTool, save a copy that the tool makes, and hand that to
// a second call. Once both executions are deleted, the store must be empty.
func (ns *Namespace) CheckLargeFile(t testing.TB, tool *ToolBuilder, store *Store, size int64) {
	t.Helper()
	agent, name, saved := ns.Agent(t), ns.CreateTool(t, tool), t.TempDir()
	path, sum := NoiseFile(t, "data.bin", size)

	agent.Plugin(t, "run", name, "--name=first", "--file", path, "--save", saved, "-c", "cp data.bin copy.bin")
	first := ns.Get(t, "first")
	receipt := first.Status.Receipt
	Expect(t, first).Completed().Files("copy.bin").That(first.Status.Files[0].SHA256 == sum, "the hash of what was sent").
		That(receipt.Network == v1alpha1.IsolationSocketsDenied && receipt.Limits.Memory == "256Mi", "no network, and 256Mi of memory")
	if got := SumOfFile(t, filepath.Join(saved, "copy.bin")); got != sum {
		t.Errorf("the saved copy has the hash %s, want %s", got, sum)
	}

	got := agent.Plugin(t, "run", name, "--name=second", "--files-from=first", "-c", "stat -c %a *.bin; sha256sum *.bin")
	if want := "644\n" + sum + "  copy.bin\n"; got != want {
		t.Errorf("the second call printed %q, want %q", got, want)
	}
	Expect(t, ns.Get(t, "second")).Files()

	// The upload went when its execution finished.
	Eventually(t, func() error {
		if held := store.Files(t).In(ns); held.Bytes() != size {
			return fmt.Errorf("the store holds %+v, want only the copy", held)
		}
		return nil
	})
	ns.Kubectl(t, "delete", "tex", "first", "second")
	store.AwaitEmpty(t, ns)
	agent.Expect(t, http.MethodGet, first.Status.Files[0].URL, nil, http.StatusGone, "gone")
}
