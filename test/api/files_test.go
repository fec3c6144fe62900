package api

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

var someSum = "sha256: " + strings.Repeat("a", 64)

func withFile(fields string) string { return withCall("files: [{name: a, " + fields + "}]") }

func withUploads(count int) string {
	files := make([]string, count)
	for i := range files {
		files[i] = fmt.Sprintf("{name: %s%d, size: 1073741824, %s}", strings.Repeat("folder/", 30), i, someSum)
	}
	return withCall("files: [" + strings.Join(files, ", ") + "]")
}

func TestAnInvalidUploadIsRefused(t *testing.T) {
	for _, c := range []struct{ name, spec, says string }{
		{"a size without a hash", withFile("size: 1"), "needs both size and sha256"},
		{"a hash without a size", withFile(someSum), "needs both size and sha256"},
		{"a hash beside text", withFile("text: x, " + someSum), "needs both size and sha256"},
		{"an upload with content", withFile("base64: YQ==, size: 1, " + someSum), "exactly one of"},
		{"a negative size", withFile("size: -1, " + someSum), "greater than or equal to 0"},
		{"a size that could overflow a sum", withFile("size: 9000000000000000000, " + someSum), "less than or equal to"},
		{"a hash in upper case", withFile("size: 1, sha256: " + strings.Repeat("A", 64)), "should match"},
		{"a zip archive", withFile("archive: zip, size: 1, " + someSum), "Unsupported value"},
		{"an archive for the working directory itself", withCall("files: [{name: ., archive: tar, size: 1, " + someSum + "}]"), "relative path"},
		{"one upload too many", withUploads(v1alpha1.MaxFiles + 1), "at most 1000"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := tryCreate(t, c.spec)
			wantRefusal(t, err, "spec.call.files", c.says)
		})
	}
}

// A change of spec runs the rules that compare the whole call, whose cost grows with its files.
func TestAValidUploadIsAcceptedAndCanBeCancelled(t *testing.T) {
	for name, spec := range map[string]string{
		"an empty upload":                 withFile("size: 0, executable: false, " + someSum),
		"an archive to upload":            withFile("archive: tar.gz, size: 1, " + someSum),
		"an archive in the call":          withFile("archive: tar, base64: YQ=="),
		"the most uploads, of long names": withUploads(v1alpha1.MaxFiles),
	} {
		t.Run(name, func(t *testing.T) { checkMutableFieldsCanChange(t, createExecution(t, spec)) })
	}
}
