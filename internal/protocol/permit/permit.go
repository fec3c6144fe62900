package permit

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/grant"
)

// Permit is one request that the store will obey.
type Permit struct {
	Method string
	// Namespace and Execution, which is a UID, are empty in a request about the whole store. Object is empty in one about
	// a whole execution.
	Namespace, Execution, Object string
	// Expires is in Unix seconds. With 0, the permit lasts as long as its key.
	Expires int64

	// Size and SHA256 are the content of a PUT, and Quota the most bytes that its namespace may then hold.
	Size, Quota int64
	SHA256      string

	// Await has the list of an execution's objects held back until there are that many, or for at most LongestWait. It
	// is refused as Full unless the execution could come to hold Size bytes in all, within Quota.
	Await int64

	// Prefix narrows a DELETE.
	Prefix string
}

// LongestWait is how long a list is held back.
const LongestWait = 5 * time.Second

// The errors of Verify. Their texts are for the caller.
var (
	ErrUnsigned = errors.New("the URL is not one that Toolcell signed for this method; take it unchanged from the execution's status")
	ErrExpired  = errors.New("the URL has expired; create another execution")
)

const signatureParameter = "signature"

var signatureEncoding = base64.RawURLEncoding.Strict()

// Sign returns the path and the query of the request, on the store itself.
func (p Permit) Sign(key ed25519.PrivateKey) string {
	query := p.query()
	query.Set(signatureParameter, signatureEncoding.EncodeToString(ed25519.Sign(key, p.signedText())))
	return p.path() + "?" + query.Encode()
}

func (p Permit) path() string { return path.Join("/v1", p.Namespace, p.Execution, p.Object) }

func (p *Permit) numbers() map[string]*int64 {
	return map[string]*int64{"expires": &p.Expires, "size": &p.Size, "quota": &p.Quota, "await": &p.Await}
}

func (p *Permit) texts() map[string]*string {
	return map[string]*string{"sha256": &p.SHA256, "prefix": &p.Prefix}
}

func (p Permit) query() url.Values {
	query := url.Values{}
	for name, number := range p.numbers() {
		if *number != 0 {
			query.Set(name, strconv.FormatInt(*number, 10))
		}
	}
	for name, text := range p.texts() {
		if *text != "" {
			query.Set(name, *text)
		}
	}
	return query
}

func (p Permit) signedText() []byte {
	return []byte("toolcell.dev/store\n" + p.Method + "\n" + p.path() + "\n" + p.query().Encode())
}

// pathPattern admits no dot, so each part is safe as the name of a file.
var pathPattern = regexp.MustCompile(`^/v1(?:/([a-z0-9-]{1,63})/([a-z0-9-]{1,63})(?:/([a-z0-9-]{1,63}))?)?$`)

// Verify returns the permit of a request that one of the keys signed, and that has not expired. A HEAD passes for a GET.
func Verify(method string, target *url.URL, keys grant.Keys, now time.Time) (Permit, error) {
	parts := pathPattern.FindStringSubmatch(target.Path)
	query, err := url.ParseQuery(target.RawQuery)
	if parts == nil || err != nil {
		return Permit{}, ErrUnsigned
	}
	p := Permit{Method: method, Namespace: parts[1], Execution: parts[2], Object: parts[3]}
	if method == http.MethodHead {
		p.Method = http.MethodGet
	}
	for name, number := range p.numbers() {
		*number, _ = strconv.ParseInt(query.Get(name), 10, 64) // The comparison below refuses what is not a number.
	}
	for name, text := range p.texts() {
		*text = query.Get(name)
	}
	signature, err := signatureEncoding.DecodeString(query.Get(signatureParameter))
	query.Del("timeout") // Kubernetes clients add it by themselves.
	exact := p.query()
	exact.Set(signatureParameter, signatureEncoding.EncodeToString(signature))
	signedBy := func(key grant.Key) bool { return ed25519.Verify(key.Public, p.signedText(), signature) }

	switch {
	case err != nil || query.Encode() != exact.Encode() || !slices.ContainsFunc(keys, signedBy):
		return Permit{}, ErrUnsigned
	case p.Expires != 0 && now.Unix() >= p.Expires:
		return Permit{}, ErrExpired
	}
	return p, nil
}
