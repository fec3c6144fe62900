package identity

import (
	"encoding/hex"
	"regexp"
	"strings"
)

// keyPrefix and hex are the only form of a key that older E2B SDKs will send.
const keyPrefix = "e2b_"

// maxTokenBytes is several times the size of a ServiceAccount's token.
const maxTokenBytes = 4096

// bearerToken is RFC 6750's form. Nothing else may go into a header of a request to the API server.
var bearerToken = regexp.MustCompile(`^[A-Za-z0-9._~+/-]+=*$`)

// Key spells a token as an API key of E2B's.
func Key(token string) string { return keyPrefix + hex.EncodeToString([]byte(token)) }

// tokenOf takes a token in either spelling.
func tokenOf(key string) (token string, wellFormed bool) {
	token = key
	if encoded, isKey := strings.CutPrefix(key, keyPrefix); isKey {
		decoded, err := hex.DecodeString(encoded)
		if err != nil {
			return "", false
		}
		token = strings.TrimSpace(string(decoded)) // A token that was spelt from a file may end in a newline.
	}
	return token, len(token) <= maxTokenBytes && bearerToken.MatchString(token)
}
