package disk_test

import (
	"context"
	"os"
	"os/exec"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolcell/toolcell/internal/sandbox/disk"
)

// slack is what a file system may take for folders and its own records.
const limit, mib, slack = 4 << 20, 1 << 20, 256 << 10

func shell(dir, script string) *exec.Cmd {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	return cmd
}

func run(t *testing.T, dir, script string) {
	t.Helper()
	if output, err := shell(dir, script).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func checkUsed(t *testing.T, w *disk.Watch, want int64) {
	t.Helper()
	if used := limit - w.Room(); used < want || used > want+slack {
		t.Errorf("%d bytes are used, want about %d", used, want)
	}
}

func TestWhatCounts(t *testing.T) {
	const write = "head -c 1M /dev/urandom >"
	for name, c := range map[string]struct {
		script string
		want   int64
	}{
		"files in folders":               {"mkdir -p a/b; " + write + "a/b/c; " + write + "d", 2 * mib},
		"a file with three names, once":  {write + "a; ln a b; ln a c", mib},
		"a sparse file, by its blocks":   {write + "a; truncate -s 1T a", mib},
		"not what a link leads to":       {write + "../outside; ln -s ../outside a; ln -s .. b", 0},
		"empty files, which take inodes": {"seq 500 | xargs touch", 500 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			run(t, dir, c.script)
			checkUsed(t, disk.NewWatch(dir, limit), c.want)
		})
	}
}

func TestADeletedFileCountsOnceForItsFolderWhileAProcessHoldsIt(t *testing.T) {
	dir := t.TempDir()
	w := disk.NewWatch(dir, 1<<40)
	run(t, dir, "head -c 1M /dev/urandom >a")
	held, err := os.Open(dir + "/a")
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	holder := exec.Command("sleep", "999")
	holder.ExtraFiles = []*os.File{held, held}
	if err := holder.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = holder.Process.Kill(), holder.Wait() }()
	named := w.Room()
	for _, script := range []string{"ln a b; rm a", "rm b"} {
		run(t, dir, script)
		if freed := w.Room() - named; freed > slack || freed < -slack {
			t.Errorf("%s has freed %d bytes", script, freed)
		}
	}
	checkUsed(t, disk.NewWatch(t.TempDir(), limit), 0)
}

func TestReserve(t *testing.T) {
	dir := t.TempDir()
	w := disk.NewWatch(dir, limit)
	if w.Reserve(limit+1) || w.Reserve(-1) {
		t.Error("an amount that no folder could take is allowed")
	}
	if !w.Reserve(3 * mib) {
		t.Fatal("an empty folder has no room")
	}
	run(t, dir, "head -c 3M /dev/urandom >a")
	if w.Reserve(2*mib) || !w.Reserve(mib/2) {
		t.Error("what was reserved and taken does not count, or counts twice")
	}
	if run(t, dir, "rm a"); !w.Reserve(3 * mib) {
		t.Error("what was freed still counts")
	}
}

func TestAWatchReportsAFolderOnceItIsPastItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		reports := 0
		go disk.NewWatch(dir, limit).Run(ctx, func() { reports++ })
		for want, script := range []string{"head -c 3M /dev/urandom >a", "head -c 2M /dev/urandom >b"} {
			run(t, dir, script)
			<-time.After(3 * time.Second)
			if synctest.Wait(); reports != want {
				t.Errorf("after %s there are %d reports", script, reports)
			}
		}
	})
}
