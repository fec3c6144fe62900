package route_test

import (
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"github.com/toolcell/toolcell/internal/protocol/route"
)

func TestTheLongestPrefixDecides(t *testing.T) {
	granted := rules("api https://a.test/v1/ GET POST", "admin https://a.test/v1/admin/", "write https://a.test/v1/admin/ PUT", "repo https://a.test/org/repo")
	for request, want := range map[string]string{
		"GET /v1/":                     "api",
		"POST /v1/tickets/7":           "api",
		"GET /v1/administrators":       "api",
		"GET /v1/@scope%2fname":        "api",
		"GET /v1/a//b;v=1/c...d/.well": "api",
		"GET /v1/caf%C3%A9/100%25/ä|":  "api",
		"HEAD /v1/admin/users":         "admin",
		"PUT /v1/admin/users":          "write",
		"GET /org/repo":                "repo",
		"GET /org/repo/info":           "repo",

		"POST /v1/admin/users":                  "the method POST is not allowed; route admin opens https://a.test/v1/admin/ for GET, HEAD",
		"get /v1/":                              "the method get is not allowed",
		"GET /org/repo-private":                 "outside every route",
		"GET /v1":                               "outside every route",
		"GET /V1/":                              "outside every route",
		"GET /v1%2ftickets":                     "outside every route",
		"POST /v1/Admin/users":                  "one of another route",
		"POST /v1//admin/users":                 "one of another route",
		"POST /v1/%61dmin;x/users":              "one of another route",
		"POST /v1/admin":                        "one of another route",
		"GET /v1/../secret":                     "dot segment",
		"GET /v1/%2e%2E/secret":                 "dot segment",
		"GET /v1/..%2fsecret":                   "dot segment",
		"GET /v1/..%5csecret":                   "dot segment",
		"GET /v1/..;/secret":                    "dot segment",
		"GET /v1/%252e%252e/secret":             "dot segment",
		"GET /v1/%EF%BC%8E．/secret":             "dot segment",
		"GET /v1/%c0%ae%c0%ae/":                 "not UTF-8",
		"GET /v1/%25u002e%25u002e/":             "not UTF-8",
		"GET /v1/..%00/":                        "control character",
		"GET /v1/%2525252541":                   "too many times",
		"GET /v1/a;%2fb/":                       "both an encoded slash",
		`GET /v1/..\secret`:                     "not escaped",
		"GET /v1/%zz":                           "not escaped",
		"GET //a.test/v1/":                      "one slash",
		"OPTIONS *":                             "one slash",
		"GET /v1/" + strings.Repeat("a", 8<<10): "longer than 8 KiB",
	} {
		method, target, _ := strings.Cut(request, " ")
		i, err := route.Match(granted, method, target)
		if (err == nil && granted[i].Name != want) || (err != nil && (!strings.Contains(want, " ") || !strings.Contains(err.Error(), want))) {
			t.Errorf("%.60s: got route %d, %v", request, i, err)
		}
		if err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: the refusal repeats the path: %v", request, err)
		}
	}
}

func replacing(pattern, with string) func(string) string {
	compiled := regexp.MustCompile(pattern)
	return func(p string) string { return compiled.ReplaceAllString(p, with) }
}

var escapes = regexp.MustCompile(`%[0-9a-fA-F]{2}`)

func decode(p string) string {
	return escapes.ReplaceAllStringFunc(p, func(escape string) string {
		decoded, _ := url.PathUnescape(escape)
		return decoded
	})
}

// habits are what origins, and the proxies in front of them, do to a path. An origin is any sequence of them.
var habits = []func(string) string{
	decode, decode, decode,
	path.Clean,
	strings.ToLower,
	norm.NFKC.String,
	replacing(`(?i)%2e`, "."),
	replacing(`(?i)%2f`, "/"),
	replacing(`(?i)%u002e|%c0%ae|\x{200c}\.`, "."),
	replacing(`[\\∕¥]`, "/"),
	replacing(`\+`, " "),
	replacing(`/+`, "/"),
	replacing(`;[^/]*`, ""),
	replacing(`[\t\r\n]`, ""),
	replacing(` +(/|$)`, "$1"),
	replacing(`([^./])[. ]+(/|$)`, "$1$2"),
	replacing(`(?s)[?#\x00].*`, ""),
}

var nested = rules("api https://a.test/v1/", "admin https://a.test/v1/admin/", "keys https://a.test/v1/admin/keys")

// servedBy is the route whose part of the site an origin takes a path for.
func servedBy(p string) (name string) {
	for i, prefix := range []string{"/v1/", "/v1/admin/", "/v1/admin/keys/"} {
		if strings.HasPrefix(path.Clean(p)+"/", prefix) {
			name = nested[i].Name
		}
	}
	return name
}

// checkOrigin returns whether the path was accepted.
func checkOrigin(t interface{ Fatalf(string, ...any) }, written string, origin []byte) bool {
	i, err := route.Match(nested, "GET", written)
	if err != nil {
		return false
	}
	read := written
	for _, habit := range origin {
		if read = habits[int(habit)%len(habits)](read); servedBy(read) != nested[i].Name {
			t.Fatalf("%q has route %s, and an origin reads it as %q", written, nested[i].Name, read)
		}
	}
	return true
}

var pieces = []string{
	"/", "/", "/", "admin", "admin", "keys", "a", "ADMIN", "%61dmin", "ａdmin", "\u212aeys", ".", "..", "%2e", "%252e", "．", "%u002e", "%c0%ae", "%2f", "%252F", "%5c", `\`,
	"／", "∕", ";", "%3b", "%3f", "%23", "%20", "+", "%09", "%00", "%25", "2e", "\u200c",
}

func TestNoOriginReadsAnAcceptedPathAsAnothers(t *testing.T) {
	accepted := 0
	rapid.Check(t, func(t *rapid.T) {
		for range 100 {
			written := "/v1/" + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 7).Draw(t, "path"), "")
			if checkOrigin(t, written, rapid.SliceOfN(rapid.Byte(), 8, 8).Draw(t, "origin")) {
				accepted++
			}
		}
	})
	if accepted < 1000 {
		t.Errorf("only %d paths were accepted, which shows little", accepted)
	}
}

func FuzzMatch(f *testing.F) {
	for i, piece := range pieces {
		f.Add("/v1/admin/"+piece+piece+"/keys", []byte{0, byte(i), 3})
	}
	f.Fuzz(func(t *testing.T, written string, origin []byte) {
		checkOrigin(t, written, origin[:min(len(origin), 12)])
	})
}
