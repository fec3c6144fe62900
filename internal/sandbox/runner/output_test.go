package runner_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// recentAllowance is the most that a stream past its limit may send while it runs: 4 KiB for each quarter of a second.
func recentAllowance(o outcome) int { return int(o.DurationMillis+50) / 250 * 4 << 10 }

func TestTheHeadAndTailOfAStreamAreSentAtTheirOffsets(t *testing.T) {
	const limit = 1000
	var numbers strings.Builder
	for i := range 200000 {
		fmt.Fprintln(&numbers, i)
	}
	for _, size := range []int{0, limit - 1, limit, limit + 1, limit + limit/2 + 2, 3 * limit, numbers.Len()} {
		whole, c, job := numbers.String()[:size], start(t), command("cat")
		job.Stdin, job.Limits.OutputBytes = []byte(whole), limit
		o := c.run(job)
		head := min(size, limit)
		tail := whole[max(head, size-limit/2-1):]
		if between := len(o.stdout) - head - len(tail); between < 0 || between > recentAllowance(o) ||
			!strings.HasPrefix(o.stdout, whole[:head]) || !strings.HasSuffix(o.stdout, tail) || o.StdoutBytes != int64(size) {
			t.Errorf("of %d bytes, %d are counted and these are sent: %q", size, o.StdoutBytes, o.stdout)
		}
		for _, f := range c.seen {
			if f.Output != nil && !strings.HasPrefix(whole[f.Output.Offset:], string(f.Output.Data)) {
				t.Errorf("of %d bytes, those at %d are wrong", size, f.Output.Offset)
			}
		}
	}
}

func TestAFloodMakesFewFrames(t *testing.T) {
	writes := byRuntime[int64](300000, 30000) // A system call costs gVisor far more.
	for script, size := range map[string]int64{fmt.Sprint("dd if=/dev/zero bs=1 count=", writes): writes, "head -c 50000000 /dev/zero": 50000000} {
		c := start(t)
		if o := c.run(shell(script)); o.StdoutBytes != size || len(o.stdout) > 385<<10+recentAllowance(o) || len(c.seen) > 500 {
			t.Errorf("%s: %d bytes counted, %d sent, in %d frames", script, o.StdoutBytes, len(o.stdout), len(c.seen))
		}
	}
}

func TestAStreamPastItsLimitStillShowsItsLatestBytes(t *testing.T) {
	c := start(t)
	c.send(wire.Order{Job: shell("head -c 1000000 /dev/zero; echo latest; sleep 999")})
	f := c.await(func(f wire.Frame) bool {
		return f.Output != nil && strings.HasSuffix(string(f.Output.Data), "latest\n")
	})
	if end := f.Output.Offset + int64(len(f.Output.Data)); end != 1000007 {
		t.Errorf("they end at %d", end)
	}
}

func TestFiles(t *testing.T) {
	file := func(name, content string) wire.File {
		return wire.File{Name: name, Size: int64(len(content)), SHA256: wire.Sum([]byte(content)), Data: []byte(content), Executable: new(false)}
	}
	executable := func(f wire.File) wire.File { f.Executable = new(true); return f }
	listed := func(f wire.File) wire.File { f.Data = nil; return f }
	const tree = "mkdir -p out/deep; printf a >out/deep/a; printf b >b.png; printf h >.hidden; printf new >changed"
	for name, c := range map[string]struct {
		script  string
		outputs []string
		want    []wire.File
		omitted int64
	}{
		"the default is what is new or changed, at the top and not hidden": {tree, nil, []wire.File{file("b.png", "b"), executable(file("changed", "new"))}, 0},
		"patterns reach into directories, and match inputs":                {tree, []string{"out/**", "sa*"}, []wire.File{file("out/deep/a", "a"), file("same", "old")}, 0},
		"an empty list returns none":                                       {tree, []string{}, nil, 0},
		"links and FIFOs are passed over":                                  {"rm changed; ln -s same link; ln -s .. dir; mkfifo fifo", []string{"**"}, []wire.File{file("same", "old")}, 0},
		"a file that does not fit after the streams is listed":             {"printf 123456; printf 12345 >a; printf 1234 >b", nil, []wire.File{listed(file("a", "12345")), file("b", "1234")}, 0},
		"a small file gets the room before a larger one":                   {"printf 12345678 >a; printf 123 >b", nil, []wire.File{listed(file("a", "12345678")), file("b", "123")}, 0},
		"a small file is hashed before sparse ones":                        {"truncate -s 1M a b; printf ok >c", nil, []wire.File{listed(file("a", strings.Repeat("\x00", 1<<20))), file("c", "ok")}, 1},
		"a new mode is a change":                                           {"chmod +x same", nil, []wire.File{executable(file("same", "old"))}, 0},
		"no wildcard matches the script":                                   {"rm same changed", []string{"**"}, nil, 0},
		"the script can be asked for by name":                              {":", []string{"script"}, []wire.File{executable(file("script", "old"))}, 0},
		"a script that was written over is an output":                      {"printf new >script", []string{"scr*"}, []wire.File{executable(file("script", "new"))}, 0},
		"an empty file is listed":                                          {": >a", nil, []wire.File{listed(file("a", ""))}, 0},
		"what cannot be read or named is counted":                          {`: >a; chmod 0 a; : >"$(printf '\377')"`, nil, nil, 2},
	} {
		t.Run(name, func(t *testing.T) {
			job := shell("umask 0; " + c.script)
			job.Files = []wire.File{{Name: "same", Data: []byte("old"), Executable: new(false)}, {Name: "changed", Data: []byte("old")}, {Name: "script", Data: []byte("old")}}
			job.Script, job.Outputs, job.Limits.OutputBytes, job.Limits.ScratchBytes = "script", c.outputs, 10, 1<<20
			o := start(t).run(job)
			if diff := cmp.Diff(c.want, o.files); diff != "" || o.FilesOmitted != c.omitted || o.ExitCode != 0 {
				t.Errorf("%+v\n%s", o, diff)
			}
		})
	}
}

func TestTheListOfFilesIsCapped(t *testing.T) {
	o := start(t).run(shell("i=0; while [ $i -lt 5000 ]; do echo big >$i; i=$((i+1)); done; echo >small"))
	if len(o.files) != wire.MaxFilesWithoutStore || o.FilesOmitted != 5001-wire.MaxFilesWithoutStore || o.files[wire.MaxFilesWithoutStore-1].Name != "small" {
		t.Errorf("%d files are listed and %d omitted", len(o.files), o.FilesOmitted)
	}
	if o.FilesSent != len(o.files) {
		t.Errorf("the end counts %d files, and %d were sent", o.FilesSent, len(o.files))
	}
}
