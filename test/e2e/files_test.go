package e2e

import (
	"bytes"
	"image/png"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// It also shows that matplotlib and getpass work, without a warning.
// Not parallel: on a busy node, matplotlib warns that its font cache takes long.
func TestCSVBecomesPNG(t *testing.T) {
	ns := harness.NewNamespace(t)
	execution := ns.Run(t, harness.Python(`
import csv, getpass
import matplotlib.pyplot as plt
rows = list(csv.DictReader(open("data.csv")))
plt.figure(figsize=(3, 2), dpi=100)
plt.plot([int(r["x"]) for r in rows], [int(r["y"]) for r in rows])
plt.savefig("plot.png")
print(getpass.getuser(), len(rows))
`).File("data.csv", "x,y\n1,1\n2,4\n3,9\n").Timeout(100))
	harness.Expect(t, execution).Completed().Stdout("toolcell 3\n").Stderr("").Files("plot.png")

	file := execution.Status.Files[0]
	if file.MediaType != "image/png" || file.Size != int64(len(file.Base64)) || file.SHA256 != harness.Sum(file.Base64) {
		t.Errorf("%d bytes are listed as %s, size %d, hash %s", len(file.Base64), file.MediaType, file.Size, file.SHA256)
	}
	picture, err := png.Decode(bytes.NewReader(file.Base64))
	if err != nil {
		t.Fatal(err)
	}
	if size := picture.Bounds().Size(); size.X != 300 || size.Y != 200 {
		t.Errorf("the picture is %v, want 300 by 200", size)
	}
}

func TestOutputsChooseTheFiles(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	call := func() *harness.Builder {
		return harness.Shell("mkdir -p out/deep; for f in a.png b.txt .hidden changed out/c out/deep/d; do echo new >$f; done").
			File("changed", "old").File("unchanged", "old")
	}
	for _, c := range []struct {
		name  string
		call  *harness.Builder
		files []string
	}{
		{"by default, what is new or changed, at the top and not hidden", call(), []string{"a.png", "b.txt", "changed"}},
		{"patterns reach into folders", call().Outputs("*.png", "out/**"), []string{"a.png", "out/c", "out/deep/d"}},
		{"an empty list means none", call().Outputs(), nil},
		{
			"a symlink is not followed, and a FIFO is not opened",
			harness.Shell("echo x >real; ln -s real near; ln -s /etc/passwd far; ln -s /etc folder; mkfifo fifo").Outputs("{real,near,far,fifo}", "folder/**"),
			[]string{"real"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			harness.Expect(t, ns.Run(t, c.call)).Completed().Stderr("").Files(c.files...)
		})
	}
}

func TestManyFilesGiveACappedListAndACount(t *testing.T) {
	t.Parallel()
	execution := harness.NewNamespace(t).Run(t, harness.Shell("for i in $(seq 5000); do echo $i >f$i; done"))
	s := execution.Status
	harness.Expect(t, execution).Completed().That(len(s.Files) == 100 && s.FilesOmitted == 4900, "100 files listed and 4900 omitted").
		That(s.UnlistedFiles != nil && s.UnlistedFiles.Count == 4900, "those in an archive")
}

func TestFileThatDoesNotFitIsStillListed(t *testing.T) {
	t.Parallel()
	execution := harness.NewNamespace(t).Run(t, harness.Shell("head -c 2000000 /dev/zero >big; printf x >small"))
	expect := harness.Expect(t, execution).Completed().Files("big", "small")
	big, small := execution.Status.Files[0], execution.Status.Files[1]
	expect.That(big.Base64 == nil && big.Size == 2_000_000 && big.SHA256 == harness.Sum(make([]byte, 2_000_000)), "only the size and hash of big").
		That(big.URL != "" && small.URL == "", "a URL for big alone").
		That(string(small.Base64) == "x", "the content of small")
}

func TestSmallFileIsNotLostToLargeOnes(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	ns.Policy(t, v1alpha1.ToolPolicySpec{Files: &v1alpha1.FileLimits{MaxFileSize: "1Ki"}}) // Storing the large ones would only take time.
	for name, large := range map[string]string{
		"sparse files that take long to hash": "truncate -s 64M a b",
		"files that fill the list":            "for i in $(seq 139); do truncate -s 1M $i; done",
		"a file that fills the output limit":  "head -c 262143 /dev/zero >a",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			execution := ns.Run(t, harness.Shell(large+"; printf ok >result.txt"))
			files := execution.Status.Files
			harness.Expect(t, execution).Completed().That(len(files) > 0 && string(files[len(files)-1].Base64) == "ok", "the content of result.txt")
		})
	}
}
