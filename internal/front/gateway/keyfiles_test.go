package gateway

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/util/cert"
)

// keyFolder holds the files of a KeyFiles.
type keyFolder struct {
	t *testing.T
	KeyFiles
}

func newKeyFolder(t *testing.T) keyFolder {
	dir := t.TempDir()
	f := keyFolder{t, KeyFiles{Key: filepath.Join(dir, "key"), TLSCert: filepath.Join(dir, "tls.crt"), TLSKey: filepath.Join(dir, "tls.key")}}
	f.write(f.Key, bytes.Repeat([]byte("a"), KeySize))
	f.write(f.TLSKey, f.issue("first.test"))
	return f
}

func (f keyFolder) write(path string, content []byte) {
	f.t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		f.t.Fatal(err)
	}
}

// issue writes a new certificate, and returns its private key.
func (f keyFolder) issue(host string) []byte {
	f.t.Helper()
	certificate, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	if err != nil {
		f.t.Fatal(err)
	}
	f.write(f.TLSCert, certificate)
	return key
}

func loadKeyFiles(t *testing.T, files KeyFiles) Config {
	t.Helper()
	config := Config{Log: slog.New(slog.DiscardHandler)}
	if err := files.Load(&config); err != nil {
		t.Fatal(err)
	}
	return config
}

func TestARenewedCertificateIsServedOnceItIsWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newKeyFolder(t)
		config := loadKeyFiles(t, f.KeyFiles)
		expect := func(host string) {
			t.Helper()
			<-time.After(rereadAfter)
			served, err := config.TLS.GetCertificate(nil)
			if err == nil {
				err = served.Leaf.VerifyHostname(host)
			}
			if err != nil {
				t.Error(err)
			}
		}
		key := f.issue("second.test")
		expect("first.test")
		f.write(f.TLSKey, key)
		expect("second.test")
	})
}

func TestAReplacedKeyIsNoLongerUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newKeyFolder(t)
		config := loadKeyFiles(t, f.KeyFiles)
		for _, content := range []string{strings.Repeat("b", KeySize), ""} {
			f.write(f.Key, []byte(content))
			<-time.After(rereadAfter)
			if key, err := config.Key(); string(key) != content || (err != nil) != (content == "") {
				t.Errorf("with %q in the file, got %q and %v", content, key, err)
			}
		}
	})
}

func TestWithoutFilesEachProcessHasItsOwnKeyAndNoTLS(t *testing.T) {
	one, other := loadKeyFiles(t, KeyFiles{}), loadKeyFiles(t, KeyFiles{})
	key, _ := one.Key()
	again, _ := one.Key()
	otherKey, _ := other.Key()
	if len(key) != KeySize || !bytes.Equal(key, again) || bytes.Equal(key, otherKey) || one.TLS != nil {
		t.Errorf("got the keys %x, %x and %x, and the TLS %v", key, again, otherKey, one.TLS)
	}
}

func TestKeyFilesThatCannotBeUsedAreRefusedAtOnce(t *testing.T) {
	f := newKeyFolder(t)
	for files, want := range map[KeyFiles]string{
		{Key: f.Key + ".absent"}:            "reading --key-file",
		{Key: f.TLSCert}:                    "must have 32",
		{TLSCert: f.TLSCert}:                "give both",
		{TLSKey: f.TLSKey}:                  "give both",
		{TLSCert: f.TLSCert, TLSKey: f.Key}: "reading --tls-cert and --tls-key",
	} {
		if err := files.Load(&Config{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", files, err, want)
		}
	}
}
