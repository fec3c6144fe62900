package grant_test

import (
	"bytes"
	"crypto/x509"
	"encoding/json"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/grant"
)

func TestACredentialOpensOnlyForItsKeyGrantAndRoute(t *testing.T) {
	own := grant.RouteKeyOf(key(1))
	route := grant.Route{Name: "api", URL: "https://a.test/"}
	var err error
	if route.Credential, err = own.Seal("uid", route, "the-token"); err != nil || bytes.Contains(route.Credential, []byte("the-token")) {
		t.Fatalf("sealed as %q, %v", route.Credential, err)
	}
	if got, err := own.Open("uid", route); got != "the-token" || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}
	moved := route
	moved.URL = "https://b.test/"
	for name, open := range map[string]func() (string, error){
		"another key":   func() (string, error) { return grant.RouteKeyOf(key(2)).Open("uid", route) },
		"another grant": func() (string, error) { return own.Open("other", route) },
		"another URL":   func() (string, error) { return own.Open("uid", moved) },
	} {
		if got, err := open(); got != "" || err == nil {
			t.Errorf("it opens for %s", name)
		}
	}
}

func TestACertificateChainsToItsOwnKeysAuthorityAlone(t *testing.T) {
	for _, host := range []string{"a.test", "192.0.2.1"} {
		issued, err := grant.RouteKeyOf(key(1)).Issue(host, now)
		if err != nil {
			t.Fatal(err)
		}
		leaf, err := x509.ParseCertificate(issued.Certificate[0])
		if err != nil || len(leaf.AuthorityKeyId) == 0 || len(leaf.SubjectKeyId) == 0 {
			t.Fatalf("the certificate lacks a key identifier: %v", err)
		}
		for signer, trusted := range map[byte]bool{1: true, 2: false} {
			authority, _ := grant.RouteKeyOf(key(signer)).Authority()
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM([]byte(authority.Certificate))
			if _, err := leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, CurrentTime: now}); (err == nil) != trusted {
				t.Errorf("%s under key %d: %v", host, signer, err)
			}
		}
	}
}

func FuzzParseRouteKeys(f *testing.F) {
	shared, _ := json.Marshal(grant.RouteKeys{grant.RouteKeyOf(key(1))})
	for _, seed := range []string{string(shared), `[]`, `[{"seed":"AA=="}]`, `[null]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		keys, err := grant.ParseRouteKeys(data)
		if (err == nil) != (len(keys) > 0) {
			t.Fatalf("got %v, %v", keys, err)
		}
		for _, key := range keys {
			if len(key.Seed) != 32 {
				t.Fatalf("a seed of %d bytes is accepted", len(key.Seed))
			}
		}
	})
}
