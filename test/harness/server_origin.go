package harness

import (
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

//go:embed server_origin.py
var originScript string

// Origin is an API behind routes. It serves HTTP on port 80, and HTTPS on 443, 8443 and 9443. It knows no credential, and
// never repeats one: it tells what it was sent by a Fingerprint. Any prefix may come before these paths.
//
//	/repository/  a git repository whose README says "cloned"
//	/greet/       a package index's page for a module that prints "installed"
//	/bytes/N      N bytes
//	/stream?KEY   the line "first", and then "second" once /confirm?KEY has been asked for
//	/upload       the Fingerprint, and the SHA-256 of the body
//	/redirect?URL a redirect to that URL
//	/traces       nothing; Requests has the body
//	/unlogged     the Fingerprint; Requests leaves it out
//	others        the Fingerprint
type Origin struct {
	*Server
	// Alias is a second name for the same Service, which is another host to the proxy.
	Alias string
	// CA is the PEM text that a client must trust.
	CA string
}

// Anonymous is what an Origin answers in place of a Fingerprint if it was sent no credential.
const Anonymous = "anonymous\n"

// Fingerprint is the line that an Origin answers if its only Authorization or X-Api-Key header has this value.
func Fingerprint(header string) string {
	sum := sha256.Sum256([]byte(header))
	return fmt.Sprintf("%x\n", sum[:6])
}

// Origin starts one under a Service of the given name.
func (ns *Namespace) Origin(t testing.TB, name string) *Origin {
	t.Helper()
	alias := name + "." + ns.Name + ".svc"
	chainAndKey, ca := certificate(t, name, alias, alias+".cluster.local")
	pod := BarePod(ToolboxImage, "python3", "-c", originScript, chainAndKey)
	return &Origin{Server: ns.serve(t, name, pod, 80, 443, 8443, 9443), Alias: alias, CA: ca}
}

// URL is that of a path on port 443.
func (o *Origin) URL(path string) string { return "https://" + o.Host + path }

// OriginRequest is a request that reached an Origin.
type OriginRequest struct {
	Method, Path string
	// Credential is a Fingerprint, or Anonymous.
	Credential string
	Body       []byte
}

// Requests lists those whose path has the part.
func (o *Origin) Requests(t testing.TB, part string) (requests []OriginRequest) {
	t.Helper()
	for line := range strings.Lines(o.ns.Kubectl(t, "logs", o.pod)) {
		var r OriginRequest
		if json.Unmarshal([]byte(line), &r) == nil && strings.Contains(r.Path, part) {
			r.Credential += "\n"
			requests = append(requests, r)
		}
	}
	return requests
}
