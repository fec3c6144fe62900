package transfer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

const (
	// storePatience is how long the store may fail before a transfer is given up. It outlasts a restart.
	storePatience = time.Minute
	// permitLifetime covers clocks that differ between nodes. The store looks at it when a request begins.
	permitLifetime = 10 * time.Minute
	// requestTimeout bounds a request that moves no file.
	requestTimeout = permit.LongestWait + 10*time.Second
	// maxRemovals is how many run at once, since a namespace's deletion asks for all of its own.
	maxRemovals = 4
)

// Access leads to the store.
type Access interface {
	// Address is the store's host and port, or empty if it is not installed.
	Address(context.Context) string
	Sign(context.Context, permit.Permit) (pathAndQuery string, _ error)
}

var errNotInstalled = errors.New("it is not installed")

// store is a client of the store.
type store struct {
	access   Access
	client   *http.Client
	removals chan struct{}
	// failingSince is shared by all transfers, so that a store which has long been down delays no further call.
	failingSince atomic.Pointer[time.Time]
}

func newStore(access Access) *store {
	return &store{access: access, removals: make(chan struct{}, maxRemovals), client: &http.Client{
		Transport: &http.Transport{
			DialContext: (&net.Dialer{Timeout: 3 * time.Second}).DialContext, DisableCompression: true,
			MaxIdleConnsPerHost: 16, IdleConnTimeout: 5 * time.Second,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// do returns the body of a success. An error that is a *permit.Refusal is final, and any other may pass.
func (s *store) do(ctx context.Context, p permit.Permit, content io.Reader) (io.ReadCloser, error) {
	address := s.access.Address(ctx)
	if address == "" {
		return nil, errNotInstalled
	}
	p.Expires = time.Now().Add(permitLifetime).Unix()
	signed, err := s.access.Sign(ctx, p)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, p.Method, "http://"+address+signed, content)
	if err != nil {
		return nil, err
	}
	if content != nil {
		request.ContentLength = p.Size
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		s.failingSince.Store(nil)
		return response.Body, nil
	}
	defer response.Body.Close()
	refusal := &permit.Refusal{Message: response.Status}
	_ = json.NewDecoder(io.LimitReader(response.Body, 4<<10)).Decode(refusal) // The status stands for a body that is not one.
	switch refusal.Code = response.StatusCode; refusal.Code {
	case permit.WrongContent, permit.Gone, permit.Full:
		s.failingSince.Store(nil)
		return nil, refusal
	}
	return nil, fmt.Errorf("it answered: %s", refusal.Message) // Even a refused signature passes, while a new key is on its way.
}

// withoutURL keeps a signature out of messages and logs.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

// isHopeless notes a failure, and says whether it is time to give up.
func (s *store) isHopeless(err error) bool {
	now := time.Now()
	s.failingSince.CompareAndSwap(nil, &now)
	since := s.failingSince.Load()
	return errors.Is(err, errNotInstalled) || (since != nil && time.Since(*since) > storePatience)
}

func (s *store) list(ctx context.Context, p permit.Permit, into any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := s.do(ctx, p, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	return json.NewDecoder(body).Decode(into)
}

func (s *store) remove(ctx context.Context, p permit.Permit) error {
	s.removals <- struct{}{}
	defer func() { <-s.removals }()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	body, err := s.do(ctx, p, nil)
	if err != nil {
		return err
	}
	return body.Close()
}

// refusalCode is 0 for an error that is no refusal of the store's.
func refusalCode(err error) int {
	if refusal, ok := errors.AsType[*permit.Refusal](err); ok {
		return refusal.Code
	}
	return 0
}
