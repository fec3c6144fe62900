package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

func TestAnUploadIsTakenOnlyAsItWasDeclaredAndSigned(t *testing.T) {
	t.Parallel()
	ns, other := harness.NewNamespace(t), harness.NewNamespace(t)
	agent, content := ns.Agent(t), harness.NoiseBytes(1<<20)
	late := harness.Shell("echo ran").Upload("data", content)
	late.Spec.Call.QueueTimeoutSeconds = new(int32(15))
	lateName := other.Create(t, late)
	lateURL := other.WaitForUploadURL(t, lateName)
	name := ns.Create(t, harness.Shell("sha256sum <data").Upload("data", content))
	url := ns.WaitForUploadURL(t, name)

	agent.Expect(t, http.MethodPut, url, content[1:], http.StatusBadRequest, "bytes")
	agent.Expect(t, http.MethodPut, url, make([]byte, len(content)), http.StatusBadRequest, harness.Sum(content))
	for _, altered := range []string{
		strings.Replace(url, "size=1048576", "size=1048575", 1), strings.Replace(url, "/"+ns.Name+"/", "/"+other.Name+"/", 1), strings.Split(url, "?")[0],
	} {
		agent.Expect(t, http.MethodPut, altered, content, http.StatusForbidden, "signed")
	}
	agent.Expect(t, http.MethodGet, url, nil, http.StatusForbidden, "signed")
	if pods := ns.Kubectl(t, "get", "pods", "--output=name"); pods != "" {
		t.Errorf("while the upload is awaited, there is %s", pods)
	}
	if _, err := ns.TryKubectl(string(content), "--kubeconfig", agent.Kubeconfig, "replace", "--raw", url, "-f", "-"); err != nil {
		t.Fatal(err)
	}
	done := ns.Wait(t, name)
	harness.Expect(t, done).Completed().Stdout(harness.Sum(content)+"  -\n").That(done.Status.Uploads == nil, "no URL to upload to")

	t.Run("one that never comes, although another namespace has had that content", func(t *testing.T) {
		harness.Expect(t, other.Wait(t, lateName)).Failed(v1alpha1.ReasonUploadTimedOut).Condition("Started", "False").MessageHas("0 of its 1 uploads")
		agent.Expect(t, http.MethodPut, lateURL, content, http.StatusForbidden, "expired")
	})
}

func TestAPolicyBoundsLargeFiles(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	ns.Policy(t, v1alpha1.ToolPolicySpec{Files: &v1alpha1.FileLimits{MaxFileSize: "3Mi", NamespaceQuota: "4Mi"}})
	upload := func(size int) *harness.Builder { return harness.Shell("echo ran").Upload("data", make([]byte, size)) }
	ns.Expect(t, upload(3<<20+1)).Failed(v1alpha1.ReasonInvalidInput).MessageHas("spec.files.maxFileSize")

	writer := ns.Run(t, harness.Shell("for f in 2000000 3000000 4000000; do head -c $f /dev/zero >$f; done; truncate -s 1000G sparse; printf ok >small"))
	files := writer.Status.Files
	harness.Expect(t, writer).Completed().Files("2000000", "3000000", "4000000", "small").
		That(files[0].URL != "" && string(files[3].Base64) == "ok", "what fits").
		That(files[1].URL == "" && files[1].NotStored == v1alpha1.NotStoredFull, "a file past the quota").MessageHas("quota").
		That(files[2].URL == "" && files[2].NotStored == v1alpha1.NotStoredTooLarge, "a file past the limit").MessageHas("may have 3Mi").
		That(writer.Status.FilesOmitted == 1, "the sparse file counted").MessageHas(`"sparse" (1073741824000 bytes) is not listed`)

	ns.Expect(t, upload(3<<20)).Failed(v1alpha1.ReasonStoreFull).Condition("Started", "False").MessageHas("quota")
	ns.Expect(t, harness.Shell("echo ran").File("small", "x")).Completed().Stdout("ran\n")
}

// archiveOf is a tar.gz with a harmless file, and then an entry whose content is zeros.
func archiveOf(t *testing.T, last tar.Header) []byte {
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	entries := tar.NewWriter(compressed)
	err := errors.Join(entries.WriteHeader(&tar.Header{Name: "harmless"}), entries.WriteHeader(&last))
	_, writeErr := entries.Write(make([]byte, last.Size))
	if err := errors.Join(err, writeErr, entries.Close(), compressed.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func TestBadArchivesAndChangingFilesLeaveNothingHalfDone(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	s := ns.OpenSession(t, ns.CreateTool(t, harness.DiskTool("20Mi")), v1alpha1.KeepEverything)
	bring := func(header tar.Header) harness.Expectation {
		call := s.Shell("ls in").Base64File("in", base64.StdEncoding.EncodeToString(archiveOf(t, header)))
		call.Spec.Call.Files[0].Archive = v1alpha1.ArchiveTarGzip
		return ns.Expect(t, call)
	}
	for words, header := range map[string]tar.Header{
		"without ..": {Name: "../escaped"},
		"is a link":  {Name: "link", Typeflag: tar.TypeSymlink, Linkname: "/tmp"},
		"room for":   {Name: "bomb", Size: 30 << 20},
	} {
		bring(header).Failed(v1alpha1.ReasonInvalidInput).Condition("Started", "False").MessageHas(words)
	}
	ns.Expect(t, s.Shell("ls -A")).Completed().Stdout("")
	bring(tar.Header{Name: "fine", Size: 1 << 20}).Completed().Stdout("fine\nharmless\n")

	// Each round writes another number, so the file never again has the hash that it had at the call's end.
	changing := ns.Run(t, s.Shell("head -c 8000000 /dev/zero | tee steady >changing; (i=0; while :; do echo $((i += 1)) 1<>changing; done) >/dev/null 2>&1 &"))
	files := changing.Status.Files
	harness.Expect(t, changing).Completed().Files("changing", "steady").MessageHas("while it was collected").
		That(files[0].URL == "" && files[0].NotStored == v1alpha1.NotStoredChanged && files[1].URL != "", "only the steady file stored")
	s.Close(t)
	ns.Expect(t, harness.Shell("echo ran").FilesFrom(changing.Name)).Failed(v1alpha1.ReasonInvalidInput).MessageHas("not stored (Changed)")
}
