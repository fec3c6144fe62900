package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/toolcell/toolcell/api/v1alpha1"
	toolcell "github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/harness"
)

func goClientOf(t *testing.T, ns *harness.Namespace, id *harness.Identity) *toolcell.Client {
	t.Helper()
	c, err := toolcell.New(id.Config, ns.Name)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestGoClient(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	shell, c := ns.CreateTool(t, harness.ShellTool()), goClientOf(t, ns, ns.Agent(t))

	t.Run("JSON arrives exactly, and a failure is a result", func(t *testing.T) {
		t.Parallel()
		const input = `{"z": 1.0, "a": 18446744073709551617, "n": null}`
		result, err := c.Run(t.Context(), toolcell.Call{Tool: shell, Script: "cat; exit 3", Input: json.RawMessage(input), DeleteAfterReading: true})
		if err != nil {
			t.Fatal(err)
		}
		harness.Expect(t, &result.ToolExecution).ExitCode(3).Stdout(input)
	})
	t.Run("the end of the context cancels the execution", func(t *testing.T) {
		t.Parallel()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		ended := make(chan error, 1)
		go func() {
			_, err := c.Run(ctx, toolcell.Call{Tool: shell, Name: "held", Script: "echo begun\n" + harness.ShellHold})
			ended <- err
		}()
		harness.Eventually(t, func() error { _, err := c.Get(ctx, "held"); return err })
		ns.WaitForOutput(t, "held")
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		done := ns.Wait(t, "held")
		harness.Expect(t, done).Stdout("begun\n").That(done.Status.Reason == v1alpha1.ReasonCancelled, "the reason Cancelled")
	})
	t.Run("without the role, the error names it", func(t *testing.T) {
		t.Parallel()
		_, err := goClientOf(t, ns, ns.Account(t)).Run(t.Context(), toolcell.Call{Tool: shell, Script: "true"})
		if err == nil || !strings.Contains(err.Error(), "bind the ClusterRole toolcell-agent") {
			t.Fatalf("got %v", err)
		}
	})
}

// absentGroup asks for a group that the cluster lacks, as Toolcell's is before it is installed.
type absentGroup struct{ http.RoundTripper }

func (a absentGroup) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Path = strings.Replace(r.URL.Path, "/toolcell.dev/", "/absent.toolcell.dev/", 1)
	return a.RoundTripper.RoundTrip(r)
}

func TestGoClientRecognisesAClusterWithoutCRDs(t *testing.T) {
	t.Parallel()
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		t.Fatal(err)
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return absentGroup{next} })
	c := goClientOf(t, &harness.Namespace{Name: "default"}, &harness.Identity{Config: config})
	_, runErr := c.Run(t.Context(), toolcell.Call{Tool: "python"})
	_, getErr := c.Get(t.Context(), "x")
	if !errors.Is(runErr, toolcell.ErrNotInstalled) || !errors.Is(getErr, toolcell.ErrNotInstalled) {
		t.Fatalf("got %v and %v", runErr, getErr)
	}
}

// outputIn runs a program that must succeed, and returns its stdout.
func outputIn(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s%s", program, args, err, out, &stderr)
	}
	return string(out)
}

// The module is imported as it is committed. The program is the one in the manual.
func TestGoClientImportsFromAGitURL(t *testing.T) {
	t.Parallel()
	const module = "github.com/toolcell/toolcell"
	ns, dir := harness.NewNamespace(t), t.TempDir()
	ns.Kubectl(t, "apply", "-f", samples+"python.yaml")
	ns.WaitTool(t, "python", "Ready")
	root, commit, _ := strings.Cut(strings.TrimSpace(outputIn(t, ".", nil, "git", "rev-parse", "--show-toplevel", "HEAD")), "\n")

	// With the checkout's versions of all else, nothing is downloaded and little is compiled.
	for from, to := range map[string]string{"go.mod": "go.mod", "go.sum": "go.sum", "docs/go.md": "main.go"} {
		content, err := os.ReadFile(filepath.Join(root, from))
		if err != nil {
			t.Fatal(err)
		}
		text := string(content)
		if to == "main.go" {
			_, text, _ = strings.Cut(text, "```go\n")
			text, _, _ = strings.Cut(text, "```")
		}
		if err := os.WriteFile(filepath.Join(dir, to), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	env := []string{
		"KUBECONFIG=" + ns.Agent(t).Kubeconfig, "GOWORK=off", "GOPROXY=off", "GOPRIVATE=" + module, "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + root + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}
	outputIn(t, dir, env, "go", "mod", "edit", "-module=example.test/agent", "-require="+module+"@"+commit)
	if got := outputIn(t, dir, env, "go", "run", "-mod=mod", "."); got != "42\n" {
		t.Errorf("got %q", got)
	}
}
