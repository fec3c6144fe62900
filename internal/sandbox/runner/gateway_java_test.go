package runner

import (
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/toolcell/toolcell/internal/protocol/wire"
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

func TestJavaAndNodeAreToldOfTheProxyOnlyIfAHostIsAllowed(t *testing.T) {
	for _, allows := range []bool{true, false} {
		g, err := openGateway(&wire.Network{AllowsHosts: allows}, "", netip.MustParseAddr("127.0.0.1"), func(wire.Frame) {})
		check(t, err)
		env := g.completeEnvironment(g.variables())
		for _, name := range []string{"JAVA_TOOL_OPTIONS", "NODE_USE_ENV_PROXY"} {
			if _, told := find(env, name); told != allows {
				t.Errorf("with hosts allowed %v, got %q", allows, env)
			}
		}
		g.close()
	}
}
