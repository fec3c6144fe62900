package client

import (
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// View is a result as a model should see it: enough to act on, and nothing of the cluster.
type View struct {
	// Output is stdout. If it was cut, a line in its middle says so.
	Output   string          `json:"output"`
	Reason   v1alpha1.Reason `json:"reason"`
	ExitCode *int32          `json:"exitCode,omitempty"`
	// Message says what to change. It is left out when all went well.
	Message     string   `json:"message,omitempty"`
	DeniedHosts []string `json:"deniedHosts,omitempty"`
	// Files are the names of the output files.
	Files []string `json:"files,omitempty"`
	// Stderr is empty unless WithStderrTail asks for it.
	Stderr string `json:"stderr,omitempty"`
}

// A ViewOption adds to a View.
type ViewOption func(*View, *Result)

// WithStderrTail adds at most the last maxBytes of stderr, so that a model can fix its own traceback. Paths outside
// the working directory, addresses, and Pod and node names are removed. That keeps them from leaking by accident;
// it cannot stop a tool that means to print them.
func WithStderrTail(maxBytes int) ViewOption {
	return func(v *View, r *Result) {
		// Scrubbed before it is cut, so that no half of a path survives.
		text := r.scrub(absolutePath.ReplaceAllStringFunc(r.Status.Stderr, scrubPath))
		v.Stderr = strings.ToValidUTF8(text[len(text)-min(len(text), max(maxBytes, 0)):], "")
	}
}

// View returns the result for a model. It never holds raw stderr.
func (r *Result) View(options ...ViewOption) View {
	s := &r.Status
	v := View{Output: s.Stdout, Reason: s.Reason, ExitCode: s.ExitCode}
	if exact := s.ExactStdout(); s.StdoutTruncated != nil && *s.StdoutTruncated && s.StdoutBytes != nil && len(exact) > 0 {
		// Each character, or byte that is none, of the exact head became one character of the text.
		text, head := []rune(s.Stdout), utf8.RuneCount(exact[:min(max(s.StdoutHeadBytes, 0), int64(len(exact)))])
		head = min(head, len(text))
		v.Output = fmt.Sprintf("%s\n[%d bytes left out]\n%s", string(text[:head]), *s.StdoutBytes-int64(len(exact)), string(text[head:]))
	}
	troubled := !r.Succeeded()
	for _, e := range s.Egress {
		troubled = troubled || e.Decision != v1alpha1.DecisionAllowed
		if e.Decision == v1alpha1.DecisionDenied {
			v.DeniedHosts = append(v.DeniedHosts, net.JoinHostPort(e.Host, strconv.Itoa(int(e.Port))))
		}
	}
	if troubled {
		v.Message = r.scrub(s.Message)
	}
	for _, f := range s.Files {
		v.Files = append(v.Files, f.Name)
	}
	for _, option := range options {
		option(&v, r)
	}
	return v
}

// String is the view as JSON.
func (v View) String() string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // Strings and numbers always encode.
	return strings.TrimSuffix(text.String(), "\n")
}

const endsPath = "\\s\"'`:,;()<>\\[\\]"

var (
	// The first group keeps a division, a relative path and a closing tag from passing for a path, and the
	// start of the second the operators // and /=.
	absolutePath = regexp.MustCompile("(^|[^\\w./~)\\]<])(/+[^/=" + endsPath + "][^" + endsPath + "]*)")
	ipv4         = regexp.MustCompile(`\b\d{1,3}(\.\d{1,3}){3}\b`)
	maybeIPv6    = regexp.MustCompile(`[\w:]*:[\w:]*:[\w:]*`)
	otherAddress = regexp.MustCompile(`\b0x[0-9a-fA-F]{8,16}\b|\b[\w.-]+\.svc(\.cluster\.local)?\b`)
	podName      = regexp.MustCompile(`\btoolcell-[a-z0-9-]+-[0-9a-f]{12}\b`)
)

func scrubPath(match string) string {
	before, name, _ := strings.Cut(match, "/")
	if strings.HasPrefix(path.Clean("/"+name)+"/", "/work/") {
		return match
	}
	return before + "<path>"
}

func (r *Result) scrub(text string) string {
	text = podName.ReplaceAllString(text, "<pod>")
	if receipt := r.Status.Receipt; receipt != nil {
		for _, name := range [][2]string{{receipt.PodName, "<pod>"}, {receipt.NodeName, "<node>"}} {
			if name[0] != "" {
				text = regexp.MustCompile(`\b`+regexp.QuoteMeta(name[0])+`\b`).ReplaceAllString(text, name[1])
			}
		}
	}
	text = otherAddress.ReplaceAllString(ipv4.ReplaceAllString(text, "<address>"), "<address>")
	return maybeIPv6.ReplaceAllStringFunc(text, func(match string) string {
		// A short one, such as ::1 or a::2, is more likely a slice than an address.
		trimmed := strings.TrimRight(match, ":")
		if _, err := netip.ParseAddr(trimmed); err == nil && len(trimmed) > 5 {
			return "<address>" + match[len(trimmed):]
		}
		return match
	})
}
