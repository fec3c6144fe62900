package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

func TestOutputIsExact(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	execution := ns.Run(t, harness.Shell("printf x; printf y >&2"))
	s := execution.Status
	harness.Expect(t, execution).Completed().Stdout("x").Stderr("y").
		That(ptr.Deref(s.StdoutBytes, 0) == 1 && ptr.Deref(s.StderrBytes, 0) == 1, "one byte counted on each stream").
		That(!ptr.Deref(s.StdoutTruncated, true) && s.StdoutBase64 == nil, "stdoutTruncated: false, and no stdoutBase64")
}

func TestBinaryOutputCanBeShownAsYAML(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	name := ns.Run(t, harness.Shell(`printf '\177\377\000'`)).Name
	var shown v1alpha1.ToolExecution
	if err := yaml.Unmarshal([]byte(ns.Kubectl(t, "get", "tex", name, "-o", "yaml")), &shown); err != nil {
		t.Fatal(err)
	}
	harness.Expect(t, &shown).Completed().Stdout("\ufffd\ufffd\ufffd").
		That(string(shown.Status.StdoutBase64) == "\x7f\xff\x00", "the exact bytes in stdoutBase64, got %q", shown.Status.StdoutBase64)
}

func TestFloodKeepsHeadTailAndCount(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	for _, c := range []struct {
		name, flood string
		filler      string
		count       int64
		limit       v1alpha1.Size
	}{
		{"50 MB", "for _ in range(50): out.write(b'x' * 1_000_000)", "x", 50_000_000, "256Ki"},
		{"1 MiB of NULs, which JSON expands, at the largest limit", "out.write(bytes(1 << 20))", "\x00", 1 << 20, "1Mi"},
		{"300,000 one-byte writes", "for _ in range(300_000): os.write(1, b'x')", "x", 300_000, "256Ki"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			script := fmt.Sprintf("import os\nos.write(1, b'HEAD')\nwith open(1, 'wb', closefd=False) as out:\n  %s\n"+
				"os.write(1, b'TAIL')\nos.write(2, b'done')", c.flood)
			execution := ns.Run(t, harness.Python(script).Limits(v1alpha1.Limits{Output: c.limit}).Timeout(100))
			s := execution.Status
			limit, err := c.limit.Bytes()
			if err != nil {
				t.Fatal(err)
			}
			kept := s.ExactStdout()
			harness.Expect(t, execution).Completed().Stderr("done").
				That(ptr.Deref(s.StdoutBytes, 0) == c.count+8, "%d bytes counted", c.count+8).
				That(ptr.Deref(s.StdoutTruncated, false), "stdoutTruncated").
				That(int64(len(kept)) > limit/8 && int64(len(kept)) <= limit, "a good part of %s kept, got %d bytes", c.limit, len(kept)).
				That(bytes.Equal(kept, []byte("HEAD"+strings.Repeat(c.filler, len(kept)-8)+"TAIL")), "the head and the tail")
		})
	}
}
