package client_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/fakesessions"
)

// noise does not compress, and is the same in each run.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

var large = noise(300 << 10)

func largeCall() client.Call {
	return client.Call{Tool: "python", Files: map[string][]byte{"large": large}}
}

// returning is a cluster whose tools return the files that they are given.
func returning(t *testing.T) (*fakesessions.Manager, *client.Client) {
	t.Helper()
	m := &fakesessions.Manager{}
	m.Run = m.ReturnFiles
	return m, clientOf(t, m)
}

// firstRequests has the first n transfers meet a fault, and counts them all.
func firstRequests(m *fakesessions.Manager, n int32, fault http.HandlerFunc) *atomic.Int32 {
	var requests atomic.Int32
	m.Store.Files.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		faulty := requests.Add(1) <= n
		if faulty {
			fault(w, r)
		}
		return faulty
	})
	return &requests
}

const always = 1 << 30

func refusing(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fakeapi.RefuseTransfer(w, code, "the server's own words")
	}
}

func stalling(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func hasFile(t *testing.T, r *client.Result, name string, want []byte) {
	t.Helper()
	if got, err := r.File(name); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s has %d bytes (%v), and not the %d expected", name, len(got), err, len(want))
	}
}

func failsWith(t *testing.T, err error, says string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "signature") {
		t.Errorf("got %v, want %q and no signed URL", err, says)
	}
}

func TestTheLargestFilesAreUploaded(t *testing.T) {
	const room = v1alpha1.MaxCallBytes
	for _, c := range []struct {
		name     string
		call     client.Call
		sizes    []int
		uploaded []string
	}{
		{"all that fits is inline", client.Call{Script: "1234"}, []int{room - 5, 1, 0}, nil},
		{"one byte more moves the largest", client.Call{Script: "12345"}, []int{1, room - 5, 0}, []string{"1"}},
		{"a variable counts with its name", client.Call{Env: map[string]string{"A": "b"}}, []int{room - 2}, []string{"0"}},
		{"several move until the rest fits", client.Call{}, []int{room, 10, room + 1, room - 10, 3 << 20}, []string{"0", "2", "4"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, api := returning(t)
			c.call.Tool, c.call.Files = "python", map[string][]byte{}
			for i, size := range c.sizes {
				c.call.Files[fmt.Sprint(i)] = noise(size)
			}
			result, err := api.Run(t.Context(), c.call)
			must(t, err)
			var uploaded []string
			for _, file := range result.Spec.Call.Files {
				if file.IsUpload() {
					uploaded = append(uploaded, file.Name)
				}
				if file.IsUpload() == (file.Base64 != nil) || file.IsUpload() != (file.SHA256 != "") || file.Executable != nil {
					t.Errorf("%s has a mixed form", file.Name)
				}
				hasFile(t, result, file.Name, c.call.Files[file.Name])
			}
			if !slices.Equal(uploaded, c.uploaded) || len(result.Spec.Call.Files) != len(c.sizes) {
				t.Errorf("uploaded %v of %d, want %v", uploaded, len(result.Spec.Call.Files), c.uploaded)
			}
		})
	}
}

func TestAnUploadIsRepeated(t *testing.T) {
	for name, fault := range map[string]http.HandlerFunc{
		"no endpoints": refusing(http.StatusServiceUnavailable), "no Service": refusing(http.StatusNotFound),
		"a timeout": refusing(http.StatusRequestTimeout), "a stall": stalling,
		"a broken connection":  func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"a page of some proxy": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
	} {
		t.Run(name, func(t *testing.T) {
			m, c := returning(t)
			c.SetStallTimeout(200 * time.Millisecond)
			firstRequests(m, 2, fault)
			var last client.Progress
			started, err := c.Start(client.WithProgress(t.Context(), func(p client.Progress) { last = p }), largeCall())
			must(t, err)
			result, err := c.Get(t.Context(), started.Name)
			must(t, err)
			hasFile(t, result, "large", large)
			if size := int64(len(large)); last != (client.Progress{Upload: true, Done: size, Total: size}) {
				t.Errorf("the progress ended at %+v", last)
			}
		})
	}
}

func TestAnUploadThatFailsForGoodCancelsItsCall(t *testing.T) {
	for code, says := range map[int]string{
		http.StatusForbidden: "the server's own words", http.StatusBadRequest: "changed while it was being sent",
		http.StatusServiceUnavailable: "toolcell-store", http.StatusTemporaryRedirect: "toolcell-store",
	} {
		t.Run(http.StatusText(code), func(t *testing.T) {
			m, c := returning(t)
			requests := firstRequests(m, always, refusing(code))
			if says == "toolcell-store" {
				c.TransferRetryTimeout = time.Nanosecond
			}
			result, err := c.Run(t.Context(), largeCall())
			failsWith(t, err, says)
			if e := m.Executions()[0]; !e.Spec.Cancel || result.Name != e.Name || (says != "toolcell-store" && requests.Load() != 1) {
				t.Errorf("cancel is %t after %d requests", e.Spec.Cancel, requests.Load())
			}
		})
	}
}

