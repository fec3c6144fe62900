package cli

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/fakesessions"
)

var large = strings.Repeat("large ", 100_000)

func largeFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "data")
	must(t, os.WriteFile(path, []byte(large), 0o700))
	return path
}

// returning is a cluster whose tools return the files that they are given, and two that are not listed.
func returning(t *testing.T) *fakesessions.Manager {
	m := &fakesessions.Manager{}
	m.Run = func(e *v1alpha1.ToolExecution) status {
		s := m.ReturnFiles(e)
		s.FilesOmitted, s.UnlistedFiles = 2, m.Store.Files.Unlisted(map[string]string{"more/a": "unlisted", "display-1.txt": "a file"})
		s.Displays, s.Receipt = []v1alpha1.Display{{Text: "a display"}}, &v1alpha1.Receipt{Limits: v1alpha1.Limits{Disk: "2Gi"}}
		return s
	}
	return m.Serve(t)
}

func TestALargeFileGoesInAndIsSaved(t *testing.T) {
	t.Parallel()
	m, path := returning(t), largeFile(t)
	for _, env := range []Environment{{}, terminal} {
		folder := t.TempDir()
		got := plugin(t.Context(), t, m.URL, env, "run", "python", "--file", path, "--save", folder)
		drew := strings.Contains(got.stderr, "uploading") && strings.Contains(got.stderr, "downloading")
		if got.code != 0 || drew != env.ErrIsTerminal || (!drew && got.stderr != "") {
			t.Errorf("got %#v", got)
		}
		for name, want := range map[string]string{"data": large, "more/a": "unlisted", "display-1.txt": "a file", "cell-display-1.txt": "a display"} {
			holds(t, filepath.Join(folder, name), want)
		}
	}

	got := plugin(t.Context(), t, m.URL, terminal, "run", "python", "--name=later", "--file", path)
	if !strings.Contains(got.stderr, "output files: 3; save them") || strings.Contains(got.stderr, "not ") {
		t.Errorf("got %#v", got)
	}
	folder := t.TempDir()
	plugin(t.Context(), t, m.URL, Environment{}, "describe", "later", "--save", folder).
		prints(t, `(?s)disk 2Gi.*data \(600000 bytes, stored\)\nFile: +2 more \(stored\)\n`)
	holds(t, filepath.Join(folder, "data"), large)
}

func TestAFolderIsNamedAsAShellWould(t *testing.T) {
	t.Parallel()
	folder := filepath.Dir(largeFile(t))
	must(t, os.Mkdir(filepath.Join(folder, "sub"), 0o700))
	for flag, want := range map[string]string{
		folder + "/sub/": "sub ", "repo=" + folder: "repo ", folder + "/sub/..": filepath.Base(folder) + " ", folder + "/.": "data sub ", ".=" + folder: "data sub ",
	} {
		m, names := returning(t), ""
		if got := plugin(t.Context(), t, m.URL, Environment{}, "run", "python", "-d", "--file", flag); got.code != 0 {
			t.Fatalf("got %#v", got)
		}
		for _, file := range m.Executions()[0].Spec.Call.Files {
			names += file.Name + " "
		}
		if names != want {
			t.Errorf("%s is sent as %q, want %q", flag, names, want)
		}
	}
}

func TestExpiringAtOnceWaitsUntilTheFilesAreSaved(t *testing.T) {
	t.Parallel()
	m, folder := returning(t), t.TempDir()
	args := []string{"run", "python", "--expire-at-once", "--file", largeFile(t), "--save", folder}
	if got := plugin(t.Context(), t, m.URL, Environment{}, args...); got.code != 0 || len(m.Executions()) > 0 {
		t.Errorf("got %#v, and %d executions are left", got, len(m.Executions()))
	}
	holds(t, filepath.Join(folder, "data"), large)

	m.Store.Files.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet {
			fakeapi.RefuseTransfer(w, http.StatusForbidden, "no")
		}
		return r.Method == http.MethodGet
	})
	got := plugin(t.Context(), t, m.URL, Environment{}, args...)
	if left := m.Executions(); got.code != exitFailure || !strings.Contains(got.stderr, "is kept") || len(left) != 1 || left[0].Spec.TTLSecondsAfterFinished != nil {
		t.Errorf("got %#v, and %d executions are left", got, len(left))
	}
}

func TestACallWhoseFilesFindNoStoreNeverRan(t *testing.T) {
	t.Parallel()
	m := (&fakesessions.Manager{NoStore: true}).Serve(t)
	plugin(t.Context(), t, m.URL, Environment{}, "run", "python", "--file", largeFile(t)).failsWith(t, "StoreUnavailable")
}

func TestAStreamThatWasCutCanBePrintedWhole(t *testing.T) {
	t.Parallel()
	m := &fakesessions.Manager{}
	m.Run = func(*v1alpha1.ToolExecution) status {
		s := cut("la", "e ", int64(len(large)))
		s.StdoutURL, s.Stderr = m.Store.Files.Add([]byte(large)), "warning\n"
		return s
	}
	if got := plugin(t.Context(), t, m.Serve(t).URL, Environment{}, "run", "python", "--name=call"); !strings.HasSuffix(got.stderr, "kubectl toolcell logs --whole call\n") {
		t.Errorf("got %#v", got)
	}
	if got := plugin(t.Context(), t, m.URL, Environment{}, "logs", "--whole", "call"); got != (ending{0, large, "warning\n"}) {
		t.Errorf("got %d, %d bytes and %q", got.code, len(got.stdout), got.stderr)
	}
	plugin(t.Context(), t, serve(t, cut("ab", "yz", 26)).alreadyCalled().url, Environment{}, "logs", "--whole", "call").failsWith(t, "was cut")
}

func TestFilesAreCopiedToASessionAndBack(t *testing.T) {
	t.Parallel()
	m := &fakesessions.Manager{}
	m.Run = func(e *v1alpha1.ToolExecution) status {
		s, call := fakesessions.Echo(e), e.Spec.Call
		if len(call.Files) > 0 && (call.Files[0].Name != "data" || string(fakesessions.Content(call.Files[0])) != large) {
			t.Errorf("%s was uploaded", call.Files[0].Name)
		} else if fmt.Sprint(call.Outputs) == "[data data/**]" {
			s.Files = append(s.Files, m.Store.Files.Output("data", []byte(large)))
		}
		return s
	}
	run, folder := withSession(t, m), t.TempDir()
	run("session upload chat "+largeFile(t)).failsWith(t, "keeps nothing")
	run("session open python --name work").prints(t, "work")
	run("session upload work "+largeFile(t)).prints(t, "^$")
	run("session download work data "+folder).prints(t, "^$")
	holds(t, filepath.Join(folder, "data"), large)
	run("session download work absent "+folder).failsWith(t, "no regular file")
}
