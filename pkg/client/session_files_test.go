package client_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/fakeapi/fakesessions"
)

// sessionHolding has files by their absolute paths, and lists the first two that match. It passes on each call.
func sessionHolding(t *testing.T, files map[string]string) (*fakesessions.Manager, *client.Session, <-chan v1alpha1.Call) {
	m, calls := &fakesessions.Manager{}, make(chan v1alpha1.Call, 100)
	m.Run = func(e *v1alpha1.ToolExecution) v1alpha1.ToolExecutionStatus {
		call, status, unlisted := e.Spec.Call, fakesessions.Echo(e), map[string]string{}
		calls <- call
		folder := call.WorkingDir
		if folder == "" {
			folder = "/work"
		}
		for _, full := range slices.Sorted(maps.Keys(files)) {
			name, below := strings.CutPrefix(full, folder+"/")
			matches := func(pattern string) bool {
				return strings.Count(pattern, "{") <= 2 && doublestar.MatchUnvalidated(pattern, name)
			}
			switch {
			case !below || !slices.ContainsFunc(call.Outputs, matches):
			case len(status.Files) < 2:
				status.Files = append(status.Files, m.Store.Files.Output(name, []byte(files[full])))
			default:
				unlisted[name] = files[full]
				status.FilesOmitted, status.UnlistedFiles = int64(len(unlisted)), m.Store.Files.Unlisted(unlisted)
			}
		}
		return status
	}
	c := clientOf(t, m)
	tool := &v1alpha1.Tool{ObjectMeta: metav1.ObjectMeta{Namespace: fakesessions.Namespace, Name: "python"}}
	tool.Spec.Sandbox.ScratchPaths = []string{"/home/user"}
	_, err := m.Store.Create(tool)
	must(t, err)
	return m, open(t, c, "work"), calls
}

func TestUploadNamesTheFileInAFolderThatExists(t *testing.T) {
	m, session, calls := sessionHolding(t, nil)
	folder := t.TempDir()
	file := filepath.Join(folder, "data")
	must(t, os.WriteFile(file, large, 0o600))
	for _, c := range []struct{ local, remote, want string }{
		{file, "in/a.csv", " in/a.csv"}, {file, "in/", " in/data"}, {file, ".", " data"}, {file, "/tmp", "/tmp data"},
		{file, "/work/new/a", "/work new/a"}, {file, "/home/user/.cache/a", "/home/user .cache/a"},
		{folder, "repo/", " repo"}, {folder, "/tmp", "/tmp data"},
	} {
		must(t, session.Upload(t.Context(), c.local, c.remote))
		call := <-calls
		if got := call.WorkingDir + " " + call.Files[0].Name; got != c.want || call.Outputs == nil || len(call.Outputs) > 0 || !slices.Equal(call.Command, v1alpha1.EmptyCommand()) {
			t.Errorf("%s became %q, with the command %q and the outputs %#v", c.remote, got, call.Command, call.Outputs)
		}
	}
	if left := m.Executions(); len(left) > 0 {
		t.Errorf("%d executions are left", len(left))
	}
}

func TestDownloadTakesItsPathLiterally(t *testing.T) {
	files := map[string]string{"/work/repo/a": "1", "/work/repo/b/c": "2", "/work/repo/d": "3", "/work/repository": "4", "/tmp/t": "5"}
	odd := []string{"*", "?", "[a]", "{a,b}", `\a`, "{{{", "abc", "a"}
	for _, name := range odd {
		files["/work/odd/"+name] = name
	}
	m, session, _ := sessionHolding(t, files)
	type download struct{ remote, local string }
	cases := map[download]map[string]string{
		{"repo", "/out"}: {"out/a": "1", "out/b/c": "2", "out/d": "3"}, {"/work/repo/b/", ""}: {"c": "2"}, {"/tmp", ""}: {"t": "5"},
		{"repo/a", "/new/renamed"}: {"new/renamed": "1"}, {"repo/a", "/new/"}: {"new/a": "1"},
	}
	for _, name := range odd {
		cases[download{path.Join("odd", name), ""}] = map[string]string{name: name}
	}
	for c, want := range cases {
		folder := t.TempDir()
		must(t, session.Download(t.Context(), c.remote, folder+c.local))
		folderHolds(t, folder, want)
	}
	if left := m.Executions(); len(left) > 0 {
		t.Errorf("%d executions are left", len(left))
	}
}

func TestACopyThatCannotWorkSaysWhy(t *testing.T) {
	m, session, _ := sessionHolding(t, nil)
	for remote, says := range map[string]string{
		"absent": "no regular file at or below absent", "": "is empty", "a/../..": "leads out of /work", "/workshop/a": "/tmp, /dev/shm, /home/user",
	} {
		failsWith(t, session.Download(t.Context(), remote, t.TempDir()), says)
	}
	m.End("work", v1alpha1.ReasonClosed)
	if err := session.Download(t.Context(), "a", t.TempDir()); !errors.As(err, new(*client.SessionEndedError)) {
		t.Errorf("an ended session gave %v", err)
	}

	_, c := returning(t)
	forgetful, err := c.OpenSession(t.Context(), client.SessionOptions{Tool: "python", Keep: v1alpha1.KeepNothing})
	must(t, err)
	says := fmt.Sprintf("session %s keeps nothing", forgetful.Name())
	failsWith(t, forgetful.Upload(t.Context(), t.TempDir(), "a"), says)
	failsWith(t, forgetful.Download(t.Context(), "a", t.TempDir()), says)
}
