package identity

import (
	"strings"
	"testing"

	"golang.org/x/net/http/httpguts"
)

func TestBothSpellingsGiveTheToken(t *testing.T) {
	const token = "eyJh.eyJz-_.c2ln"
	for _, key := range []string{token, Key(token), Key(token + "\n"), keyPrefix + strings.ToUpper(Key(token)[len(keyPrefix):])} {
		if got, wellFormed := tokenOf(key); got != token || !wellFormed {
			t.Errorf("tokenOf(%q) = %q, %t", key, got, wellFormed)
		}
	}
	for _, key := range []string{"", "e2b_", "e2b_abc", "e2b_zz", "two words", Key("a\r\nImpersonate-User: admin"), strings.Repeat("a", maxTokenBytes+1)} {
		if _, wellFormed := tokenOf(key); wellFormed {
			t.Errorf("%.40q is taken for a token", key)
		}
	}
}

func FuzzTokenOf(f *testing.F) {
	for _, seed := range []string{"", "a.b.c", Key("a.b.c"), Key("a\nb"), "e2b_0", "a=b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, key string) {
		token, wellFormed := tokenOf(key)
		if !wellFormed {
			return
		}
		if token == "" || strings.ContainsAny(token, " \t,") || !httpguts.ValidHeaderFieldValue(token) {
			t.Errorf("%q would not stay one token in a header", token)
		}
		if again, _ := tokenOf(Key(token)); again != token {
			t.Errorf("%q came back from its key as %q", token, again)
		}
	})
}
