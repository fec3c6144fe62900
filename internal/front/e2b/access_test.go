package e2b

import (
	"bytes"
	"encoding/base64"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func apiWithKey(fill byte) *API {
	return New(Options{MaxUploadBytes: 1000, MaxSpoolBytes: 1000}, func() ([]byte, error) { return bytes.Repeat([]byte{fill}, 32), nil })
}

func TestAnAccessTokenOpensOnlyItsOwnSandbox(t *testing.T) {
	const callersToken = "the.callers.token"
	whole, err := apiWithKey(1).seal(accessToken, "e2b-a", access{Token: callersToken})
	traffic, trafficErr := apiWithKey(1).seal(trafficToken, "e2b-a", access{Token: callersToken})
	if err := errors.Join(err, trafficErr); err != nil {
		t.Fatal(err)
	}
	if raw, _ := base64.RawURLEncoding.DecodeString(whole); bytes.Contains(raw, []byte(callersToken)) {
		t.Error("the access token shows the caller's")
	}
	for _, c := range []struct {
		name, path, sandbox string
		key                 byte
		header              tokenKind
		token               string
		opens               bool
	}{
		{"on another replica", "/files", "e2b-a", 1, accessToken, whole, true},
		{"the traffic token, for contexts", "/contexts/a/restart", "e2b-a", 1, trafficToken, traffic, true},
		{"for another sandbox", "/files", "e2b-b", 1, accessToken, whole, false},
		{"under another key", "/files", "e2b-a", 2, accessToken, whole, false},
		{"cut short", "/files", "e2b-a", 1, accessToken, whole[:len(whole)-4], false},
		{"the traffic token in its place", "/files", "e2b-a", 1, accessToken, traffic, false},
		{"the traffic token alone", "/execute", "e2b-a", 1, trafficToken, traffic, false},
	} {
		r := httptest.NewRequest(http.MethodGet, c.path, nil)
		r.Header.Set("E2b-Sandbox-Id", c.sandbox)
		r.Header.Set(string(c.header), c.token)
		if _, token, err := apiWithKey(c.key).OpenAccessToken(r); (token == callersToken) != c.opens || errors.Is(err, errBadAccessToken) == c.opens {
			t.Errorf("%s: got %q, %v", c.name, token, err)
		}
	}
}

func FuzzOpenAccessToken(f *testing.F) {
	for _, seed := range []string{"", "A", "AAAA", strings.Repeat("A", 64), "e30", "!"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, token string) {
		if _, err := apiWithKey(1).open(accessToken, "e2b-a", token); !errors.Is(err, errBadAccessToken) {
			t.Errorf("a token that was never sealed gave %v", err)
		}
	})
}
