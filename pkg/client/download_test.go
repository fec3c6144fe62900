package client_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/fakeapi/fakesessions"
)

func resultWith(c *client.Client, status v1alpha1.ToolExecutionStatus) *client.Result {
	status.Phase = v1alpha1.PhaseSucceeded
	return c.Result(&v1alpha1.ToolExecution{Status: status})
}

func withLargeFile(t *testing.T) (*fakesessions.Manager, *client.Client, *client.Result) {
	m, c := returning(t)
	return m, c, resultWith(c, v1alpha1.ToolExecutionStatus{Files: []v1alpha1.OutputFile{m.Store.Files.Output("large", large)}})
}

// folderHolds compares all the files below a folder, so it also finds one that was left half written.
func folderHolds(t *testing.T, folder string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = os.ReadFile(filepath.Join(folder, name))
			got[name] = string(content)
		}
		return err
	}))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%.2000s", diff)
	}
}

func TestADownloadResumesForAsLongAsItGetsOn(t *testing.T) {
	for name, end := range map[string]http.HandlerFunc{
		"a break": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "a stall": stalling,
		"an early end": func(http.ResponseWriter, *http.Request) {},
	} {
		t.Run(name, func(t *testing.T) {
			m, c, result := withLargeFile(t)
			c.SetStallTimeout(200 * time.Millisecond)
			firstRequests(m, always, func(w http.ResponseWriter, r *http.Request) {
				offset := 0
				if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &offset); err == nil {
					w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", offset, len(large)-1, len(large)))
					w.WriteHeader(http.StatusPartialContent)
				}
				_, _ = w.Write(large[offset:min(offset+120_000, len(large))])
				w.(http.Flusher).Flush()
				end(w, r)
			})
			hasFile(t, result, "large", large)
		})
	}
}

func TestABadDownloadLeavesTheOldFile(t *testing.T) {
	serving := func(content []byte) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }
	}
	for says, fault := range map[string]http.HandlerFunc{
		"SHA-256": serving(make([]byte, len(large))), "bytes that the execution states": serving(append(bytes.Clone(large), 0)),
		"does not have the": serving([]byte("short")), "did not resume": serving(large[:100_000]),
		"only as long as its execution": refusing(http.StatusGone), "own words": refusing(http.StatusForbidden),
	} {
		t.Run(says, func(t *testing.T) {
			m, _, result := withLargeFile(t)
			firstRequests(m, always, fault)
			folder := t.TempDir()
			must(t, os.WriteFile(filepath.Join(folder, "large"), []byte("old"), 0o600))
			failsWith(t, result.SaveFile(t.Context(), "large", filepath.Join(folder, "large")), says)
			folderHolds(t, folder, map[string]string{"large": "old"})
		})
	}
}

