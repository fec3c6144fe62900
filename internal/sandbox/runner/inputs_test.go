package runner_test

import (
	"archive/tar"
	"os"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

func stored(name, content string) wire.File {
	return wire.File{Name: name, Size: int64(len(content)), SHA256: wire.Sum([]byte(content)), Stored: &wire.Stored{Object: "in-0"}}
}

func asTar(f wire.File) wire.File { f.Archive = wire.Tar; return f }

// tarOf gives each file the same content.
func tarOf(t *testing.T, content string, names ...string) string {
	var packed strings.Builder
	entries := tar.NewWriter(&packed)
	for _, name := range names {
		must(t, entries.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, err := entries.Write([]byte(content))
		must(t, err)
	}
	must(t, entries.Close())
	return packed.String()
}

func awaitsFiles(f wire.Frame) bool { return f.Delivery == wire.DeliveryAwaited }

// offerWith returns once the runner awaits the job's stored files.
func (c *cell) offerWith(job *wire.Job, files ...wire.File) {
	c.t.Helper()
	job.Files = files
	c.send(wire.Order{Job: job})
	c.await(awaitsFiles)
}

func (c *cell) checkFolderHolds(want ...string) {
	c.t.Helper()
	entries, err := os.ReadDir(c.dir)
	must(c.t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if strings.Join(names, " ") != strings.Join(want, " ") {
		c.t.Errorf("the folder holds %q, want %q", names, want)
	}
}

func TestAJobStartsOnlyOnceItsStoredFilesAreWhole(t *testing.T) {
	c, large := startForTransfers(t), strings.Repeat("0123456789", 50_000)
	c.offerWith(withStore(shell("echo >>ran; cat a empty; wc -c <b")), stored("a", "first "), stored("empty", ""), stored("b", large))
	c.expect(put(jobID, 2, large[:10]), "400 the runner awaits file 0")
	c.expect(put("another-job", 0, "first "), "410")
	if got := c.exchange(put(jobID, 0, "first "), put(jobID, 1, ""), get(wire.AwaitedPath(jobID))); strings.Join(got, ",") != "204 ,204 ,200 2" {
		t.Fatalf("got %q", got)
	}
	whole := put(jobID, 2, large)
	c.expect(whole[:len(whole)/2], "400 unexpected EOF")
	c.expect(put(jobID, 2, large[1:]+"x"), "400 the content's sha256 is")
	c.checkFolderHolds("a", "empty")

	c.exchange(whole)
	c.await(func(f wire.Frame) bool { return f.Delivery == wire.DeliveryDone })
	if o := c.end(); o.stdout != "first 500000\n" || len(o.files) != 1 || o.files[0].Name != "ran" || o.files[0].Size != 1 {
		t.Errorf("got %+v", o)
	}
	c.expect(put(jobID, 0, "first "), "410")
}

func TestAJobWhoseFilesDoNotComeNeverStarts(t *testing.T) {
	climbing := tarOf(t, "x", "good", "../bad")
	for name, w := range map[string]struct {
		file    wire.File
		arrange func(*wire.Job)
		then    func(*cell)
		cause   wire.Cause
		detail  string
	}{
		"it is cancelled": {file: stored("a", "x"), then: func(c *cell) { c.send(wire.Order{Cancel: true}) }, cause: wire.Cancelled},
		"the manager gives up": {file: stored("a", "x"), cause: wire.FileGone, detail: "why",
			then: func(c *cell) { c.send(wire.Order{Cancel: true, Why: wire.Stop{Cause: wire.FileGone, Detail: "why"}}) }},
		"its time is up":     {file: stored("a", "x"), arrange: func(j *wire.Job) { j.Store.DeliveryMillis = 1 }, cause: wire.NotDelivered},
		"there is no room":   {file: stored("a", "xx"), arrange: func(j *wire.Job) { j.Limits.ScratchBytes = 1 }, cause: wire.BadFiles, detail: "room for only 1 more"},
		"its archive is bad": {file: asTar(stored("a", climbing)), then: func(c *cell) { c.exchange(put(jobID, 0, climbing)) }, cause: wire.BadFiles, detail: `"../bad"`},
	} {
		t.Run(name, func(t *testing.T) {
			c, job := startForTransfers(t), withStore(shell("echo >ran"))
			if w.arrange != nil {
				w.arrange(job)
			}
			if c.offerWith(job, w.file); w.then != nil {
				w.then(c)
			}
			if o := c.end(); o.Started || o.Cause != w.cause || !strings.Contains(o.Detail, w.detail) {
				t.Errorf("got %+v", o)
			}
			c.checkFolderHolds()
		})
	}
}

func TestALaterFileOrArchiveWins(t *testing.T) {
	c, second, fourth := startForTransfers(t), tarOf(t, "2", "a", "b", "dir/c", "dir/d"), tarOf(t, "4", "d", "e")
	c.offerWith(withStore(shell("cat a b dir/c dir/d dir/e")),
		wire.File{Name: "a", Data: []byte("1")}, asTar(stored(".", second)), stored("b", "3"), asTar(wire.File{Name: "dir", Data: []byte(fourth)}))
	c.exchange(put(jobID, 1, second), put(jobID, 2, "3"))
	if o := c.end(); o.stdout != "23244" || len(o.files) > 0 {
		t.Errorf("got %+v", o)
	}
	c.checkFolderHolds("a", "b", "dir")
}

func TestASessionTakesAndHoldsTheFilesOfEachCall(t *testing.T) {
	s, content := openSession(t, reachable, nil), strings.Repeat("x", 300<<10)
	job := withStore(shell("cp in out"))
	job.Files = []wire.File{stored("in", content)}
	id := s.offer(job, false)
	s.next(awaitsFiles)
	if o := s.sh("ls"); o.stdout != "" {
		t.Errorf("a command beside it sees %q", o.stdout)
	}
	s.expect(put(id, 0, content), "204")
	if o := s.outcomeOf(id); !o.Started || o.FilesSent != 1 {
		t.Fatalf("got %+v", o)
	}
	s.expect(get(wire.OutputPath(id, "out")), "200 "+content)
	s.answerTo(wire.Order{JobID: id, Job: job, Release: []string{id}})
	s.expect(get(wire.OutputPath(id, "out")), "410")
}
