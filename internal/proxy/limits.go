package proxy

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/toolcell/toolcell/internal/protocol/grant"
)

// Limits bound what one replica serves.
type Limits struct {
	// Connections bounds the open connections of all grants together.
	Connections int
	// GrantConnections and GrantBytes bound one grant's open connections, and its bytes in both directions.
	GrantConnections int
	GrantBytes       int64
	// Idle is how long a connection may move no byte.
	Idle time.Duration
}

// routedWeight is how many of a replica's connections a routed one counts as. Its two TLS sessions take some 200 KiB.
const routedWeight = 3

type accounts struct {
	limits Limits
	open   prometheus.Gauge

	mu          sync.Mutex
	connections int
	byUID       map[string]*account
}

// account is what one grant has used. It lasts until the grant expires.
type account struct {
	connections int
	bytes       atomic.Int64
}

// lease is one connection's share of an account.
type lease struct {
	accounts *accounts
	account  *account
	// weight is what it counts as among the replica's connections.
	weight       int
	counters     *prometheus.CounterVec
	idle, expiry *time.Timer
	end          context.CancelCauseFunc
}

func (as *accounts) lease(g grant.Grant, weight int, counters *prometheus.CounterVec) (*lease, error) {
	as.mu.Lock()
	defer as.mu.Unlock()
	a := as.byUID[g.UID]
	if a == nil {
		a = &account{}
		as.byUID[g.UID] = a
		time.AfterFunc(time.Until(g.Expires), func() {
			as.mu.Lock()
			defer as.mu.Unlock()
			delete(as.byUID, g.UID)
		})
	}
	switch {
	case a.bytes.Load() >= as.limits.GrantBytes:
		return nil, as.spent()
	case a.connections >= as.limits.GrantConnections:
		return nil, fmt.Errorf("the execution already has %d connections open, which is the limit", a.connections)
	case as.connections >= as.limits.Connections:
		return nil, failure{errors.New("the proxy is full; add replicas")}
	}
	a.connections++
	as.connections += weight
	as.open.Inc()
	return &lease{accounts: as, account: a, weight: weight, counters: counters}, nil
}

func (as *accounts) spent() error {
	return cut{fmt.Errorf("the execution has moved its limit of %d bytes", as.limits.GrantBytes)}
}

// watch returns a context that ends when the connection breaks a limit, or its grant expires. It precedes any traffic.
func (l *lease) watch(ctx context.Context, expires time.Time) context.Context {
	ctx, l.end = context.WithCancelCause(context.WithoutCancel(ctx))
	idle := l.accounts.limits.Idle
	l.idle = time.AfterFunc(idle, func() { l.end(cut{fmt.Errorf("the connection was idle for %v", idle)}) })
	l.expiry = time.AfterFunc(time.Until(expires), func() { l.end(cut{errors.New("the grant has expired")}) })
	return ctx
}

func (l *lease) expireAt(expires time.Time) { l.expiry.Reset(time.Until(expires)) }

func (l *lease) sent(bytes int64) error     { return l.charge("sent", bytes) }
func (l *lease) received(bytes int64) error { return l.charge("received", bytes) }

func (l *lease) charge(direction string, bytes int64) error {
	if bytes == 0 {
		return nil
	}
	l.idle.Reset(l.accounts.limits.Idle)
	l.counters.WithLabelValues(direction).Add(float64(bytes))
	if l.account.bytes.Add(bytes) > l.accounts.limits.GrantBytes {
		l.end(l.accounts.spent())
		return l.accounts.spent()
	}
	return nil
}

func (l *lease) release() {
	if l.idle != nil {
		l.idle.Stop()
		l.expiry.Stop()
		l.end(nil)
	}
	l.accounts.mu.Lock()
	defer l.accounts.mu.Unlock()
	l.account.connections--
	l.accounts.connections -= l.weight
	l.accounts.open.Dec()
}

// Drain returns once no connection is open, or ctx ends. http.Server does not wait for tunnels.
func (p *Proxy) Drain(ctx context.Context) {
	for {
		p.accounts.mu.Lock()
		open := p.accounts.connections
		p.accounts.mu.Unlock()
		if open == 0 || ctx.Err() != nil {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}
