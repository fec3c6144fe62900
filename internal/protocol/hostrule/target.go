package hostrule

import (
	"errors"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// Target is one destination, in normal form.
type Target struct {
	Host string
	Port uint16
}

func (t Target) String() string { return net.JoinHostPort(t.Host, strconv.Itoa(int(t.Port))) }

// ParseTarget reads host:port. If defaultPort is not 0, the port may be left out.
func ParseTarget(text string, defaultPort uint16) (Target, error) {
	host, port, err := split(text)
	if err != nil {
		return Target{}, err
	}
	if port == 0 {
		port = defaultPort
	}
	if port == 0 {
		return Target{}, errors.New("has no port; write host:port")
	}
	host, err = Normalise(host)
	return Target{host, port}, err
}

// split returns port 0 if there is none.
func split(text string) (host string, port uint16, _ error) {
	host, portText, err := net.SplitHostPort(text)
	if err != nil {
		if inner, ok := strings.CutPrefix(text, "["); ok && strings.HasSuffix(inner, "]") && strings.Contains(inner, ":") {
			return strings.TrimSuffix(inner, "]"), 0, nil
		}
		return text, 0, nil
	}
	number, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || number == 0 {
		return "", 0, errors.New("has a port that is not a number from 1 to 65535")
	}
	return host, uint16(number), nil
}

var (
	names    = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))
	asciiDNS = regexp.MustCompile(`^([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}$`)
	// Some resolvers take a name that ends in a number, such as 0x7f.1 or 2130706433, for an address.
	numeric = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
)

// Normalise returns an address in its canonical form, and a name in lower-case ASCII without a final dot.
func Normalise(host string) (string, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		if address.Zone() != "" {
			return "", errors.New("is an address with a zone")
		}
		return address.Unmap().String(), nil
	}
	if len(host) > 1024 {
		return "", errors.New("is too long for a host name")
	}
	name, err := names.ToASCII(host)
	name = strings.TrimSuffix(name, ".")
	if again, againErr := names.ToASCII(name); err != nil || againErr != nil || again != name || len(name) > 253 || !asciiDNS.MatchString(name) {
		return "", errors.New("is not a host name or an IP address")
	}
	if numeric.MatchString(name) {
		return "", errors.New("is neither a name nor a plain address such as 192.0.2.1")
	}
	return name, nil
}
