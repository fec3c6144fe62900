package route

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/toolcell/toolcell/internal/protocol/hostrule"
)

// Rule is the origin, the paths and the methods that one route opens.
type Rule struct {
	Name    string
	TLS     bool
	Target  hostrule.Target
	Methods []string

	// prefix is the strict reading of the URL's path, and segments the loose one.
	prefix   string
	segments []string
}

// Parse reads a route. No methods means GET and HEAD. Its errors begin with the field at fault, and never repeat the URL,
// in which someone may have written a credential.
func Parse(name, address string, methods []string) (Rule, error) {
	rule := Rule{Name: name, Methods: methods}
	if len(methods) == 0 {
		rule.Methods = []string{http.MethodGet, http.MethodHead}
	}
	for _, method := range methods {
		// TRACK is IIS's name for TRACE.
		if method == http.MethodTrace || method == "TRACK" || method == http.MethodConnect {
			return Rule{}, fmt.Errorf("methods: %s could hand the credential back, or leave the route; remove it", method)
		}
	}
	if err := rule.parseURL(address); err != nil {
		return Rule{}, fmt.Errorf("url: %w", err)
	}
	return rule, nil
}

func (r *Rule) parseURL(address string) error {
	parsed, err := url.Parse(address)
	switch {
	case err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "":
		return errors.New("is not a URL such as https://api.example.com/v1/")
	case parsed.User != nil:
		return errors.New("has a login; put that in a Secret, and name it in credential")
	case strings.ContainsAny(address, "?#"):
		return errors.New("has a query or a fragment; a route goes by the path alone")
	case strings.Contains(address, "*"):
		return errors.New("has a wildcard; a route has one host, and covers all that is below its path")
	}
	r.TLS = parsed.Scheme == "https"
	if r.Target, err = hostrule.ParseTarget(parsed.Host, r.DefaultPort()); err != nil {
		return fmt.Errorf("its host %w", err)
	}
	r.prefix = strictly("/" + strings.TrimPrefix(parsed.EscapedPath(), "/"))
	if r.segments, err = loosely(r.prefix); err != nil {
		return fmt.Errorf("its path %w", err)
	}
	return nil
}

// DefaultPort is the port that a URL or a Host header of the rule's scheme leaves out.
func (r Rule) DefaultPort() uint16 {
	if r.TLS {
		return 443
	}
	return 80
}

// Host is the origin as a Host header names it.
func (r Rule) Host() string {
	return strings.TrimSuffix(r.Target.String(), fmt.Sprint(":", r.DefaultPort()))
}

// URL is the route's URL in normal form.
func (r Rule) URL() string {
	if r.TLS {
		return "https://" + r.Host() + r.prefix
	}
	return "http://" + r.Host() + r.prefix
}

func (r Rule) String() string {
	return fmt.Sprintf("route %s opens %s for %s", r.Name, r.URL(), strings.Join(r.Methods, ", "))
}

// Conflict says why one tool cannot have both rules, or returns nil.
func (r Rule) Conflict(other Rule) error {
	switch {
	case r.Target != other.Target:
		return nil
	case r.TLS != other.TLS:
		return fmt.Errorf("routes %s and %s differ on whether %s speaks TLS", r.Name, other.Name, r.Target)
	case !slices.Equal(r.segments, other.segments):
		return nil
	case r.prefix != other.prefix:
		return fmt.Errorf("routes %s and %s have paths that an origin may not tell apart", r.Name, other.Name)
	case slices.ContainsFunc(r.Methods, other.Permits):
		return fmt.Errorf("routes %s and %s have the same URL, and a method in common", r.Name, other.Name)
	}
	return nil
}

// Permits says whether the method is one of the rule's.
func (r Rule) Permits(method string) bool { return slices.Contains(r.Methods, method) }
