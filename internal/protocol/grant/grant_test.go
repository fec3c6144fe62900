package grant_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/toolcell/toolcell/internal/protocol/grant"
)

var now = time.Unix(1700000000, 0)

func key(n byte) ed25519.PrivateKey { return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{n}, 32)) }

func TestOnlyAnIntactLiveGrantIsAccepted(t *testing.T) {
	keys := grant.Keys{}.Publish(now, key(2), key(1))
	want := grant.Grant{UID: "u", Execution: "n/e", Hosts: []string{"a.test"}, PrivateCIDRs: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}, Expires: now.Add(time.Minute)}
	signed := func(token string, err error) string {
		if err != nil {
			t.Fatal(err)
		}
		return token
	}
	good := signed(grant.Sign(want, key(1)))
	if got, err := grant.Verify(good, keys, now); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
	made := func(method jwt.SigningMethod, secret any, claims jwt.MapClaims) string {
		token := jwt.NewWithClaims(method, claims)
		token.Header["kid"] = grant.KeyID(keys[1].Public)
		return signed(token.SignedString(secret))
	}
	wide := jwt.MapClaims{"aud": "toolcell.dev/egress/v1", "exp": want.Expires.Unix(), "hosts": []string{"*"}}
	control := made(jwt.SigningMethodEdDSA, key(1), wide)
	if _, err := grant.Verify(control, keys, now); err != nil {
		t.Fatal(err)
	}
	for name, token := range map[string]string{
		"it is missing":               "",
		"it has expired":              signed(grant.Sign(grant.Grant{Expires: now}, key(1))),
		"its claims are altered":      control[:strings.LastIndex(control, ".")] + good[strings.LastIndex(good, "."):],
		"another key signed it":       signed(grant.Sign(want, key(3))),
		"another key uses a known ID": made(jwt.SigningMethodEdDSA, key(3), wide),
		"it is unsigned":              made(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, wide),
		"it has another algorithm":    made(jwt.SigningMethodHS256, []byte(keys[1].Public), wide),
		"it never expires":            made(jwt.SigningMethodEdDSA, key(1), jwt.MapClaims{"aud": wide["aud"]}),
		"it is of another version":    made(jwt.SigningMethodEdDSA, key(1), jwt.MapClaims{"aud": "toolcell.dev/egress/v2", "exp": wide["exp"]}),
	} {
		if got, err := grant.Verify(token, keys, now); err == nil || got.Hosts != nil {
			t.Errorf("a grant is accepted though %s", name)
		}
	}
}

func TestARetiredKeyOutlastsTheLongestGrant(t *testing.T) {
	keys := grant.Keys{}.Publish(now, key(1), key(2))
	for hours, want := range []int{0: 3, 24: 3, 25: 2} {
		if keys = keys.Publish(now.Add(time.Duration(hours)*time.Hour), key(2), key(3)); want != 0 && len(keys) != want {
			t.Errorf("after %d hours there are %d keys", hours, len(keys))
		}
	}
}

func FuzzParseKeys(f *testing.F) {
	published, _ := json.Marshal(grant.Keys{}.Publish(now, key(1)))
	for _, seed := range []string{string(published), `[]`, `[{"public":"AA=="}]`, `[null]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		keys, err := grant.ParseKeys(data)
		if (err == nil) != (len(keys) > 0) || (err == nil && len(keys[len(keys)-1].Public) != ed25519.PublicKeySize) {
			t.Fatalf("got %v, %v", keys, err)
		}
	})
}
