package grant

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net"
	"time"
)

// Authority is the CA that a sandbox trusts for the hosts of its routes.
type Authority struct {
	// ID is its RouteKey's.
	ID string `json:"id"`
	// Certificate is in PEM.
	Certificate string `json:"certificate"`
}

// Authority returns the key's CA. Only sandboxes trust it, and only until it is rotated, so it does not expire.
func (k RouteKey) Authority() (Authority, error) {
	template, key, err := k.authority()
	if err != nil {
		return Authority{}, err
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return Authority{ID: k.ID, Certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))}, err
}

// Issue makes a certificate of the key's CA for one host.
func (k RouteKey) Issue(host string, now time.Time) (tls.Certificate, error) {
	parent, parentKey, err := k.authority()
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Toolcell's egress proxy"}, SubjectKeyId: keyIdentifier(key),
		NotBefore: now.Add(-24 * time.Hour), NotAfter: now.Add(24 * time.Hour),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if address := net.ParseIP(host); address != nil {
		template.IPAddresses = []net.IP{address}
	} else {
		template.DNSNames = []string{host}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	return tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key}, err
}

// authority is the same for every manager and proxy that has the key, so no certificate has to be stored.
func (k RouteKey) authority() (*x509.Certificate, *ecdsa.PrivateKey, error) {
	scalar := derive(k.Seed, "authority")
	scalar[0] &= 0x7f // That keeps it below the order of the curve.
	key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar)
	if err != nil {
		return nil, nil, err
	}
	return &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "Toolcell routes " + k.ID}, SubjectKeyId: keyIdentifier(key),
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}, key, nil
}

// keyIdentifier is there for Python, which from 3.13 on refuses a chain without them.
func keyIdentifier(key *ecdsa.PrivateKey) []byte {
	public, _ := key.PublicKey.Bytes() // The key is valid.
	sum := sha256.Sum256(public)
	return sum[:20]
}
