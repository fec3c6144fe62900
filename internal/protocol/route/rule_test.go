package route_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/route"
)

// rules reads each as a name, a URL and methods, with spaces between.
func rules(texts ...string) (parsed []route.Rule) {
	for _, text := range texts {
		fields := strings.Fields(text)
		rule, err := route.Parse(fields[0], fields[1], fields[2:])
		if err != nil {
			panic(err)
		}
		parsed = append(parsed, rule)
	}
	return parsed
}

func TestAURLIsBroughtToNormalFormOrRefused(t *testing.T) {
	for address, want := range map[string]string{
		"https://API.Example.test.:443":  "https://api.example.test/",
		"https://bücher.test:80/ä b/%2f": "https://xn--bcher-kva.test:80/%C3%A4%20b//",
		"http://[2001:DB8::1]:80/a%2fb":  "http://[2001:db8::1]/a%2Fb",
		"a.test/v1":                      "url: is not a URL",
		"https://a.test/v1\n":            "url: is not a URL",
		"https://me:secret@a.test/":      "url: has a login",
		"https://a.test/?key=secret":     "url: has a query",
		"https://a.test/v1/*":            "url: has a wildcard",
		"https://*.a.test/":              "url: has a wildcard",
		"https://a.test:0/":              "url: its host has a port",
		"https://a.test/v1/../":          "url: its path has a dot segment",
		"https://a.test//v1":             "url: its path does not begin with one slash",
	} {
		rule, err := route.Parse("r", address, nil)
		got := rule.URL()
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%q: got %q", address, got)
		}
	}
	for _, method := range []string{"TRACE", "TRACK", "CONNECT"} {
		if _, err := route.Parse("r", "https://a.test/", []string{"GET", method}); err == nil {
			t.Errorf("%s is allowed", method)
		}
	}
}

func TestRoutesThatCannotBeToldApartConflict(t *testing.T) {
	first := rules("a https://a.test/v1/")[0]
	for other, want := range map[string]string{
		"b https://a.test/v1/ POST":     "<nil>",
		"b https://a.test/v1/admin/":    "<nil>",
		"b http://a.test/v1/":           "<nil>",
		"b https://a.test/v1/ POST GET": "a method in common",
		"b https://a.test/V1 POST":      "may not tell apart",
		"b http://a.test:443/v2/":       "speaks TLS",
	} {
		if got := fmt.Sprint(first.Conflict(rules(other)[0])); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", other, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"https://A.test.:443/v1/", "http://[::1]:8/%2f%41", "https://ß.test/ä", "https://a.test"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		rule, err := route.Parse("r", address, nil)
		if err != nil {
			return
		}
		// The manager signs the normal form, and the proxy reads that again.
		if again, err := route.Parse("r", rule.URL(), nil); err != nil || again.URL() != rule.URL() || again.Target != rule.Target {
			t.Fatalf("%s is read again as %s, %v", rule.URL(), again.URL(), err)
		}
	})
}
