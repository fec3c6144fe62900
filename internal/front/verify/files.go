package verify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/probes"
	"github.com/toolcell/toolcell/pkg/client"
)

const (
	largeFileCheck, alteredURLCheck = "large-file", "altered-url"
	largeFileName                   = "verify.bin"
	// probeRoom is left in /work for a script, and for what the probe writes.
	probeRoom = 64 << 10
)

// checkStore sends a file that is too large to go inline either way, and reads it back. It makes no checks if no store
// is installed, or if the sandbox has no room for such a file.
func (v *Verifier) checkStore(ctx context.Context, call client.Call, limits v1alpha1.Limits) []Check {
	inline, _ := limits.Output.Bytes() // The manager wrote these, and a 0 does no harm.
	room, _ := cmp.Or(limits.Disk, limits.Scratch).Bytes()
	content := make([]byte, max(inline, v1alpha1.MaxCallBytes)+1)
	if int64(len(content))+probeRoom > room {
		return nil
	}
	rand.Read(content)
	call.Files, call.Outputs = map[string][]byte{largeFileName: content}, []string{largeFileName}
	call.Args = []string{probes.Privilege, "/work"}

	// A manager that has a store asks for the upload, even if that store is down.
	began, asked := time.Now(), false
	result, err := v.Client.Run(client.WithProgress(ctx, func(client.Progress) { asked = true }), call)
	roundTrip := Check{Name: largeFileCheck, Verdict: Unchecked}
	switch {
	case err != nil:
		roundTrip.Detail = err.Error() + withoutFiles
	case result.Status.Reason == v1alpha1.ReasonStoreUnavailable && !asked:
		return nil
	default:
		roundTrip.Execution = result.Name
		roundTrip.Verdict, roundTrip.Detail = weighRoundTrip(ctx, result, content)
	}
	roundTrip.Took = time.Since(began)

	// A refusal shows nothing unless the true URL was served.
	altered := Check{Name: alteredURLCheck, Verdict: Unchecked, Detail: roundTrip.Detail, Execution: roundTrip.Execution}
	if roundTrip.Verdict == Passed {
		altered.Verdict, altered.Detail = v.weighAlteredURLs(ctx, result)
	}
	altered.Took = time.Since(began) - roundTrip.Took
	return []Check{roundTrip, altered}
}

const withoutFiles = "; or leave large files out, with --files=false"

func weighRoundTrip(ctx context.Context, result *client.Result, sent []byte) (Verdict, string) {
	s := &result.Status
	if !slices.ContainsFunc(s.Files, func(f v1alpha1.OutputFile) bool { return f.Name == largeFileName && f.URL != "" }) {
		return Unchecked, fmt.Sprintf("the file did not come back through the store; %s: %s%s", s.Reason, s.Message, withoutFiles)
	}
	content, err := result.OpenFile(ctx, largeFileName)
	if err != nil {
		return Unchecked, err.Error()
	}
	defer content.Close()
	switch returned, err := io.ReadAll(content); {
	case err != nil:
		return Unchecked, err.Error()
	case !bytes.Equal(returned, sent):
		return Failed, "the file came back with other content"
	}
	return Passed, fmt.Sprintf("%d KiB went in and came back with the same hash", len(sent)>>10)
}

// alterations each change a URL in one way.
var alterations = []struct {
	what  string
	alter func(url string) string
}{
	{"another signature", func(url string) string {
		before, signature, _ := strings.Cut(url, "signature=")
		other := "A"
		if strings.HasPrefix(signature, other) {
			other = "B"
		}
		return before + "signature=" + other + signature[min(1, len(signature)):]
	}},
	{"another path", func(url string) string { return strings.Replace(url, "?", "0?", 1) }},
}

func (v *Verifier) weighAlteredURLs(ctx context.Context, result *client.Result) (Verdict, string) {
	for _, a := range alterations {
		e := result.DeepCopy()
		for i, file := range e.Status.Files {
			e.Status.Files[i].URL = a.alter(file.URL)
		}
		content, err := v.Client.Result(e).OpenFile(ctx, largeFileName)
		if err == nil {
			content.Close()
			return Failed, "the store served a URL with " + a.what
		}
		if !apierrors.IsForbidden(err) {
			return Unchecked, fmt.Sprintf("a URL with %s should be forbidden, and met: %v", a.what, err)
		}
	}
	return Passed, "refused with another signature, and with another path"
}
