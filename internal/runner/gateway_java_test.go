package runner

import (
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/toolcell/toolcell/internal/wire"
)

func TestJavasOptionsComeBeforeTheToolsOwn(t *testing.T) {
	const plain, secure = "-Dhttp.proxyHost=::1 -Dhttp.proxyPort=7", "-Dhttps.proxyHost=::1 -Dhttps.proxyPort=7"
	for own, want := range map[string]string{
		"":                      plain + " " + secure,
		"-Xmx64m -Da='b c'":     plain + " " + secure + " -Xmx64m -Da='b c'",
		"-Dhttps.proxyHost=own": plain + " -Dhttps.proxyHost=own",
	} {
		got := withJavaProxy([]string{"A=1", "JAVA_TOOL_OPTIONS=" + own, "Z=2"}, "[::1]:7")
		if diff := cmp.Diff([]string{"A=1", "Z=2", "JAVA_TOOL_OPTIONS=" + want}, got); diff != "" {
			t.Errorf("with %q (-want +got):\n%s", own, diff)
		}
	}
}

func TestJavaIsToldOfTheProxyOnlyIfAHostIsAllowed(t *testing.T) {
	tunnels := []wire.Tunnel{{To: "db.test:5432"}}
	for name, c := range map[string]struct {
		network wire.Network
		told    bool
	}{
		"an allowed host":                {wire.Network{Grant: signedGrant(t, "a.test")}, true},
		"a tunnel's host is allowed too": {wire.Network{Grant: signedGrant(t, "db.test:5432", "db.test:5432"), Tunnels: tunnels}, true},
		"a tunnel alone":                 {wire.Network{Grant: signedGrant(t, "db.test:5432"), Tunnels: tunnels}, false},
		"the empty network":              {wire.Network{Grant: signedGrant(t)}, false},
		"an unreadable grant":            {wire.Network{Grant: "a.b.c"}, false},
	} {
		g, err := openGateway(&c.network, "", netip.MustParseAddr("127.0.0.1"), &emitter{})
		check(t, err)
		if env := g.completeEnvironment(nil); (len(env) > 0) != c.told {
			t.Errorf("%s: got %q", name, env)
		}
		g.close()
	}
}