func TestAnExecutionThatEndsStopsItsUploads(t *testing.T) {
	for reason, fault := range map[v1alpha1.Reason]http.HandlerFunc{
		v1alpha1.ReasonUploadTimedOut: stalling, v1alpha1.ReasonStoreFull: refusing(http.StatusInsufficientStorage),
	} {
		t.Run(string(reason), func(t *testing.T) {
			m, c := returning(t)
			firstRequests(m, always, func(w http.ResponseWriter, r *http.Request) {
				go m.Finish(m.Executions()[0].Name, fakesessions.Finished(reason, metav1.ConditionFalse))
				fault(w, r)
			})
			result, err := c.Run(t.Context(), largeCall())
			if err != nil || result.Status.Reason != reason || !result.SafeToRetry() {
				t.Errorf("got %v and %v", result.Status, err)
			}
		})
	}
}

func TestAContextThatEndsDuringAnUploadCancelsTheCall(t *testing.T) {
	m, c := returning(t)
	ctx, cancel := context.WithCancel(t.Context())
	firstRequests(m, always, func(w http.ResponseWriter, r *http.Request) { cancel(); stalling(w, r) })
	if _, err := c.Start(ctx, largeCall()); !errors.Is(err, context.Canceled) || !m.Executions()[0].Spec.Cancel {
		t.Errorf("got %v, and cancel is %t", err, m.Executions()[0].Spec.Cancel)
	}
}

func TestALocalFileThatChangesIsNotTakenForTheOld(t *testing.T) {
	for name, replacement := range map[string][]byte{"shorter": large[:100], "as long": make([]byte, len(large))} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "data")
			must(t, os.WriteFile(path, large, 0o600))
			m := &fakesessions.Manager{Intercept: func(x *fakeapi.Exchange) bool {
				if x.Verb == fakeapi.VerbCreate {
					must(t, os.WriteFile(path, replacement, 0o600))
				}
				return false
			}}
			_, err := clientOf(t, m).Run(t.Context(), client.Call{Tool: "python", Paths: map[string]string{"data": path}})
			if failsWith(t, err, "changed while it was being sent"); !m.Executions()[0].Spec.Cancel {
				t.Error("the call is not cancelled")
			}
		})
	}
}

func TestTransfersKeepTheServersPrefixAndCredentials(t *testing.T) {
	m, _ := returning(t)
	behind, err := url.Parse(m.URL)
	must(t, err)
	proxy := http.StripPrefix("/clusters/a", httputil.NewSingleHostReverseProxy(behind))
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isTransfer := strings.Contains(r.URL.Path, "/proxy/")
		if r.Header.Get("Authorization") != "Bearer token" || (isTransfer && (r.ProtoMajor != 1 || r.Header.Get("Accept-Encoding") != "")) {
			t.Errorf("%s came by %s with %v", r.URL.Path, r.Proto, r.Header)
		}
		proxy.ServeHTTP(w, r)
	}))
	front.EnableHTTP2 = true
	front.StartTLS()
	defer front.Close()
	c, err := client.New(&rest.Config{Host: front.URL + "/clusters/a/", BearerToken: "token", TLSClientConfig: rest.TLSClientConfig{Insecure: true}}, "")
	must(t, err)
	result, err := c.Run(t.Context(), largeCall())
	must(t, err)
	hasFile(t, result, "large", large)
}

func TestABatchUploadsForEachCall(t *testing.T) {
	_, c := returning(t)
	results, err := c.RunBatch(t.Context(), []client.Call{largeCall(), largeCall(), largeCall()}, client.BatchOptions{Sessions: 2})
	must(t, err)
	for _, result := range results {
		hasFile(t, result, "large", large)
	}
}

func TestDeleteAfterReadingLeavesStoredOutput(t *testing.T) {
	m, c := returning(t)
	withFile := largeCall()
	withFile.DeleteAfterReading = true
	kept, err := c.Run(t.Context(), withFile)
	must(t, err)
	_, err = c.Run(t.Context(), client.Call{Tool: "python", DeleteAfterReading: true})
	if left := m.Executions(); err != nil || len(left) != 1 || left[0].Name != kept.Name {
		t.Errorf("%d executions are left (%v), want only the one with a stored file", len(left), err)
	}
}
