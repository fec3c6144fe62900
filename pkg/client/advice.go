package client

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

const (
	adviceForMissingFiles = "return fewer, or an archive"
	adviceForCredential   = "only an administrator can mend this tool's credential, so tell the user; another call or a token of your own will not help"
)

// notStoredAdvice is for the causes that a file's fitting inline has little to do with.
var notStoredAdvice = map[v1alpha1.NotStored]struct{ forUser, forModel string }{
	v1alpha1.NotStoredTooLarge: {
		"return fewer or smaller files, or raise spec.files in a ToolPolicy",
		"the files passed the limit on what a call returns, so write fewer or smaller files",
	},
	v1alpha1.NotStoredFull: {
		"the store had no room, so delete executions whose files are no longer needed, or return less",
		"there was no room to keep every file, so write fewer or smaller files",
	},
	v1alpha1.NotStoredChanged: {
		"it changed while it was collected, so let whatever writes it finish before the call ends",
		"a file changed while it was collected, so let whatever writes it finish before the call ends",
	},
	v1alpha1.NotStoredLost: {
		"its Pod went before it was collected, so make it again",
		"the sandbox went before every file was collected, so make the missing files again",
	},
}

// AdviceForStreams says what to change so that stdout and stderr are not cut.
func (r *Result) AdviceForStreams() string {
	if r.higherLimitHolds(r.streamAndDisplayBytes()) {
		return "raise limits.output, or print less"
	}
	return "print less"
}

// AdviceForFile says what to change so that an output file which is not Available is kept.
func (r *Result) AdviceForFile(file v1alpha1.OutputFile) string {
	if advice, known := notStoredAdvice[file.NotStored]; known {
		return advice.forUser
	}
	if file.NotStored == v1alpha1.NotStoredUnavailable {
		return "check that toolcell-store is installed and runs; without it, " + r.adviceForInlineFile(file)
	}
	return r.adviceForInlineFile(file)
}

func (r *Result) adviceForInlineFile(file v1alpha1.OutputFile) string {
	if file.Size > v1alpha1.MaxOutputBytes {
		return "no result holds more than 1Mi, so make the file smaller"
	}
	needed := r.streamAndDisplayBytes() + file.Size
	for _, other := range r.Status.Files {
		needed += int64(len(other.Base64))
	}
	if r.higherLimitHolds(needed) {
		return "raise limits.output, or return less"
	}
	return "print less, or return fewer or smaller files"
}

// AdviceForDisplays says what to change so that a cell's displays are kept whole.
func (r *Result) AdviceForDisplays() string {
	if r.higherLimitHolds(r.streamAndDisplayBytes()) {
		return "raise limits.output, or show less"
	}
	return "show fewer or smaller values and figures, or print less"
}

// AdviceForState says what a session has lost, and what to do about it. It is empty if nothing was lost.
func (r *Result) AdviceForState() string {
	const ended = "the session has ended, so its variables, files and processes are gone"
	switch s := &r.Status; {
	case s.Receipt != nil && s.Receipt.Keep == v1alpha1.KeepNothing:
		return ""
	case s.SessionEnded && r.SafeToRetry():
		return ended + "; this call did not run"
	case s.SessionEnded && !r.Succeeded():
		return ended + "; this call may have run, in whole or in part"
	case s.SessionEnded:
		return ended
	case s.KernelRestarted:
		return "the kernel was restarted, so its variables and imports are gone and the files stay; define again what you need"
	}
	return ""
}

// adviceForModel never names limits.output, which a model cannot set.
func (r *Result) adviceForModel() string {
	var advice []string
	if r.Status.Reason == v1alpha1.ReasonCredentialUnavailable {
		advice = append(advice, adviceForCredential)
	}
	if lost := r.AdviceForState(); lost != "" {
		advice = append(advice, lost)
	}
	for _, file := range r.Status.Files {
		if forFile := r.adviceForModelsFile(file); !r.keeps(file) && !slices.Contains(advice, forFile) {
			advice = append(advice, forFile)
		}
	}
	if r.lacksDisplays() {
		advice = append(advice, "not every display fitted, so show fewer or smaller values and figures, or print less")
	}
	switch {
	case r.Status.FilesOmitted == 0:
	case r.FilesMissing() > 0 || r.ExpiresAtOnce():
		advice = append(advice, "too many files to list, so write fewer, or one archive")
	default:
		advice = append(advice, "the files that are not listed were kept too")
	}
	return strings.Join(advice, "; ")
}

func (r *Result) adviceForModelsFile(file v1alpha1.OutputFile) string {
	if advice, known := notStoredAdvice[file.NotStored]; known {
		return advice.forModel
	}
	const less = "print less, or write fewer or smaller files"
	if limit := r.outputLimit(); limit != "" {
		return "stdout, stderr and files may total " + string(limit) + "; " + less
	}
	return less
}

// higherLimitHolds says that limits.output was too low for so many bytes, and can be set high enough.
func (r *Result) higherLimitHolds(needed int64) bool {
	limit, _ := r.outputLimit().Bytes() // Without a receipt it is 0, and only the maximum is known.
	return limit < needed && needed <= v1alpha1.MaxOutputBytes
}

func (r *Result) outputLimit() v1alpha1.Size {
	return ptr.Deref(r.Status.Receipt, v1alpha1.Receipt{}).Limits.Output
}

func (r *Result) streamAndDisplayBytes() int64 {
	total := ptr.Deref(r.Status.StdoutBytes, 0) + ptr.Deref(r.Status.StderrBytes, 0)
	for _, d := range r.Status.Displays {
		total += int64(len(d.Text)) + d.Size
	}
	return total
}
