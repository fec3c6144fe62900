package client

import (
	"encoding/json"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// View is a result as a model should see it: enough to act on, and nothing of the cluster.
type View struct {
	// Output is stdout. If it was cut, a line in its middle says so.
	Output string `json:"output"`
	// Displays are what a kernel's cell showed, and DisplaysOmitted counts those that are not listed.
	Displays        []DisplayView `json:"displays,omitempty"`
	DisplaysOmitted int64         `json:"displaysOmitted,omitempty"`
	// Error is the exception that ended a kernel's cell, scrubbed as stderr is.
	Error    *v1alpha1.CellError `json:"error,omitempty"`
	Reason   v1alpha1.Reason     `json:"reason"`
	ExitCode *int32              `json:"exitCode,omitempty"`
	// Message says what to change. It is left out when all went well.
	Message string `json:"message,omitempty"`
	// DeniedHosts are closed to the tool. DeniedRequests went to a host that has a route, with a path or a method that none
	// opens, and read as "DELETE api.example.com:443 (route tickets)".
	DeniedHosts    []string `json:"deniedHosts,omitempty"`
	DeniedRequests []string `json:"deniedRequests,omitempty"`
	// RequestsCut counts those that the proxy allowed and ended later, so what they brought may be incomplete.
	RequestsCut int64 `json:"requestsCut,omitempty"`
	// KernelRestarted says that a session's variables are gone, and SessionEnded that all of its state is.
	KernelRestarted bool `json:"kernelRestarted,omitempty"`
	SessionEnded    bool `json:"sessionEnded,omitempty"`
	// Files are the names of the output files whose content was kept, inline or in the store.
	Files []string `json:"files,omitempty"`
	// FilesNotKept are the output files whose content is in neither.
	FilesNotKept []FileNotKept `json:"filesNotKept,omitempty"`
	// FilesOmitted counts the output files that are in neither list.
	FilesOmitted int64 `json:"filesOmitted,omitempty"`
	// Advice says what a model can do about a missing credential, about state that was lost, and about files and displays that were not kept or not listed.
	Advice string `json:"advice,omitempty"`
	// Stderr is empty unless WithStderrOf or WithStderrTail asks for it, and always if the run had a Secret.
	Stderr string `json:"stderr,omitempty"`
}

// FileNotKept is an output file of which a result has no content.
type FileNotKept struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// A ViewOption adjusts a View.
type ViewOption func(*View, *Result)

// WithStderrTail adds at most the last maxBytes of stderr, so that a model can fix its own traceback. Paths outside
// the sandbox's own folders, addresses, and Pod and node names are removed, unless the call itself holds them. That
// keeps them from leaking by accident; it cannot stop a tool that means to print them.
//
// It adds nothing if the receipt says that the run had a Secret. An older manager's receipt does not say, so prefer
// WithStderrOf where the Tool is at hand.
func WithStderrTail(maxBytes int) ViewOption { return WithStderrOf(nil, maxBytes) }

// WithStderrOf is WithStderrTail for a call of the given Tool. It also shows paths in the Tool's scratchPaths, and
// leaves out the stderr of a Function that succeeded.
//
// If the receipt does not say whether the run had a Secret, it shows stderr only if this Tool has none
// and is of the generation that ran. With a nil Tool it is WithStderrTail.
func WithStderrOf(tool *v1alpha1.Tool, maxBytes int) ViewOption {
	return func(v *View, r *Result) {
		scrub := newScrubber(r)
		if tool != nil {
			scrub.scratchPaths = tool.Spec.Sandbox.ScratchPaths
			v.Error = r.viewError(scrub)
		}
		if maxBytes <= 0 || r.Status.Stderr == "" || r.hidesStderr(tool) {
			v.Stderr = ""
			return
		}
		stderr := r.Status.Stderr
		if e := r.Status.Error; e != nil {
			stderr = strings.Replace(stderr, e.Traceback, "", 1) // The view has that already.
		}
		v.Stderr = scrub.tail(stderr, maxBytes)
	}
}

// hidesStderr is the one place that decides whether a model may see stderr.
func (r *Result) hidesStderr(tool *v1alpha1.Tool) bool {
	// An Interpreter's stderr comes from the model's own code. A Function's is its author's log, and is shown only to
	// explain a failure.
	if tool != nil && tool.Spec.Type != v1alpha1.ToolTypeInterpreter && r.Succeeded() {
		return true
	}
	receipt := r.Status.Receipt
	if receipt != nil && receipt.HadSecret != nil {
		return *receipt.HadSecret
	}
	// Another generation of the Tool may have had a Secret that this one lacks.
	return tool != nil && (tool.Spec.HasSecrets() || (receipt != nil && receipt.ToolGeneration != tool.Generation))
}

// WithOutputLimit shows at most maxBytes of stdout, and of the text of each display: the beginning and the end, around a
// line that counts the rest.
func WithOutputLimit(maxBytes int) ViewOption {
	return func(v *View, r *Result) {
		v.Output, v.Displays = output(&r.Status, max(maxBytes, 0)), viewDisplays(r.Status.Displays, max(maxBytes, 0))
	}
}

const (
	// explainedSuccess begins the message of a call that succeeded and has something to explain.
	explainedSuccess = "the tool exited with code 0; "
	// seeStderr is in the messages of executions that version 0.1 finished.
	seeStderr = "; see stderr"
)

// View returns the result for a model. It never holds raw stderr.
func (r *Result) View(options ...ViewOption) View {
	s := &r.Status
	v := View{Output: output(s, math.MaxInt), Reason: s.Reason, ExitCode: s.ExitCode, FilesOmitted: s.FilesOmitted}
	v.KernelRestarted, v.SessionEnded = s.KernelRestarted, s.SessionEnded
	troubled := !r.Succeeded() || s.KernelRestarted || s.SessionEnded || strings.HasPrefix(s.Message, explainedSuccess)
	for _, e := range s.Egress {
		troubled = troubled || e.Decision != v1alpha1.DecisionAllowed || e.Cut > 0
		v.addEgress(e)
	}
	scrub := newScrubber(r)
	if troubled && s.Message != "" {
		v.Message = scrub.message(s.Message)
	}
	for _, f := range s.Files {
		if r.keeps(f) {
			v.Files = append(v.Files, f.Name)
		} else {
			v.FilesNotKept = append(v.FilesNotKept, FileNotKept{Name: f.Name, Size: f.Size})
		}
	}
	v.Displays, v.DisplaysOmitted, v.Error = viewDisplays(s.Displays, math.MaxInt), s.DisplaysOmitted, r.viewError(scrub)
	v.Advice = r.adviceForModel()
	for _, option := range options {
		option(&v, r)
	}
	if v.Stderr == "" {
		v.Message = strings.Replace(v.Message, seeStderr, "", 1)
	}
	return v
}

func (v *View) addEgress(e v1alpha1.Egress) {
	v.RequestsCut += e.Cut
	denied := &v.DeniedHosts
	if e.Method != "" || e.Route != "" {
		denied = &v.DeniedRequests
	}
	if destination := EgressTarget(e); e.Decision == v1alpha1.DecisionDenied && !slices.Contains(*denied, destination) {
		*denied = append(*denied, destination)
	}
}

// EgressTarget spells what an entry of status.egress is about: a host and port, with the method and the route if it has them.
func EgressTarget(e v1alpha1.Egress) string {
	text := net.JoinHostPort(e.Host, strconv.Itoa(int(e.Port)))
	if e.Method != "" {
		text = e.Method + " " + text
	}
	if e.Route != "" {
		text += " (route " + e.Route + ")"
	}
	return text
}

// keeps says that a file can still be had by the time that a model asks for it.
func (r *Result) keeps(f v1alpha1.OutputFile) bool {
	return f.Kept() || (f.Available() && !r.ExpiresAtOnce())
}

// output is stdout as text, with one line in place of all that the manager or maxBytes left out.
func output(s *v1alpha1.ToolExecutionStatus, maxBytes int) string {
	exact := s.ExactStdout()
	head, tail, total := exact, exact, int64(len(exact))
	if s.StdoutTruncated != nil && *s.StdoutTruncated && s.StdoutBytes != nil && len(exact) > 0 {
		cut := min(max(s.StdoutHeadBytes, 0), total)
		head, tail, total = exact[:cut], exact[cut:], *s.StdoutBytes
	} else if len(exact) <= maxBytes {
		return s.Stdout
	}
	if len(exact) > maxBytes {
		end, start := min(len(head), maxBytes/2), max(len(tail)-maxBytes/2, 0)
		for range utf8.UTFMax - 1 {
			if end > 0 && end < len(head) && !utf8.RuneStart(head[end]) {
				end--
			}
			if start < len(tail) && !utf8.RuneStart(tail[start]) {
				start++
			}
		}
		head, tail = head[:end], tail[start:]
	}
	// Each character, or byte that is none, of the exact bytes became one character of the text.
	text := []rune(s.Stdout)
	before := min(utf8.RuneCount(head), len(text))
	after := max(len(text)-utf8.RuneCount(tail), before)
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", string(text[:before]), total-int64(len(head)+len(tail)), string(text[after:]))
}

// String is the view as JSON.
func (v View) String() string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // Strings and numbers always encode.
	return strings.TrimSuffix(text.String(), "\n")
}
