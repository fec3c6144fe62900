package permit

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/toolcell/toolcell/internal/protocol/grant"
)

var (
	key, otherKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, 32)), ed25519.NewKeyFromSeed(bytes.Repeat([]byte{2}, 32))
	now           = time.Unix(1_800_000_000, 0)
	keys          = grant.Keys{}.Publish(now, key)
	upload        = Permit{
		Method: http.MethodPut, Namespace: "team", Execution: "uid", Object: Input(0),
		Expires: now.Unix() + 60, Size: 5, Quota: 100, SHA256: strings.Repeat("a", 64),
	}
)

func verify(method, target string, keys grant.Keys, now time.Time) (Permit, error) {
	parsed, err := url.ParseRequestURI(target)
	if err != nil {
		return Permit{}, ErrUnsigned // net/http would have refused it.
	}
	return Verify(method, parsed, keys, now)
}

func TestAnAlteredURLIsRefused(t *testing.T) {
	signed := upload.Sign(key)
	for name, change := range map[string][2]string{
		"another namespace":     {"/team/", "/other/"},
		"another execution":     {"/uid/", "/uid2/"},
		"another object":        {"/in-0", "/in-1"},
		"the whole execution":   {"/in-0", ""},
		"a path with dots":      {"/uid/", "/other/../uid/"},
		"a larger size":         {"size=5", "size=6"},
		"another spelling":      {"size=5", "size=05"},
		"a second size":         {"size=5", "size=5&size=6"},
		"a larger quota":        {"quota=100", "quota=1000"},
		"another hash":          {"sha256=a", "sha256=b"},
		"a later expiry":        {"expires=1", "expires=2"},
		"no expiry":             {"expires=1800000060&", ""},
		"an unknown parameter":  {"?", "?a=b&"},
		"an added parameter":    {"?", "?prefix=in&"},
		"no signature":          {"signature=", "timeout="},
		"a broken query":        {"?", "?%zz&"},
		"a signature with a LF": {"signature=", "signature=%0A"},
	} {
		t.Run(name, func(t *testing.T) {
			altered := strings.Replace(signed, change[0], change[1], 1)
			if p, err := verify(http.MethodPut, altered, keys, now); !errors.Is(err, ErrUnsigned) || p != (Permit{}) {
				t.Errorf("%s gave %+v, %v", altered, p, err)
			}
		})
	}
}

func TestVerify(t *testing.T) {
	download := Permit{Method: http.MethodGet, Namespace: "team", Execution: "uid", Object: Output("a/b.csv")}
	for name, c := range map[string]struct {
		permit         Permit
		method, suffix string
		keys           grant.Keys
		later          time.Duration
		want           error
	}{
		"a Kubernetes client may add its timeout": {permit: upload, method: "PUT", suffix: "&timeout=32s", keys: keys},
		"any published key will do":               {permit: upload, method: "PUT", keys: grant.Keys{}.Publish(now, otherKey, key)},
		"a HEAD passes for a GET":                 {permit: download, method: "HEAD", keys: keys},
		"a download does not expire":              {permit: download, method: "GET", keys: keys, later: 1e6 * time.Hour},
		"an upload holds in its last second":      {permit: upload, method: "PUT", keys: keys, later: 59 * time.Second},
		"and then expires":                        {permit: upload, method: "PUT", keys: keys, later: time.Minute, want: ErrExpired},
		"an upload cannot be read":                {permit: upload, method: "GET", keys: keys, want: ErrUnsigned},
		"a download cannot be replaced":           {permit: download, method: "PUT", keys: keys, want: ErrUnsigned},
		"nor deleted":                             {permit: download, method: "DELETE", keys: keys, want: ErrUnsigned},
		"another key is refused":                  {permit: upload, method: "PUT", keys: grant.Keys{}.Publish(now, otherKey), want: ErrUnsigned},
		"without keys all is refused":             {permit: upload, method: "PUT", want: ErrUnsigned},
		"a name with a dot is refused, if signed": {permit: Permit{Method: "GET", Namespace: "a", Execution: "b", Object: "c.tmp"}, method: "GET", keys: keys, want: ErrUnsigned},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := verify(c.method, c.permit.Sign(key)+c.suffix, c.keys, now.Add(c.later))
			if !errors.Is(err, c.want) || err == nil && got != c.permit {
				t.Errorf("got %+v, %v; want the error %v", got, err, c.want)
			}
		})
	}
}

