package e2b

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/internal/front/refusal"
)

// access is what an access token holds. The SDKs send that to a sandbox in place of the API key, so it has the caller's
// token, encrypted. It also has all that a request needs to know of the sandbox, which saves reading the session.
type access struct {
	Token string    `json:"token"`
	UID   types.UID `json:"uid"`
	Tool  string    `json:"tool"`
	// TimeoutSeconds is the longest that a call can have.
	TimeoutSeconds int32 `json:"timeoutSeconds"`
	layout
}

// A tokenKind is the header that a token comes in. Programs hand the traffic token to whoever should reach a sandbox's
// ports, so it must not serve as the other.
type tokenKind string

const (
	accessToken  tokenKind = "X-Access-Token"
	trafficToken tokenKind = "E2B-Traffic-Access-Token"
)

// boundTo is the associated data, which makes a token useless for another sandbox or as the other kind.
func (k tokenKind) boundTo(sandboxID string) []byte { return []byte(string(k) + " " + sandboxID) }

func (a *API) cipher() (cipher.AEAD, error) {
	key, err := a.key()
	if err != nil {
		return nil, fmt.Errorf("reading the gateway's key: %w", err)
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("using the gateway's key: %w", err)
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (a *API) seal(kind tokenKind, sandboxID string, content access) (string, error) {
	aead, err := a.cipher()
	if err != nil {
		return "", err
	}
	plain, err := json.Marshal(content)
	return base64.RawURLEncoding.EncodeToString(aead.Seal(nil, nil, plain, kind.boundTo(sandboxID))), err
}

var errBadAccessToken = refusal.New(http.StatusUnauthorized, "the sandbox's access token is missing or wrong; get a new one with Sandbox.connect")

func (a *API) open(kind tokenKind, sandboxID, token string) (content access, _ error) {
	aead, err := a.cipher()
	if err != nil {
		return content, err
	}
	sealed, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil {
		return content, errBadAccessToken
	}
	plain, err := aead.Open(nil, nil, sealed, kind.boundTo(sandboxID))
	if err != nil {
		return content, errBadAccessToken
	}
	return content, json.Unmarshal(plain, &content)
}

// sandboxPorts are those of the two servers that E2B runs in a sandbox. The SDKs name one in a header.
var sandboxPorts = []string{"", "49983", "49999"}

// OpenAccessToken returns the context for a request that IsForSandbox, and the caller's token, which has yet to be judged.
func (a *API) OpenAccessToken(r *http.Request) (_ context.Context, token string, _ error) {
	kind, id := accessToken, r.Header.Get("E2b-Sandbox-Id")
	if isForContexts(r) {
		kind = trafficToken
	}
	if r.URL.Query().Has("signature") {
		return nil, "", refusal.New(http.StatusUnauthorized, "Toolcell does not serve the signed URLs of uploadUrl and downloadUrl; use files.write and files.read")
	}
	content, err := a.open(kind, id, r.Header.Get(string(kind)))
	if err != nil {
		return nil, "", err
	}
	if !slices.Contains(sandboxPorts, r.Header.Get("E2b-Sandbox-Port")) {
		return nil, "", errPorts
	}
	named, _, _ := r.BasicAuth()
	for _, user := range append(r.URL.Query()["username"], named) {
		if user != "" && user != "user" && user != "toolcell" {
			return nil, "", notServed(fmt.Sprintf("the user %.40q", user), "a sandbox has one user, who is not root, so leave out the option")
		}
	}
	return context.WithValue(r.Context(), sandboxKey{}, sandbox{id: id, access: content}), content.Token, nil
}
