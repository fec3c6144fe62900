package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/internal/protocol/hostrule"
	"github.com/toolcell/toolcell/internal/protocol/relay"
	"github.com/toolcell/toolcell/internal/protocol/route"
)

// access is what one grant may do at one host and port.
type access struct {
	// allowed says that the grant's hosts cover it.
	allowed bool
	// rules are those of its routes there, in the order of routes. elsewhere are the grant's others.
	rules, elsewhere []route.Rule
	routes           []openRoute
}

// openRoute is a route whose credential has been decrypted.
type openRoute struct {
	grant.Route
	credential string
	// unusable is why the credential could not be had.
	unusable error
}

var errNoRouteKey = errors.New("the proxy does not have the key for this call's routes; it must mount Secret toolcell-route-keys")

// accessOf takes whatever it cannot read of a grant as not granted.
func (p *Proxy) accessOf(g grant.Grant, target hostrule.Target) (a access) {
	hosts, _, err := hostrule.ParseAll(g.Hosts)
	a.allowed = err == nil && hosts.Allow(target)
	for _, granted := range g.Routes {
		switch rule, err := route.Parse(granted.Name, granted.URL, granted.Methods); {
		case err != nil:
		case rule.Target != target:
			a.elsewhere = append(a.elsewhere, rule)
		default:
			opened := openRoute{Route: granted}
			opened.credential, opened.unusable = p.credentialOf(g, granted)
			a.rules, a.routes = append(a.rules, rule), append(a.routes, opened)
		}
	}
	return a
}

func (p *Proxy) credentialOf(g grant.Grant, r grant.Route) (string, error) {
	if r.Header == "" {
		return "", nil
	}
	if r.Credential == nil {
		return "", fmt.Errorf("the Secret of route %s is missing or cannot be used", r.Name)
	}
	key, found := p.RouteKeys().Find(g.SealedTo)
	if !found {
		return "", errNoRouteKey
	}
	credential, err := key.Open(g.UID, r)
	if err != nil {
		return "", fmt.Errorf("the credential of route %s was not sealed for this grant", r.Name)
	}
	return credential, nil
}

// checkHost is for a request that no route takes.
func (a access) checkHost(target hostrule.Target) error {
	if a.allowed {
		return nil
	}
	if routes := cmp.Or(route.Describe(a.rules), route.Describe(a.elsewhere)); routes != "" {
		return fmt.Errorf("%s is not in network.allow, and no route takes the request; %s", target, routes)
	}
	return fmt.Errorf("%s is not in network.allow", target)
}

// chooseRoute decides an HTTP request to a host that has routes. If none takes it and the host is allowed, it goes without one.
func (a access) chooseRoute(r *http.Request, target relay.Target, req *request) error {
	req.routedHost = true
	i, err := route.Match(a.rules, r.Method, target.Path())
	if err == nil {
		err = checkNoDetour(r, target, a.rules[i])
	}
	if err != nil && a.allowed {
		return nil
	}
	if i >= 0 {
		req.route = a.routes[i]
	}
	if err == nil && req.route.unusable != nil {
		return failure{req.route.unusable}
	}
	return err
}

// checkNoDetour refuses the ways in which common frameworks let a request stand for one of another method or path.
func checkNoDetour(r *http.Request, target relay.Target, rule route.Rule) error {
	for name, values := range r.Header {
		for _, value := range values {
			switch asOriginsRead(name) {
			case "x-http-method-override", "x-http-method", "x-method-override":
				if !rule.Permits(strings.ToUpper(value)) {
					return fmt.Errorf("the header %s asks for a method that is not allowed; %s", name, rule)
				}
			case "x-original-url", "x-rewrite-url":
				return fmt.Errorf("the header %s could take the request off route %s; leave it out", name, rule.Name)
			case "upgrade":
				if strings.Contains(strings.ToLower(value), "websocket") {
					return fmt.Errorf("route %s does not carry WebSocket, whose messages cannot be held to paths and methods", rule.Name)
				}
			}
		}
	}
	_, query, _ := strings.Cut(string(target), "?")
	for parameter := range strings.FieldsFuncSeq(query, func(c rune) bool { return c == '&' || c == ';' }) {
		parameter, _ = url.QueryUnescape(parameter) // What cannot be decoded names no method.
		if name, value, _ := strings.Cut(parameter, "="); mayBeMethodParameter(name) && !rule.Permits(strings.ToUpper(value)) {
			return fmt.Errorf("the parameter _method asks for a method that is not allowed; %s", rule)
		}
	}
	return nil
}

// mayBeMethodParameter is true of _method, and of what PHP turns into that, such as .method.
func mayBeMethodParameter(name string) bool {
	name, _, _ = strings.Cut(strings.ToLower(name), "\x00")
	return name != "method" && strings.TrimLeft(name, "_. [") == "method"
}

// asOriginsRead folds a header's name as CGI and its descendants do.
func asOriginsRead(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }

// prepare makes a request fit to go on the route, and gives it the credential. The zero route leaves it alone.
func (o openRoute) prepare(out *http.Request) {
	if o.Name == "" {
		return
	}
	// After an upgrade, as to HTTP/2, the proxy would see no further request.
	out.Header.Del("Upgrade")
	out.Header.Del("Connection")
	out.Trailer = nil
	if o.Header == "" {
		return
	}
	for name := range out.Header {
		if asOriginsRead(name) == asOriginsRead(o.Header) {
			delete(out.Header, name)
		}
	}
	out.Header.Set(o.Header, o.credential)
}
