package relay

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
)

// ExplainHandshake words a failed TLS handshake with an origin for the tool's author. advice is for an unknown authority.
func ExplainHandshake(err error, origin, advice string) error {
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return fmt.Errorf("the certificate of %s is signed by an unknown authority; %s", origin, advice)
	}
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("the certificate of %s is refused: %s", origin, printable(bad.Err))
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		err = network.Err // Without the addresses, which are not for the tool.
	}
	return fmt.Errorf("TLS with %s failed: %s", origin, printable(err))
}

// printable bounds and cleans an error that may quote what an origin put in its certificate.
func printable(err error) string {
	return fmt.Sprintf("%.200s", strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, err.Error()))
}
