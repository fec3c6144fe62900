package runner_test

import (
	"archive/tar"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

func (c *cell) fetch(names ...string) []string {
	c.t.Helper()
	var requests []string
	for _, name := range names {
		requests = append(requests, get(wire.OutputPath(jobID, name)))
	}
	return c.exchange(requests...)
}

func TestAFileIsServedOnlyWhileItIsAsTheEndDescribedIt(t *testing.T) {
	c, job := startForTransfers(t), withStore(shell("for f in whole grown cut removed link fifo .hidden; do printf content >$f; done"))
	job.Limits.OutputBytes = 1
	if o := c.run(job); len(o.files) != 6 {
		t.Fatalf("got %+v", o)
	}
	path := func(name string) string { return filepath.Join(c.dir, name) }
	must(t, os.WriteFile(path("grown"), []byte("content, and more"), 0))
	must(t, os.Truncate(path("cut"), 3))
	for _, name := range []string{"removed", "link", "fifo"} {
		must(t, os.Remove(path(name)))
	}
	must(t, os.Symlink("whole", path("link")))
	must(t, syscall.Mkfifo(path("fifo"), 0o666))

	names := []string{"whole", "grown", "cut", "removed", "link", "fifo", ".hidden", "./whole"}
	for i, got := range c.fetch(names...) {
		if want := []string{"200 content", "200 content", "409", "409", "409", "409", "410", "410"}[i]; got != want && !strings.HasPrefix(got, want+" ") {
			t.Errorf("%s: got %q, want %q", names[i], got, want)
		}
	}
}

func TestStreamsAreKeptWholeWithinALimitThatTheyShare(t *testing.T) {
	const room = 100_000
	for name, w := range map[string]struct {
		stdout, stderr, kept int
		onDisk, noStore      bool
	}{
		"both fit exactly":         {stdout: room / 2, stderr: room / 2, kept: 2},
		"only one fits":            {stdout: room / 2, stderr: room/2 + 1, kept: 1},
		"a disk has room for more": {stdout: 3 * room, stderr: room, kept: 2, onDisk: true},
		"there is no store":        {stdout: 2000, stderr: 2000, noStore: true},
	} {
		t.Run(name, func(t *testing.T) {
			c, job := startForTransfers(t), shell(fmt.Sprintf("yes | head -c %d; yes | head -c %d >&2", w.stdout, w.stderr))
			job.Limits.OutputBytes, job.Limits.MemoryBytes = 1000, 8*room
			if w.onDisk {
				job.Limits.DiskBytes = 8 * room
			}
			if !w.noStore {
				withStore(job)
			}
			o, kept := c.run(job), 0
			sums, sizes := []string{o.StdoutSHA256, o.StderrSHA256}, []int{w.stdout, w.stderr}
			for i, got := range c.fetch(wire.WholeStdout, wire.WholeStderr) {
				switch whole := strings.Repeat("y\n", sizes[i])[:sizes[i]]; {
				case got == "200 "+whole && sums[i] == wire.Sum([]byte(whole)):
					kept++
				case !strings.HasPrefix(got, "410") || sums[i] != "":
					t.Errorf("stream %d has the hash %q, and %d bytes that begin %.20q", i+1, sums[i], len(got), got)
				}
			}
			if kept != w.kept {
				t.Errorf("%d streams are kept", kept)
			}
			c.checkFolderHolds()
		})
	}
}

func TestWhatCannotBeListedIsPacked(t *testing.T) {
	c := startForTransfers(t)
	job := withStore(shell("mkdir d; i=100; while [ $i -lt 220 ]; do echo $i >d/$i; i=$((i+1)); done; " +
		"truncate -s 1M d/large; echo at the top >top; echo cannot be read >d/locked; chmod 0 d/locked"))
	job.Outputs, job.Store.MaxFiles = []string{"**"}, 110
	o := c.run(job)
	if n := len(o.files); n != 102 || o.files[n-2].Name != "d/large" || o.files[n-1].Name != "top" || o.Unlisted == nil || o.Unlisted.Count != 20 || o.FilesOmitted != 21 {
		t.Fatalf("%d files are listed, with %+v and %+v", n, o.End, o.Unlisted)
	}
	packed := strings.TrimPrefix(c.fetch(wire.UnlistedFiles)[0], "200 ")
	if int64(len(packed)) != o.Unlisted.Size || wire.Sum([]byte(packed)) != o.Unlisted.SHA256 {
		t.Fatalf("%d bytes are served, which are not %+v", len(packed), o.Unlisted)
	}
	entries := tar.NewReader(strings.NewReader(packed))
	for i := 200; i < 220; i++ {
		header, err := entries.Next()
		must(t, err)
		if content, _ := io.ReadAll(entries); header.Name != fmt.Sprint("d/", i) || string(content) != fmt.Sprintln(i) {
			t.Errorf("in place of d/%d it has %s, with %q", i, header.Name, content)
		}
	}
	must(t, os.Remove(filepath.Join(c.dir, "d/219")))
	c.expect(get(wire.OutputPath(jobID, wire.UnlistedFiles)), "409")
}

func TestWithAStoreMoreFilesAreListedAndASparseTerabyteIsNot(t *testing.T) {
	o := start(t).run(withStore(shell("i=0; while [ $i -lt 120 ]; do : >$i; i=$((i+1)); done; truncate -s 1T sparse")))
	if len(o.files) != 120 || o.Unlisted != nil || o.FilesOmitted != 1 || o.TooLarge == nil || o.TooLarge.Name != "sparse" {
		t.Errorf("%d files are listed, with %+v", len(o.files), o.End)
	}
}

func TestNothingLargeIsHeldOfAToolThatIsPastItsDisk(t *testing.T) {
	for name, then := range map[string]string{"it runs on": "sleep 999", "it exits at once": ":"} {
		t.Run(name, func(t *testing.T) {
			c, job := startForTransfers(t), withStore(shell("echo so far; head -c 2M /dev/zero >large; "+then))
			job.Limits.DiskBytes = 1 << 20
			if o := c.run(job); !o.Started || o.Cause != wire.OutOfDisk || o.stdout != "so far\n" || !slices.ContainsFunc(o.files, func(f wire.File) bool { return f.Name == "large" }) {
				t.Errorf("got %+v", o)
			}
			c.expect(get(wire.OutputPath(jobID, "large")), "410")
		})
	}
}

func TestADeletedFileThatIsStillOpenCannotPassTheDisk(t *testing.T) {
	job := shell("exec 3>large; rm large; head -c 2M /dev/zero >&3; sleep 999")
	job.Limits.DiskBytes = 1 << 20
	if o := startIn(t, withOwnProc(sandboxed)).run(job); o.Cause != wire.OutOfDisk {
		t.Errorf("got %+v", o)
	}
}

func TestFallocateCannotPassTheDisk(t *testing.T) {
	job := shell("fallocate -l 3M a && echo first; fallocate -l 3M b && echo second; rm a b")
	job.Limits.DiskBytes = 4 << 20
	if o := start(t).run(job); o.Cause != "" || o.stdout != byRuntime("first\n", "") || !strings.Contains(o.stderr, byRuntime("No space left", "not supported")) {
		t.Errorf("got %+v", o)
	}
}
