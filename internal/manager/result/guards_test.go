package result_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

func TestTheMessageExplainsOnlyAGuardThatWasMet(t *testing.T) {
	loopback, proxied := &plan.Network{}, &plan.Network{Hosts: []string{"a.test"}}
	const lookup = "socket.gaierror: [Errno -3] Temporary failure in name resolution"
	for name, c := range map[string]struct {
		network        *plan.Network
		code           int32
		stdout, stderr string
		want           string
	}{
		"a plain failure":                 {proxied, 1, "", "KeyError: 'a'", ""},
		"a refused file":                  {nil, 1, "", "PermissionError: [Errno 13] Permission denied: '/etc/shadow'", ""},
		"a refused socket":                {nil, 1, "", "PermissionError: [Errno 13] Permission denied", "no network"},
		"a test's report on stdout":       {nil, 1, "Error: listen EACCES: permission denied", "", "no network"},
		"a lookup on loopback":            {loopback, 1, "", lookup, "network.allow"},
		"a lookup beside the proxy":       {proxied, 1, "", lookup, "went around the proxy"},
		"a lookup that the script caught": {proxied, 0, lookup, "", "trust_env"},
		"a dial beside the proxy":         {proxied, 1, "", "connect ECONNREFUSED 192.0.2.1:80", "went around the proxy"},
		"a failure without a word":        {proxied, 1, "", "", "no request reached the proxy"},
		"no word but Node's warning": {proxied, 1, "", "(node:21) [UNDICI-EHPA] Warning: EnvHttpProxyAgent is experimental\n" +
			"(Use `node --trace-warnings ...` to show where the warning was created)\n", "no request reached the proxy"},
		"its own server is not up":            {proxied, 1, "", "connect ECONNREFUSED 127.0.0.1:80", ""},
		"the proxy's own answer":              {proxied, 1, "Toolcell: a.test:80 does not answer: connection refused", "", ""},
		"IPv6":                                {loopback, 1, "", "OSError: [Errno 97] Address family not supported by protocol", "one IP family"},
		"a write that the shell went on from": {nil, 0, "", "mkdir: can't create directory '/a': Read-only file system", "the image is read-only"},
		"data about an error":                 {nil, 0, "log: No space left on device", "", ""},
		"a full folder":                       {nil, 1, "", "No space left on device", "limits.scratch"},
		"no thread":                           {nil, 1, "", "RuntimeError: can't start new thread", "limits.processes"},
		"the end of a flood":                  {nil, 1, "", strings.Repeat("x", 1<<20) + "Too many open files", "4096"},
	} {
		t.Run(name, func(t *testing.T) {
			run := committed(1000, 0)
			run.Plan.Network = c.network
			run.Frames = slices.Concat(captured(wire.Stdout, []byte(c.stdout), 1000), captured(wire.Stderr, []byte(c.stderr), 1000))
			message := run.Ended(wire.End{Started: true, ExitCode: c.code}, now).Message
			if _, explanation, _ := strings.Cut(message, "; "); (explanation == "") != (c.want == "") || !strings.Contains(explanation, c.want) {
				t.Errorf("got %q, want %q", message, c.want)
			}
		})
	}
}