func TestAStoreThatIsDownIsNotWaitedForWithEachFile(t *testing.T) {
	m, c := returning(t)
	var status v1alpha1.ToolExecutionStatus
	for i := range 100 {
		status.Files = append(status.Files, m.Store.Files.Output(fmt.Sprint(i), []byte("x")))
	}
	c.RetryTimeout = 0
	requests := firstRequests(m, always, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	saved, err := resultWith(c, status).SaveFiles(t.Context(), t.TempDir())
	if failsWith(t, err, `"99" is not saved`); len(saved) > 0 || !errors.Is(err, client.ErrStoreUnreachable) || requests.Load() > 10 {
		t.Errorf("saved %v in %d requests", saved, requests.Load())
	}
}

func TestAFileThatExpiredAtOnceSaysSo(t *testing.T) {
	m, _, result := withLargeFile(t)
	firstRequests(m, always, refusing(http.StatusGone))
	result.Spec.TTLSecondsAfterFinished = new(int32(0))
	_, err := result.File("large")
	if failsWith(t, err, "give it a TTL"); !errors.Is(err, client.ErrFileGone) {
		t.Errorf("%v is not ErrFileGone", err)
	}
}

func TestOnlyTheAPIServerIsAsked(t *testing.T) {
	m, _, result := withLargeFile(t)
	requests := firstRequests(m, 0, nil)
	path := result.Status.Files[0].URL
	for _, url := range []string{m.URL + path, strings.TrimPrefix(m.URL, "http:") + path, path[1:]} {
		result.Status.Files[0].URL = url
		_, err := result.File("large")
		failsWith(t, err, "not a path on the API server")
	}
	if requests.Load() > 0 {
		t.Error("a request was sent")
	}
}

func TestAResultWithoutAClientSaysHowToGetOne(t *testing.T) {
	_, c, result := withLargeFile(t)
	built := &client.Result{ToolExecution: result.ToolExecution}
	_, err := built.File("large")
	failsWith(t, err, "Client.Result")
	hasFile(t, c.Result(&built.ToolExecution), "large", large)
}

func TestEveryKindOfFileIsOpenedAndSaved(t *testing.T) {
	m, c := returning(t)
	program := m.Store.Files.Output("bin/program", large)
	program.Executable = new(true)
	want := map[string]string{"a/unlisted": "first", "b": "second", "empty": ""}
	result := resultWith(c, v1alpha1.ToolExecutionStatus{
		Files:        []v1alpha1.OutputFile{program, {Name: "inline", Size: 4, Base64: []byte("text")}},
		FilesOmitted: 3, UnlistedFiles: m.Store.Files.Unlisted(want),
	})
	want["bin/program"], want["inline"] = string(large), "text"
	for name, content := range want {
		hasFile(t, result, name, []byte(content))
		for _, offset := range []int{len(content) / 2, len(content)} {
			rest, err := result.OpenFileAt(t.Context(), name, int64(offset))
			must(t, err)
			if got, err := io.ReadAll(rest); errors.Join(err, rest.Close()) != nil || string(got) != content[offset:] {
				t.Errorf("%s from %d has %d bytes: %v", name, offset, len(got), err)
			}
		}
		_, err := result.OpenFileAt(t.Context(), name, int64(len(content)+1))
		failsWith(t, err, "offset")
	}
	_, err := result.File("absent")
	failsWith(t, err, `has no file "absent"`)

	var last client.Progress
	folder := filepath.Join(t.TempDir(), "new")
	saved, err := result.SaveFiles(client.WithProgress(t.Context(), func(p client.Progress) { last = p }), folder)
	must(t, err)
	folderHolds(t, folder, want)
	info, err := os.Stat(filepath.Join(folder, "bin", "program"))
	must(t, err)
	if total := program.Size + result.Status.UnlistedFiles.Size; len(saved) != 5 || info.Mode()&0o100 == 0 || last != (client.Progress{Done: total, Total: total}) {
		t.Errorf("saved %v, a program of mode %v, and ended at %+v", saved, info.Mode(), last)
	}

	result.Status.FilesOmitted += 2
	_, err = result.SaveFiles(t.Context(), folder)
	failsWith(t, err, "2 more files are not in the result")

	result.Status.UnlistedFiles.SHA256 = program.SHA256
	_, err = result.File("a/unlisted")
	failsWith(t, err, "SHA-256")
	folder = t.TempDir()
	_, err = result.SaveFiles(t.Context(), folder)
	failsWith(t, err, "the 3 files that are not listed are not saved")
	folderHolds(t, folder, map[string]string{"bin/program": string(large), "inline": "text"})
}

func TestDecodeReadsTheWholeStdout(t *testing.T) {
	m, c := returning(t)
	want := strings.Repeat("x", 1<<20)
	stdout, _ := json.Marshal(want)
	result := resultWith(c, v1alpha1.ToolExecutionStatus{
		Stdout: `"xx"`, StdoutTruncated: new(true), StdoutBytes: new(int64(len(stdout))), StdoutURL: m.Store.Files.Add(stdout),
	})
	var got string
	if err := result.Decode(&got); err != nil || got != want {
		t.Errorf("decoded %d bytes: %v", len(got), err)
	}
	*result.Status.StdoutBytes++
	failsWith(t, result.Decode(&got), "bytes that the execution states")
}
