package runner

import (
	"bytes"
	"encoding/pem"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// routeRootsFile is hidden, so that it outlasts a tool's rm -r /tmp/*.
const routeRootsFile = "/tmp/.toolcell-roots.pem"

// rootsVariables are how OpenSSL, Python's requests, curl, Node, git and pip are told whom to trust.
var rootsVariables = []string{"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "PIP_CERT"}

// routeTrust is one file of all that a tool with routes trusts, since most clients take only one.
type routeTrust struct {
	file string
	// merged are the files of the tool's variables that it holds.
	merged []string
}

// writeRouteTrust joins the CA of the routes, the image's roots, and the files that env names.
func writeRouteTrust(file, authority string, env []string) (*routeTrust, error) {
	t, image := &routeTrust{file: file}, readImageBundle(imageBundles)
	if image == nil {
		image = mozillaRootsAsPEM()
	}
	parts := [][]byte{[]byte(authority), image}
	for _, variable := range rootsVariables {
		name := lookUp(env, variable)
		if slices.Contains(t.merged, name) {
			continue
		}
		if text, err := readCertificates(name); err == nil {
			if t.merged = append(t.merged, name); !bytes.Equal(text, image) {
				parts = append(parts, text)
			}
		}
	}
	return t, os.WriteFile(file, bytes.Join(parts, []byte("\n")), 0o444)
}

// mozillaRootsAsPEM leaves out the roots that are trusted only up to a date, which a file cannot say.
func mozillaRootsAsPEM() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

// addTo points the variables at the file. One that names certificates which have come since stays. A nil trust adds nothing.
func (t *routeTrust) addTo(env []string) []string {
	if t == nil {
		return env
	}
	for _, variable := range rootsVariables {
		if !t.lacks(lookUp(env, variable)) {
			env = slices.DeleteFunc(env, func(pair string) bool { return strings.HasPrefix(pair, variable+"=") })
			env = append(env, variable+"="+t.file)
		}
	}
	return env
}

// lacks says that a file has certificates which were not merged. It does not read one that was.
func (t *routeTrust) lacks(name string) bool {
	if name == "" || slices.Contains(t.merged, name) {
		return false
	}
	_, err := readCertificates(name)
	return err == nil
}
