package release

import (
	"bytes"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const (
	version  = "1.2.3-test"
	chart    = "toolcell-" + version + ".tgz"
	checkout = folder(".")
)

var programs = []string{"manager", "runner", "egress-proxy", "store", "gateway"}

// TestMain moves to the checkout's root, where make and hack/images run.
func TestMain(m *testing.M) {
	if os.Getenv("KUBECONFIG") == "" {
		log.Fatal("KUBECONFIG is not set; run the suite through make")
	}
	if err := os.Chdir("../.."); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// A folder is where commands run.
type folder string

// makeRelease runs a make target for this host's platform, into a new folder.
func makeRelease(t *testing.T, args ...string) folder {
	t.Helper()
	dir := t.TempDir()
	checkout.run(t, "make", append(args, "DIST="+dir, "VERSION="+version,
		"ARCHES="+runtime.GOARCH, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)...)
	return folder(dir)
}

func (f folder) try(program string, args ...string) (stdout, stderr string, err error) {
	var out, diagnostics bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = string(f), &out, &diagnostics
	err = cmd.Run()
	return out.String(), diagnostics.String(), err
}

func (f folder) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	stdout, stderr, err := f.try(program, args...)
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", program, strings.Join(args, " "), err, stdout, stderr)
	}
	return stdout
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(f.path(name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func (f folder) replace(t *testing.T, name, old, with string) {
	t.Helper()
	text := f.read(t, name)
	mustHave(t, name, text, old)
	if err := os.WriteFile(f.path(name), []byte(strings.ReplaceAll(text, old, with)), 0o644); err != nil {
		t.Fatal(err)
	}
}

// load imports an image archive on the node.
func load(t *testing.T, archive string) {
	t.Helper()
	checkout.run(t, "sh", "-c", `bin/cluster exec ctr images import --local - <"$0"`, archive)
}

func mustHave(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%s lacks %q:\n%.2000s", what, part, text)
		}
	}
}
