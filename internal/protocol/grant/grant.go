package grant

import (
	"crypto/ed25519"
	"errors"
	"net/netip"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// audience carries the version.
const audience = "toolcell.dev/egress/v1"

// Grant is what one execution may reach.
type Grant struct {
	// UID and Execution, which is namespace/name, say whose grant it is.
	UID       string `json:"uid"`
	Execution string `json:"execution"`
	// Hosts are rules of package hostrule.
	Hosts []string `json:"hosts"`
	// PrivateCIDRs are the non-public addresses that the hosts may resolve to.
	PrivateCIDRs []netip.Prefix `json:"privateCIDRs,omitempty"`
	Routes       []Route        `json:"routes,omitempty"`
	// SealedTo is the ID of the RouteKey that opens the routes' credentials, and Authority of the one whose CA the sandbox
	// trusts. They differ for a session that has outlived a rotation.
	SealedTo  string    `json:"sealedTo,omitempty"`
	Authority string    `json:"authority,omitempty"`
	Expires   time.Time `json:"-"`
}

type claims struct {
	Grant
	jwt.RegisteredClaims
}

// Sign returns the grant as a token.
func Sign(g Grant, key ed25519.PrivateKey) (string, error) {
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims{g, jwt.RegisteredClaims{
		Audience: jwt.ClaimStrings{audience}, ExpiresAt: jwt.NewNumericDate(g.Expires),
	}})
	token.Header["kid"] = KeyID(key.Public().(ed25519.PublicKey))
	return token.SignedString(key)
}

// Verify returns the grant in a token that one of the keys signed, and that has not expired.
func Verify(token string, keys Keys, now time.Time) (Grant, error) {
	var c claims
	_, err := jwt.ParseWithClaims(token, &c, func(t *jwt.Token) (any, error) {
		for _, key := range keys {
			if t.Header["kid"] == KeyID(key.Public) {
				return key.Public, nil
			}
		}
		return nil, errors.New("the proxy does not have the key that signed it")
	},
		jwt.WithValidMethods([]string{jwt.SigningMethodEdDSA.Alg()}), jwt.WithAudience(audience),
		jwt.WithExpirationRequired(), jwt.WithStrictDecoding(), jwt.WithTimeFunc(func() time.Time { return now }))
	if err != nil {
		return Grant{}, err
	}
	c.Expires = c.ExpiresAt.Time
	return c.Grant, nil
}
