package runner

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"

	"golang.org/x/crypto/x509roots/fallback/bundle"
	"golang.org/x/sys/unix"
)

// maxRootsBytes bounds one file of certificates. A distribution's whole bundle has about 250 KiB.
const maxRootsBytes = 2 << 20

// imageBundles are where distributions keep their roots. x509.SystemCertPool would find them too, but it also reads
// SSL_CERT_FILE with no bound, and that can name a file of the tool's.
var imageBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt",
	"/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/ca-bundle.pem",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
	"/etc/ssl/cert.pem",
}

// toolRoots finds the authorities that the tool would trust if it spoke TLS itself. It reads nothing until a request
// needs it, so that other calls do not pay for it.
type toolRoots struct {
	// bundles are the places to look for the image's roots.
	bundles []string

	mu  sync.Mutex
	env []string
	// cached was parsed from files with this digest.
	cached *x509.CertPool
	digest [sha256.Size]byte
}

// follow gives it the variables that the tool starts with.
func (t *toolRoots) follow(env []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.env = env
}

// pool reads the files on every call, since a tool may write one while it runs. unused says why a file that a
// variable names was left out; the pool is good without it.
func (t *toolRoots) pool() (_ *x509.CertPool, unused error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	image := readImageBundle(t.bundles)
	named, unused := readNamedFiles(t.env)
	digest := sha256.Sum256(fmt.Appendf(nil, "%x %x", sha256.Sum256(image), sha256.Sum256(named)))
	if digest != t.digest {
		t.cached, t.digest = x509.NewCertPool(), digest
		// An image such as node:22-slim has no bundle, as Node carries Mozilla's roots itself.
		if !t.cached.AppendCertsFromPEM(image) {
			addMozillaRoots(t.cached)
		}
		t.cached.AppendCertsFromPEM(named)
	}
	return t.cached, unused
}

func readImageBundle(places []string) []byte {
	for _, name := range places {
		if text, err := readCertificates(name); err == nil {
			return text
		}
	}
	return nil
}

// readNamedFiles joins the files that the tool's variables name. A relative name starts at the runner's working
// directory, which is the tool's too.
func readNamedFiles(env []string) (all []byte, unused error) {
	for _, variable := range env {
		switch key, name, _ := strings.Cut(variable, "="); key {
		case "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE":
			if text, err := readCertificates(name); err == nil {
				all = append(append(all, text...), '\n')
			} else if name != "" {
				unused = cmp.Or(unused, fmt.Errorf("the file that %s names was not used: %w", key, err))
			}
		}
	}
	return all, unused
}

// readCertificates reads a file that the tool may control. Its errors hold neither the name, which can come from a
// Secret, nor any of the contents.
func readCertificates(name string) ([]byte, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	file, err := os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	text, err := io.ReadAll(io.LimitReader(file, maxRootsBytes+1))
	switch {
	case err != nil:
		return nil, withoutPath(err)
	case len(text) > maxRootsBytes:
		return nil, fmt.Errorf("it is larger than %d MiB", maxRootsBytes>>20)
	case !bytes.Contains(text, []byte("-----BEGIN CERTIFICATE-----")):
		return nil, errors.New("it holds no PEM certificate")
	}
	return text, nil
}

func withoutPath(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return path.Err
	}
	return err
}

func addMozillaRoots(pool *x509.CertPool) {
	for root := range bundle.Roots() {
		if certificate, err := x509.ParseCertificate(root.Certificate); err == nil {
			pool.AddCertWithConstraint(certificate, root.Constraint)
		}
	}
}
