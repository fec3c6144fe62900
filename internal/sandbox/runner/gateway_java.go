package runner

import (
	"fmt"
	"net"
	"slices"
	"strings"
)

// withJavaProxy points every JVM at the gateway, since Java reads none of the proxy variables. Its own default keeps
// loopback direct. What the image or the call put in JAVA_TOOL_OPTIONS comes last, where it wins.
func withJavaProxy(env []string, gateway string) []string {
	const prefix = "JAVA_TOOL_OPTIONS="
	own := ""
	if i := slices.IndexFunc(env, func(variable string) bool { return strings.HasPrefix(variable, prefix) }); i >= 0 {
		own, env = env[i][len(prefix):], slices.Concat(env[:i], env[i+1:])
	}
	host, port, _ := net.SplitHostPort(gateway) // It is a listener's address.
	var options []string
	for _, scheme := range []string{"http", "https"} {
		// A proxy of the tool's own choice must not get the gateway's port.
		if !strings.Contains(own, "-D"+scheme+".proxyHost=") {
			options = append(options, fmt.Sprintf("-D%[1]s.proxyHost=%[2]s -D%[1]s.proxyPort=%[3]s", scheme, host, port))
		}
	}
	if own != "" {
		options = append(options, own)
	}
	return append(env, prefix+strings.Join(options, " "))
}
