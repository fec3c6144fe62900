package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/fileop"
)

func ask(t *testing.T, request fileop.Request) (answer fileop.Answer, content string) {
	t.Helper()
	var in, out bytes.Buffer
	if err := errors.Join(json.NewEncoder(&in).Encode(request), Main(&in, &out)); err != nil {
		t.Fatal(err)
	}
	line, _ := out.ReadBytes('\n')
	if err := json.Unmarshal(line, &answer); err != nil {
		t.Fatal(err)
	}
	return answer, out.String()
}

// shell runs a script in a folder, and returns what it prints.
func shell(t *testing.T, folder, script string) string {
	t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = folder
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

func TestListGoesAsDeepAsItIsAsked(t *testing.T) {
	top := t.TempDir()
	shell(t, top, "mkdir -p real/a/b; touch real/a/b/c; ln -s a real/link; ln -s absent real/broken; ln -s real entry")
	for depth, want := range map[int][]string{1: {"a", "broken", "link"}, 2: {"a", "a/b", "broken", "link"}, 9: {"a", "a/b", "a/b/c", "broken", "link"}} {
		answer, _ := ask(t, fileop.Request{Operation: fileop.List, Path: top + "/entry", Depth: depth})
		var got []string
		for _, entry := range answer.Entries {
			got = append(got, entry.Path[len(top+"/entry/"):])
		}
		if !slices.Equal(got, want) {
			t.Errorf("at depth %d: got %q, want %q (%s)", depth, got, want, answer.Message)
		}
	}
	if answer, _ := ask(t, fileop.Request{Operation: fileop.List, Path: "/", Depth: 1}); !slices.ContainsFunc(answer.Entries, func(e fileop.Entry) bool { return e.Path == "/etc" }) {
		t.Errorf("the root has %+v", answer)
	}
}

func TestEachFailureHasItsKind(t *testing.T) {
	top := t.TempDir()
	shell(t, top, fmt.Sprintf("mkdir folder many; touch file; mkfifo fifo; cd many; seq 0 %d | xargs touch", fileop.MaxEntries))
	for _, c := range []struct {
		operation fileop.Operation
		name      string
		want      fileop.Problem
	}{
		{fileop.Stat, "absent", fileop.NotFound}, {fileop.Stat, "file/below", fileop.NotFound}, {fileop.List, "file", fileop.Invalid},
		{fileop.List, "many", fileop.Invalid}, {fileop.MakeFolder, "folder", fileop.Exists}, {fileop.MakeFolder, "file", fileop.Invalid},
		{fileop.Read, "fifo", fileop.Invalid}, {fileop.Read, "folder", fileop.Invalid}, {fileop.Remove, "absent", ""}, {"newer", "file", fileop.Invalid},
	} {
		if answer, _ := ask(t, fileop.Request{Operation: c.operation, Path: filepath.Join(top, c.name), Depth: 1}); answer.Problem != c.want {
			t.Errorf("%s %s: got %q %s, want %q", c.operation, c.name, answer.Problem, answer.Message, c.want)
		}
	}
}

func TestALargeFileIsPrintedOnlyIfItCannotBeCollected(t *testing.T) {
	top := t.TempDir()
	shell(t, top, fmt.Sprintf("head -c %d /dev/zero > large; ln -s large link", largeFile+1))
	if answer, content := ask(t, fileop.Request{Operation: fileop.Read, Path: top + "/link", Collectable: []string{top}}); answer.CollectFrom != top+"/large" || content != "" {
		t.Errorf("got %+v and %d bytes", answer, len(content))
	}
	if answer, content := ask(t, fileop.Request{Operation: fileop.Read, Path: top + "/link"}); answer.CollectFrom != "" || len(content) != largeFile+1 {
		t.Errorf("got %+v and %d bytes", answer, len(content))
	}
}

func TestAMoveBetweenFileSystemsKeepsModesTimesAndLinks(t *testing.T) {
	here := t.TempDir()
	there, err := os.MkdirTemp("/dev/shm", "files-test-")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(there)
	shell(t, here, "mkdir -p tree/sub; echo a > tree/sub/run; chmod 750 tree/sub/run; touch -d @86400 tree/sub/run; ln -s sub/run tree/link")
	if answer, _ := ask(t, fileop.Request{Operation: fileop.Move, Path: here + "/tree", Destination: there + "/new/tree"}); answer.Problem != "" {
		t.Fatal(answer.Message)
	}
	if got := shell(t, there, "ls -A new "+here+" | grep -v :; stat -c '%a %Y' new/tree/sub/run; readlink new/tree/link; cat new/tree/link"); got != "\ntree\n750 86400\nsub/run\na\n" {
		t.Errorf("got %q", got)
	}
}

func TestUploadsThatCannotBePlacedAreRemoved(t *testing.T) {
	top := t.TempDir()
	shell(t, top, "touch first second third; mkdir folder")
	answer, _ := ask(t, fileop.Request{Operation: fileop.Place, Uploads: []fileop.Upload{
		{Temporary: top + "/first", Destination: top + "/placed"}, {Temporary: top + "/second", Destination: top + "/folder"}, {Temporary: top + "/third", Destination: top + "/later"},
	}})
	if left := shell(t, top, "ls -A"); answer.Message != top+"/folder is a folder" || left != "folder\nplaced\n" {
		t.Errorf("got %+v, and the folder holds %q", answer, left)
	}
}
