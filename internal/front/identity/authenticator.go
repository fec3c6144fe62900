package identity

import (
	"context"
	"crypto/sha256"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/utils/lru"

	"github.com/toolcell/toolcell/internal/front/budget"
	"github.com/toolcell/toolcell/internal/front/refusal"
	"github.com/toolcell/toolcell/pkg/client"
)

const (
	// trustedFor is how long a token that was good is let in without asking again. The API server still judges each thing
	// that is done with it.
	trustedFor = 10 * time.Second
	// remembered bounds the tokens that are kept in memory.
	remembered = 4096
	// A source address can have so many unknown tokens put to the API server: each second, and at once.
	guessesPerSecond, guessesAtOnce = 50, 500
	reviewTimeout                   = 10 * time.Second
)

// Authenticator is safe for concurrent use.
type Authenticator struct {
	cluster *rest.Config
	// known holds a *knownToken by its hash.
	known *lru.Cache
	// guesses are by source address.
	guesses *budget.Rates
	reviews singleflight.Group
}

type knownToken struct {
	caller   *Caller
	reviewed atomic.Pointer[time.Time]
}

// NewAuthenticator takes only the address and the CA from cluster. It drops every credential, and any impersonation.
func NewAuthenticator(cluster *rest.Config) *Authenticator {
	return &Authenticator{cluster: rest.AnonymousClientConfig(cluster), known: lru.New(remembered), guesses: budget.NewRates(guessesPerSecond, guessesAtOnce)}
}

// Authenticate takes a key in either spelling, and the address that it came from.
func (a *Authenticator) Authenticate(ctx context.Context, key, source string) (*Caller, error) {
	token, wellFormed := tokenOf(key)
	if !wellFormed {
		return nil, refusal.BadKey()
	}
	hash := sha256.Sum256([]byte(token))
	entry, _ := a.known.Get(hash)
	known, _ := entry.(*knownToken)
	if known != nil && time.Since(*known.reviewed.Load()) < trustedFor {
		return known.caller, nil
	}
	caller, err, _ := a.reviews.Do(string(hash[:]), func() (any, error) {
		// A token that has been good is exempt, since behind an Ingress it shares its address with whoever guesses.
		if known == nil && !a.guesses.Allow(source) {
			return nil, refusal.New(http.StatusTooManyRequests, "too many new or wrong keys have come from this address; try again in a moment")
		}
		// Other requests may be waiting for this answer, so it does not end with the first.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reviewTimeout)
		defer cancel()
		caller, err := a.review(ctx, token)
		if err != nil {
			if status := refusal.Of(err).Status; status == http.StatusUnauthorized || status == http.StatusForbidden {
				a.known.Remove(hash)
			}
			return nil, err
		}
		if known == nil {
			known = &knownToken{caller: caller}
		}
		known.reviewed.Store(new(time.Now()))
		a.known.Add(hash, known)
		return known.caller, nil
	})
	if err != nil {
		return nil, err
	}
	return caller.(*Caller), nil
}

// review asks the API server who has the token. So the namespace never rests on what a token says of itself.
func (a *Authenticator) review(ctx context.Context, token string) (*Caller, error) {
	config := rest.CopyConfig(a.cluster)
	config.BearerToken = token
	asking, err := client.New(config, "")
	if err != nil {
		return nil, err
	}
	name, err := asking.Caller(ctx)
	if apierrors.IsUnauthorized(err) {
		return nil, refusal.BadKey()
	} else if err != nil {
		return nil, &refusal.Error{Status: http.StatusServiceUnavailable, Message: "the gateway could not have the key checked; try again later", Cause: err}
	}
	account, isServiceAccount := strings.CutPrefix(name, "system:serviceaccount:")
	namespace, _, _ := strings.Cut(account, ":")
	if !isServiceAccount || namespace == "" {
		return nil, refusal.New(http.StatusForbidden, "the token must be a ServiceAccount's, whose namespace is then served; make one with: kubectl toolcell key SERVICEACCOUNT")
	}
	inNamespace, err := client.New(config, namespace)
	return &Caller{Name: name, Token: token, Client: inNamespace}, err
}
