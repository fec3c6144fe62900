package grant

import (
	"crypto/ecdh"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hpke"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
)

// RouteKeysFile is the name under which RouteKeys are given to the proxy, as JSON.
const RouteKeysFile = "route-keys.json"

// RouteKey is what the manager and the proxy share for routes: the key that credentials are sealed to, and the CA. It is
// derived from a signing key, so both rotate together. The signing key cannot be derived from it.
type RouteKey struct {
	// ID is the signing key's.
	ID   string `json:"id"`
	Seed []byte `json:"seed"`
}

// RouteKeyOf always gives the same for one signing key.
func RouteKeyOf(signing ed25519.PrivateKey) RouteKey {
	return RouteKey{ID: KeyID(signing.Public().(ed25519.PublicKey)), Seed: derive(signing.Seed(), "routes")}
}

func derive(seed []byte, purpose string) []byte {
	derived, err := hkdf.Key(sha256.New, seed, nil, "toolcell.dev/"+purpose, sha256.Size)
	if err != nil {
		panic(err) // Only a length can be wrong.
	}
	return derived
}

// Seal encrypts a credential, so that it opens only for that route in a grant of that UID.
func (k RouteKey) Seal(uid string, route Route, value string) ([]byte, error) {
	key, err := k.sealingKey()
	if err != nil {
		return nil, err
	}
	return hpke.Seal(key.PublicKey(), hpke.HKDFSHA256(), hpke.AES256GCM(), sealedFor(uid, route), []byte(value))
}

// Open returns a route's credential.
func (k RouteKey) Open(uid string, route Route) (string, error) {
	key, err := k.sealingKey()
	if err != nil {
		return "", err
	}
	value, err := hpke.Open(key, hpke.HKDFSHA256(), hpke.AES256GCM(), sealedFor(uid, route), route.Credential)
	return string(value), err
}

func (k RouteKey) sealingKey() (hpke.PrivateKey, error) {
	return hpke.DHKEM(ecdh.X25519()).DeriveKeyPair(derive(k.Seed, "credentials"))
}

func sealedFor(uid string, route Route) []byte {
	return []byte(uid + " " + route.Name + " " + route.URL)
}

// RouteKeys are all that the proxy has.
type RouteKeys []RouteKey

// ParseRouteKeys reads what the manager gave the proxy.
func ParseRouteKeys(data []byte) (RouteKeys, error) {
	var keys RouteKeys
	if json.Unmarshal(data, &keys) != nil || len(keys) == 0 || slices.ContainsFunc(keys, func(k RouteKey) bool { return len(k.Seed) != sha256.Size }) {
		return nil, errors.New("not a list of route keys")
	}
	return keys, nil
}

// Find returns the key with an ID.
func (keys RouteKeys) Find(id string) (_ RouteKey, found bool) {
	if i := slices.IndexFunc(keys, func(k RouteKey) bool { return k.ID == id }); i >= 0 {
		return keys[i], true
	}
	return RouteKey{}, false
}

// For returns the route keys of the published signing keys: of those in use, and of each earlier one that it has.
func (keys RouteKeys) For(published Keys, inUse ...ed25519.PrivateKey) (kept RouteKeys) {
	var known RouteKeys
	for _, signing := range inUse {
		known = append(known, RouteKeyOf(signing))
	}
	known = append(known, keys...)
	for _, signing := range published {
		if key, found := known.Find(KeyID(signing.Public)); found {
			kept = append(kept, key)
		}
	}
	return kept
}
