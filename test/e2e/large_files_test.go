package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/harness"
)

func TestAFileLargerThanMemoryGoesInAndOutOfAClosedSandbox(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	ns.CheckLargeFile(t, harness.DiskTool("1Gi"), ns.StoreOnVolume(t), 300<<20)
}

// repository has 5,000 small files, a program, an empty folder, and a file with the name of the Tool's script.
func repository(t *testing.T) (folder string) {
	folder = t.TempDir()
	write := func(name, text string, mode os.FileMode) {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), mode)); err != nil {
			t.Fatal(err)
		}
	}
	for i := range 5000 {
		write(fmt.Sprintf("src/%d/größe %d.txt", i%50, i), harness.Sum(fmt.Append(nil, i)), 0o644)
	}
	write("bin/count", "#!/bin/sh\nfind src -type f | wc -l\n", 0o755)
	write("script", "the repository's own\n", 0o644)
	if err := os.Mkdir(filepath.Join(folder, "empty"), 0o755); err != nil {
		t.Fatal(err)
	}
	return folder
}

func TestARepositoryOfThousandsOfFilesGoesInOutAndOn(t *testing.T) {
	t.Parallel()
	ns, ctx := harness.NewNamespace(t), t.Context()
	tool, source := ns.CreateTool(t, harness.DiskTool("100Mi")), repository(t)
	agent, err := client.New(ns.Agent(t).Config, ns.Name)
	if err != nil {
		t.Fatal(err)
	}
	session, err := agent.OpenSession(ctx, client.SessionOptions{Tool: tool})
	if err != nil {
		t.Fatal(err)
	}
	if err := session.Upload(ctx, source, "repo"); err != nil {
		t.Fatal(err)
	}
	all, err := session.Run(ctx, client.Call{Command: []string{"sh", "-c", "bin/count && rmdir empty"}, WorkingDir: "repo", Outputs: []string{"**"}})
	if err != nil {
		t.Fatal(err)
	}
	harness.Expect(t, &all.ToolExecution).Completed().Stdout("5000\n")

	back := filepath.Join(t.TempDir(), "back")
	if err := errors.Join(session.Download(ctx, "repo", back), session.Close(ctx), os.Remove(filepath.Join(source, "empty"))); err != nil {
		t.Fatal(err)
	}
	if differences, err := exec.Command("diff", "-r", source, back).CombinedOutput(); err != nil {
		t.Errorf("the download differs: %v\n%.1000s", err, differences)
	}
	if info, err := os.Stat(filepath.Join(back, "bin/count")); err != nil || info.Mode()&0o100 == 0 {
		t.Errorf("the program came back as %v, %v", info, err)
	}
	ns.Expect(t, harness.Call(tool).Script("bin/count; cat script").FilesFrom(all.Name)).Completed().Stdout("5000\nthe repository's own\n").Files()
}

func TestAStreamPastTheOutputLimitCanBeFetchedWhole(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	agent := ns.Agent(t)
	// stderr is within the limit alone, so it is cut only by the manager.
	both := ns.Create(t, harness.Shell("seq 500000; seq 40000 >&2"))
	flood := ns.Create(t, harness.Shell("head -c 9000000 /dev/zero").Limits(v1alpha1.Limits{Memory: "64Mi"}))

	s := ns.Wait(t, both).Status
	for url, lines := range map[string]int{s.StdoutURL: 500000, s.StderrURL: 40000} {
		var want bytes.Buffer
		for line := range lines {
			fmt.Fprintln(&want, line+1)
		}
		if got, err := ns.TryKubectl("", "--kubeconfig", agent.Kubeconfig, "get", "--raw", url); err != nil || got != want.String() {
			t.Errorf("got %d bytes, %v, want %d", len(got), err, want.Len())
		}
	}
	if !*s.StdoutTruncated || !*s.StderrTruncated || len(s.Stdout)+len(s.Stderr) > 256<<10 {
		t.Errorf("the status holds %d and %d bytes", len(s.Stdout), len(s.Stderr))
	}
	past := ns.Wait(t, flood)
	harness.Expect(t, past).Completed().MessageHas("keeps its streams whole up to 8Mi").That(past.Status.StdoutURL == "", "no URL")
}

func TestLargeFilesInAKernelAndInASessionThatKeepsNothing(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	agent, tool := ns.Agent(t), ns.CreateTool(t, harness.PythonTool().Kernel().Sessions())
	csv := []byte(strings.Repeat("1,2\n", 1_250_000))
	const double = "import os; print(sorted(n for n in os.listdir() if n.endswith('.csv'))); _ = open('twice.csv', 'w').write(2 * open('data.csv').read())"
	session := ns.CreateSession(t, tool, v1alpha1.ToolSessionSpec{Keep: v1alpha1.KeepNothing})
	for _, call := range []*harness.Builder{harness.Call(tool).Script(double), session.Script(double), session.Script(double)} {
		execution := ns.Wait(t, ns.CreateWithUpload(t, agent, call, "data.csv", csv))
		harness.Expect(t, execution).Completed().Stdout("['data.csv']\n").Files("twice.csv")
		if got := agent.Expect(t, http.MethodGet, execution.Status.Files[0].URL, nil, http.StatusOK, ""); !bytes.Equal(got, bytes.Repeat(csv, 2)) {
			t.Errorf("got %d bytes of other content", len(got))
		}
	}
}
