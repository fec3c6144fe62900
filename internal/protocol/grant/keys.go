package grant

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"time"
)

// KeysFile is the name under which Keys are published, as JSON.
const KeysFile = "keys.json"

// retention outlasts the longest grant: a day's timeout, and some slack.
const retention = 25 * time.Hour

// Key is a public key that the proxy accepts.
type Key struct {
	Public ed25519.PublicKey `json:"public"`
	// Retired is when the manager stopped signing with it.
	Retired time.Time `json:"retired,omitzero"`
}

// Keys are all that the proxy accepts.
type Keys []Key

// KeyID names a key in a token.
func KeyID(key ed25519.PublicKey) string {
	sum := sha256.Sum256(key)
	return hex.EncodeToString(sum[:8])
}

// ParseKeys reads published keys.
func ParseKeys(data []byte) (Keys, error) {
	var keys Keys
	if err := json.Unmarshal(data, &keys); err != nil {
		return nil, err
	}
	if len(keys) == 0 || slices.ContainsFunc(keys, func(k Key) bool { return len(k.Public) != ed25519.PublicKeySize }) {
		return nil, errors.New("not a list of Ed25519 public keys")
	}
	return keys, nil
}

// Publish returns the keys in use, followed by the earlier ones for as long as a grant of theirs may be alive.
func (published Keys) Publish(now time.Time, inUse ...ed25519.PrivateKey) Keys {
	var keys Keys
	for _, key := range inUse {
		keys = append(keys, Key{Public: key.Public().(ed25519.PublicKey)})
	}
	for _, old := range published {
		if old.Retired.IsZero() {
			old.Retired = now.UTC().Truncate(time.Second)
		}
		if now.Sub(old.Retired) < retention && !slices.ContainsFunc(keys, func(k Key) bool { return k.Public.Equal(old.Public) }) {
			keys = append(keys, old)
		}
	}
	return keys
}
