package gateway

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"os"
	"sync"
	"time"
)

// rereadAfter is how long the content of a key's or a certificate's file is trusted.
const rereadAfter = time.Second

// KeyFiles names the files of a gateway's secrets. A file that changes takes effect without a restart.
type KeyFiles struct {
	// Key is empty for a random key, which no other process shares.
	Key string
	// TLSCert and TLSKey are both empty for plain HTTP.
	TLSCert, TLSKey string
}

// Define adds the flags, with the present values as their defaults.
func (f *KeyFiles) Define(flags *flag.FlagSet) {
	flags.StringVar(&f.Key, "key-file", f.Key, fmt.Sprintf("A `file` of %d random bytes, which encrypt sandboxes' access tokens; without one, those last as long as this process", KeySize))
	flags.StringVar(&f.TLSCert, "tls-cert", f.TLSCert, "The PEM `file` of the certificate and its chain; without one, plain HTTP is served")
	flags.StringVar(&f.TLSKey, "tls-key", f.TLSKey, "The PEM `file` of the certificate's private key")
}

// Load sets the Key and the TLS of a Config that has a Log. It fails if a file cannot be used now.
func (f KeyFiles) Load(config *Config) error {
	config.Key = f.sharedKey()
	if _, err := config.Key(); err != nil {
		return err
	}
	if f.TLSCert == "" && f.TLSKey == "" {
		return nil
	}
	if f.TLSCert == "" || f.TLSKey == "" {
		return errors.New("give both --tls-cert and --tls-key, or neither")
	}
	var last *tls.Certificate
	certificate := reread(func() (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(f.TLSCert, f.TLSKey)
		switch {
		case err == nil:
			last = &pair
		case last == nil:
			return nil, fmt.Errorf("reading --tls-cert and --tls-key: %w", err)
		default:
			// A renewal may have written only one of the two files so far.
			config.Log.Warn("keeping the last certificate, since its files cannot be used", "error", err)
		}
		return last, nil
	})
	config.TLS = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate() }}
	_, err := certificate()
	return err
}

func (f KeyFiles) sharedKey() func() ([]byte, error) {
	if f.Key == "" {
		key := make([]byte, KeySize)
		rand.Read(key)
		return func() ([]byte, error) { return key, nil }
	}
	// No earlier key is kept, since a key is replaced to revoke what it has encrypted.
	return reread(func() ([]byte, error) {
		key, err := os.ReadFile(f.Key)
		if err != nil {
			return nil, fmt.Errorf("reading --key-file: %w", err)
		}
		if len(key) != KeySize {
			return nil, fmt.Errorf("--key-file %s has %d bytes, and must have %d", f.Key, len(key), KeySize)
		}
		return key, nil
	})
}

// reread returns a function that gives the result of read, and calls it again once that is older than rereadAfter.
func reread[T any](read func() (T, error)) func() (T, error) {
	var mu sync.Mutex
	var value T
	var err error
	var readAt time.Time
	return func() (T, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(readAt) >= rereadAfter {
			value, err = read()
			readAt = time.Now()
		}
		return value, err
	}
}
