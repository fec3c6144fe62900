package harness

import (
	_ "embed"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"
)

// WebPageBytes is the size of a WebServer's page.
const WebPageBytes = 10_000

//go:embed server_web.py
var webScript string

// WebServer serves HTTP on ports 80 and 8080, and HTTPS on 443.
//
//	/bytes/N  N bytes
//	…/echo    the request's line and headers, whatever comes before it in the path
//	/open     one byte of an answer that never ends
//	others    a page of WebPageBytes
type WebServer struct {
	*Server
	// CA is the PEM text that a client must trust.
	CA string
}

// WebServer starts a server under a Service of the given name.
func (ns *Namespace) WebServer(t testing.TB, name string) *WebServer {
	t.Helper()
	chainAndKey, ca := certificate(t, name, "*."+ns.Name+".svc.cluster.local")
	pod := BarePod(PythonImage, "python3", "-uc", webScript, chainAndKey)
	return &WebServer{Server: ns.serve(t, name, pod, 80, 443, 8080), CA: ca}
}

// certificate makes a CA of its own and a certificate for the names, both as PEM text.
func certificate(t testing.TB, name string, more ...string) (chainAndKey, ca string) {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey(name, nil, more)
	if err != nil {
		t.Fatalf("making a certificate: %v", err)
	}
	return string(chain) + string(key), string(chain)[strings.LastIndex(string(chain), "-----BEGIN"):]
}

// Requests lists the paths that the server was asked for.
func (s *WebServer) Requests(t testing.TB) (paths []string) {
	t.Helper()
	for line := range strings.Lines(s.ns.Kubectl(t, "logs", s.pod)) {
		if path, found := strings.CutPrefix(line, "GET "); found {
			paths = append(paths, strings.TrimSpace(path))
		}
	}
	return paths
}
