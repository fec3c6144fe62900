package client

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

const endsPath = "\\s\"'`:,;()<>\\[\\]"

var (
	// The first group keeps a division, a relative path and a closing tag from passing for a path, and the
	// start of the second the operators // and /=.
	absolutePath = regexp.MustCompile("(^|[^\\w./~)\\]<])(/+[^/=" + endsPath + "][^" + endsPath + "]*)")
	// The groups are a URL's host and what follows it. A file URL has no host, and counts as a path.
	urlAfterScheme = regexp.MustCompile("\\b://([\\w\\[][^\\s\"'`<>/?#,;()]*)([^\\s\"'`<>]*)")
	sandboxFolder  = regexp.MustCompile(`^/(work|tmp|dev/shm)(/|$)`)

	ipv4        = regexp.MustCompile(`\b\d{1,3}(\.\d{1,3}){3}\b`)
	localIPv4   = regexp.MustCompile(`^(127\.|0\.0\.0\.0$)`)
	privateIPv4 = regexp.MustCompile(`^(10|172\.(1[6-9]|2\d|3[01])|192\.168|169\.254|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.`)
	maybeIPv6   = regexp.MustCompile(`[\w:]*:[\w:]*:[\w:]*`)
	pointer     = regexp.MustCompile(`\b0x[0-9a-fA-F]{8,16}\b`)
	serviceName = regexp.MustCompile(`\b[\w.-]+\.svc(\.cluster\.local)?\b`)
	podName     = regexp.MustCompile(`\btoolcell-[a-z0-9-]+-[0-9a-f]{12}\b`)
)

// scrubber removes the cluster's details from text, and leaves what the call itself holds.
type scrubber struct {
	call *callText
	// names are the Pod and the node of the receipt.
	names []maskedName
	// scratchPaths are the sandbox's own folders beyond the usual ones.
	scratchPaths []string
}

type maskedName struct {
	pattern *regexp.Regexp
	mask    string
}

func newScrubber(r *Result) scrubber {
	s := scrubber{call: newCallText(&r.Spec)}
	if receipt := r.Status.Receipt; receipt != nil {
		for _, name := range [][2]string{{receipt.PodName, "<pod>"}, {receipt.NodeName, "<node>"}} {
			if name[0] != "" {
				s.names = append(s.names, maskedName{regexp.MustCompile(`\b` + regexp.QuoteMeta(name[0]) + `\b`), name[1]})
			}
		}
	}
	return s
}

// message leaves paths alone, since the manager names only those of the sandbox.
func (s scrubber) message(text string) string { return s.aroundURLs(text, s.addresses) }

func (s scrubber) stderr(text string) string {
	return s.aroundURLs(text, func(part string) string {
		return s.addresses(absolutePath.ReplaceAllStringFunc(part, s.path))
	})
}

// tail is the last maxBytes of scrubbed stderr. It is cut afterwards, so that no half of a path survives.
func (s scrubber) tail(stderr string, maxBytes int) string {
	text := s.stderr(stderr)
	return strings.ToValidUTF8(text[len(text)-min(len(text), maxBytes):], "")
}

// aroundURLs applies scrub to the text between URLs. A URL keeps its form, and loses only the cluster's names.
func (s scrubber) aroundURLs(text string, scrub func(string) string) string {
	var scrubbed strings.Builder
	done := 0
	for _, at := range urlAfterScheme.FindAllStringSubmatchIndex(text, -1) {
		host, rest := text[at[2]:at[3]], text[at[4]:at[5]]
		// After the host, four numbers are more often a version than an address, and hex digits a hash.
		rest = s.mask(s.clusterNames(rest), ipv4, "<address>", privateIPv4.MatchString)
		scrubbed.WriteString(scrub(text[done:at[0]]) + "://" + s.addresses(host) + rest)
		done = at[1]
	}
	return scrubbed.String() + scrub(text[done:])
}

func (s scrubber) path(match string) string {
	before, name, _ := strings.Cut(match, "/")
	cleaned := cleanPath(name)
	if s.inOwnFolder(cleaned) || s.call.hasPath(cleaned) {
		return match
	}
	if before == ":" && strings.HasPrefix(name, "//") {
		return "://<path>"
	}
	return before + "<path>"
}

func (s scrubber) inOwnFolder(name string) bool {
	return sandboxFolder.MatchString(name) || slices.ContainsFunc(s.scratchPaths, func(folder string) bool { return strings.HasPrefix(name+"/", folder+"/") })
}

func (s scrubber) addresses(text string) string {
	text = s.mask(s.clusterNames(text), ipv4, "<address>", func(match string) bool { return !localIPv4.MatchString(match) })
	return s.mask(text, pointer, "<address>", always)
}

func (s scrubber) clusterNames(text string) string {
	text = s.mask(text, podName, "<pod>", always)
	for _, name := range s.names {
		text = s.mask(text, name.pattern, name.mask, always)
	}
	return s.mask(s.mask(text, serviceName, "<address>", always), maybeIPv6, "<address>", isIPv6)
}

// mask replaces the matches that are details of the cluster and are not in the call. Colons after one stay.
func (s scrubber) mask(text string, pattern *regexp.Regexp, mask string, isDetail func(string) bool) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		found := strings.TrimRight(match, ":")
		if !isDetail(found) || s.call.hasMatch(pattern, found) {
			return match
		}
		return mask + match[len(found):]
	})
}

func always(string) bool { return true }

// isIPv6 takes a short one, such as ::1 or a::2, for a slice rather than an address.
func isIPv6(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil && len(text) > 5
}