func drawPermit(t *rapid.T) Permit {
	parts := rapid.SliceOfN(rapid.StringMatching(`[a-z0-9-]{1,63}`), 0, 3).
		Filter(func(parts []string) bool { return len(parts) != 1 }).Draw(t, "path")
	parts = append(parts, "", "", "")
	number := rapid.Int64Min(0)
	return Permit{
		Method:    rapid.SampledFrom([]string{http.MethodGet, http.MethodPut, http.MethodDelete}).Draw(t, "method"),
		Namespace: parts[0], Execution: parts[1], Object: parts[2],
		Expires: rapid.OneOf(rapid.Just[int64](0), rapid.Int64Min(now.Unix()+1)).Draw(t, "expires"),
		Size:    number.Draw(t, "size"), Quota: number.Draw(t, "quota"), Await: number.Draw(t, "await"),
		SHA256: rapid.String().Draw(t, "sha256"), Prefix: rapid.String().Draw(t, "prefix"),
	}
}

// checkSameOrRefused lets an altered URL pass only if it says exactly what was signed, as with another escape of a letter.
func checkSameOrRefused(t rapid.TB, signed Permit, method, altered string) {
	got, err := verify(method, altered, keys, now)
	if err != nil {
		return
	}
	if method == http.MethodHead {
		method = http.MethodGet
	}
	original, _ := url.ParseRequestURI(signed.Sign(key))
	parsed, _ := url.ParseRequestURI(altered)
	query := parsed.Query()
	query.Del("timeout")
	if got != signed || method != signed.Method || parsed.Path != original.Path || !reflect.DeepEqual(query, original.Query()) {
		t.Fatalf("%s %s passed as %+v, where %+v was signed", method, altered, got, signed)
	}
}

func TestASignedURLPermitsWhatWasSignedAndNothingElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawPermit(t)
		signed := p.Sign(key)
		if got, err := verify(p.Method, signed, keys, now); got != p || err != nil {
			t.Fatalf("%s gave %+v, %v", signed, got, err)
		}
		checkSameOrRefused(t, p, drawPermit(t).Method, signed)
		for range 20 {
			start := rapid.IntRange(0, len(signed)).Draw(t, "start")
			end := min(len(signed), start+rapid.IntRange(0, 4).Draw(t, "length"))
			checkSameOrRefused(t, p, p.Method, signed[:start]+rapid.StringMatching(`[ -~]{0,4}`).Draw(t, "text")+signed[end:])
		}
	})
}

func FuzzVerify(f *testing.F) {
	signed := upload.Sign(key)
	f.Add(http.MethodPut, signed)
	f.Add(http.MethodHead, signed+"&timeout=1s")
	f.Add(http.MethodPut, strings.Replace(signed, "team", "%74eam", 1))
	f.Add(http.MethodGet, "/v1?signature=")
	f.Fuzz(func(t *testing.T, method, target string) { checkSameOrRefused(t, upload, method, target) })
}

func TestEveryOutputHasANameOfItsOwnThatTheStoreAccepts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.String().Draw(t, "a"), rapid.String().Draw(t, "b")
		if !pathPattern.MatchString("/v1/team/uid/"+Output(a)) || strings.HasPrefix(Output(a), InputPrefix) || (Output(a) == Output(b)) != (a == b) {
			t.Fatalf("the names are %q and %q", Output(a), Output(b))
		}
	})
}
