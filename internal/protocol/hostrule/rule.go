package hostrule

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Rule is one entry of an allowlist.
type Rule struct {
	// host is a normal host, a suffix that starts with a dot, or empty for any.
	host string
	// ports is empty for any.
	ports []uint16
}

// Rules allow what any one of them allows.
type Rules []Rule

// Parse reads a name, *.name, an IP address or *, each with an optional port. No port means 80 and 443, but
// for a bare *, which means any host and any port.
func Parse(text string) (Rule, error) {
	rule, err := parse(text)
	if err != nil {
		return Rule{}, fmt.Errorf("%.300q %w", text, err)
	}
	return rule, nil
}

func parse(text string) (Rule, error) {
	if text == "*" {
		return Rule{}, nil
	}
	if err := RefuseURL(text); err != nil {
		return Rule{}, err
	}
	host, port, err := split(text)
	if err != nil {
		return Rule{}, err
	}
	rule := Rule{ports: []uint16{80, 443}}
	if port != 0 {
		rule.ports = []uint16{port}
	}
	if host == "*" {
		return rule, nil
	}
	domain, wildcard := strings.CutPrefix(host, "*.")
	if strings.Contains(domain, "*") || strings.HasPrefix(domain, ".") {
		return Rule{}, errors.New("can have a wildcard only as its whole first label, as in *.example.org")
	}
	if rule.host, err = Normalise(domain); err != nil || !wildcard {
		return rule, err
	}
	if _, err := netip.ParseAddr(rule.host); err == nil {
		return Rule{}, errors.New("puts a wildcard on an IP address")
	}
	rule.host = "." + rule.host
	return rule, nil
}

// RefuseURL returns an error, with the spelling to use, if text is more than a host and a port.
func RefuseURL(text string) error {
	if _, err := netip.ParsePrefix(text); err == nil {
		return errors.New("is an address range; list each address or name")
	}
	if !strings.ContainsAny(text, "/?#@") {
		return nil
	}
	if _, rest, found := strings.Cut(text, "://"); found {
		text = rest
	}
	if end := strings.IndexAny(text, "/?#"); end >= 0 {
		text = text[:end]
	}
	return fmt.Errorf("is a URL or has a path, and only hosts can be allowed; write %.300q", text[strings.LastIndex(text, "@")+1:])
}

// ParseAll returns the index of the first entry that it cannot read, with the error.
func ParseAll(texts []string) (_ Rules, bad int, _ error) {
	rules := make(Rules, len(texts))
	for i, text := range texts {
		var err error
		if rules[i], err = Parse(text); err != nil {
			return nil, i, err
		}
	}
	return rules, 0, nil
}

// Allow says whether a request may go to the target.
func (rs Rules) Allow(t Target) bool { return t.Host != "" && rs.cover(t.Host, t.Port) }

// Cover says whether the rules allow all that another rule does.
func (rs Rules) Cover(other Rule) bool {
	if len(other.ports) == 0 {
		return rs.cover(other.host, 0)
	}
	return !slices.ContainsFunc(other.ports, func(port uint16) bool { return !rs.cover(other.host, port) })
}

func (rs Rules) cover(host string, port uint16) bool {
	return slices.ContainsFunc(rs, func(r Rule) bool {
		return (len(r.ports) == 0 || slices.Contains(r.ports, port)) &&
			(r.host == "" || r.host == host || (r.host[0] == '.' && strings.HasSuffix(host, r.host)))
	})
}
