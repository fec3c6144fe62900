package result

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
)

// A tool that meets a guard fails in its own words, which name no guard and no setting. The kernel does not tell the
// runner what it refused, so the manager looks for those words in the output. What it adds is always its own text.

// searchedBytes is how much of the end of a stream is searched.
const searchedBytes = 16 << 10

// The words of libc, Python, Node, Java, Go, curl and busybox for each failure, in lower case.
var (
	failedLookup = []string{
		"failure in name resolution", "name or service not known", "[errno -3] try again", "eai_again", "getaddrinfo enotfound",
		"could not resolve host", "could not resolve proxy", "unable to resolve host", "bad address '", "unknownhostexception",
		"unresolvedaddressexception", ":53: socket:", "temporary failure resolving",
	}
	refusedSocket = []string{
		// Python names the file when it was a file that was refused.
		"[errno 13] permission denied\n", "[errno 13] permission denied>", "[errno 13] permission denied'", "permissionerror(13, 'permission denied')",
		"socket: permission denied", "): permission denied\n", "socketexception: permission denied", "socketexception (13)",
		"bindexception: permission denied", "could not bind on any address", "permission denied (addr=", "listen eacces", "connect eacces", "bind eacces",
	}
	failedConnection = []string{
		"connection refused", "econnrefused", "connect call failed", "no route to host", "ehostunreach", "network is unreachable", "enetunreach",
		"connectexception", "connect etimedout", "connection timed out", "connect timed out", "failed to connect to", "can't connect to remote host",
	}
	otherFamily = []string{"address family not supported", "eafnosupport", "protocol family unavailable", "unsupportedaddresstypeexception"}
	readOnly    = []string{"read-only file system", "erofs:"}
	full        = []string{"no space left on device", "enospc:"}
	noProcess   = []string{
		"can't start new thread", "can't fork", "cannot fork", "fork: retry", "fork: resource temporarily unavailable", "blockingioerror: [errno 11] resource",
		"unable to create native thread", "failed to start thread", "pthread_create", "uv_thread_create", "failed to create new os thread",
		"unable to create thread", "spawn: resource temporarily unavailable", "code: 'eagain'",
	}
	noDescriptor = []string{"too many open files", "emfile:"}
	otherProcess = []string{"failed to set priority", "setpriority: ", "uv_os_setpriority", "prlimit: failed to set"}
	higherLimit  = []string{"cannot modify limit", "error setting limit", "not allowed to raise maximum limit"}
)

const useTheProxy = "the sandbox has no DNS and no direct connections, so make the client use HTTP_PROXY and HTTPS_PROXY " +
	"(in aiohttp, trust_env=True), or give it one of network.tunnels"

// explainGuards adds to the message of a tool that ran the guards that it seems to have met. s must hold the egress tallies.
func explainGuards(s Status, p *plan.Plan, o output) Status {
	stdout, stderr := o.stdout.searchable(), o.stderr.searchable()
	switch s.Reason {
	case v1alpha1.ReasonNonZeroExit, v1alpha1.ReasonKilled, v1alpha1.ReasonTimedOut, v1alpha1.ReasonInvalidOutput:
		stderr += stdout
	case v1alpha1.ReasonCompleted:
		// Its stdout is data, which may be about any error. But a script often catches a failed request, and prints that.
		if p.Function {
			stdout = ""
		}
	default:
		return s
	}
	limits := p.Shape.SpelledLimits()
	explanations := []string{s.Message}
	if network := explainNetwork(s, p, stderr, stdout); network != "" {
		explanations = append(explanations, network)
	}
	for _, guard := range []struct {
		met         bool
		explanation string
	}{
		{mentions(stderr, readOnly), "the image is read-only: write in " + strings.Join(slices.Concat(p.Shape.ScratchPaths, []string{"/work, /tmp (which holds the home) or /dev/shm"}), ", ")},
		{mentions(stderr, full) || o.scratchFull, explainRoom(limits)},
		{mentions(stderr, noProcess), fmt.Sprintf("the sandbox allows %d processes and threads: start fewer, or raise limits.processes", *limits.Processes)},
		{mentions(stderr, noDescriptor), "a process may have 4096 files open: close some"},
		{mentions(stderr, higherLimit), "the limits on open files (4096), processes and core dumps (none) cannot be raised from inside"},
		{mentions(stderr, otherProcess), "a process may change only its own priority and limits: set them before its exec, as nice does"},
	} {
		if guard.met {
			explanations = append(explanations, guard.explanation)
		}
	}
	s.Message = Message(strings.Join(explanations, "; "))
	return s
}

func explainRoom(limits v1alpha1.Limits) string {
	if limits.Disk != "" {
		return fmt.Sprintf("/work holds %s, and /tmp and /dev/shm %s each: write less, or raise limits.disk or limits.scratch", limits.Disk, limits.Scratch)
	}
	return fmt.Sprintf("/work, /tmp and /dev/shm hold %s each: write less, or raise limits.scratch, or give a Tool limits.disk", limits.Scratch)
}

// explainNetwork takes any sign in errors, and in stdout only a failed lookup.
func explainNetwork(s Status, p *plan.Plan, errors, stdout string) string {
	lookup := mentions(errors, failedLookup) || mentions(stdout, failedLookup)
	switch {
	case p.Network == nil:
		if lookup || mentions(errors, refusedSocket) || mentions(errors, failedConnection) {
			return "the sandbox has no network, not even loopback: a server of its own needs sandbox.network: {}, and a host must be in network.allow"
		}
	case lookup && !p.Network.ReachesHosts():
		return "the sandbox's network is loopback alone: a host must be in network.allow"
	case lookup:
		return "the tool went around the proxy: " + useTheProxy
	case mentions(errors, otherFamily):
		return "the sandbox has one IP family: use localhost, and not an address of the other, such as ::"
	case mentions(errors, refusedSocket):
		return "the sandbox has TCP sockets only: no UDP, and no ping"
	case !p.Network.ReachesHosts():
	case mentions(awayFromLoopback(errors), failedConnection):
		return "unless the connection that failed was to loopback, the tool went around the proxy: " + useTheProxy
	case len(s.Egress) == 0 && s.Reason != v1alpha1.ReasonCompleted && (s.Reason == v1alpha1.ReasonTimedOut || isSilent(errors)):
		// Some policy engines drop packets in silence, and some clients fail in silence.
		return "no request reached the proxy, so if the tool made one, it went around the proxy: " + useTheProxy
	}
	return ""
}

// awayFromLoopback leaves out the lines that are about the tool's own servers, or that repeat the proxy's answer.
func awayFromLoopback(text string) string {
	return withoutLines(text, "127.0.0.1", "localhost", "::1", "toolcell:")
}

// isSilent overlooks the warning that Node prints at every start with the sandbox's proxy settings.
func isSilent(errors string) bool {
	return strings.TrimSpace(withoutLines(errors, "[undici-ehpa] warning", "node --trace-warnings")) == ""
}

func withoutLines(text string, mentioning ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool { return mentions(line, mentioning) }), "")
}

func mentions(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// searchable is the end of what is known of the stream, in lower case and in whole lines.
func (s stream) searchable() string {
	known := s.tail
	if len(known) == 0 {
		known = s.head
	}
	return strings.ToLower(string(known[max(len(known)-searchedBytes, 0):])) + "\n"
}
