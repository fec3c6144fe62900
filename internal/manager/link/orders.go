package link

import (
	"context"
	"io"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// dueOrder is one that the runner still lacks. Its name tells it from other orders.
type dueOrder struct {
	name string
	wire.Order
}

// repetition is when an order is to be sent again, and how long after that.
type repetition struct {
	at       time.Time
	interval time.Duration
}

func (l *link) due() (orders []dueOrder) {
	l.mu.Lock()
	defer l.mu.Unlock()
	add := func(name string, order wire.Order) []dueOrder {
		order.Instance = l.known.Instance
		return append(orders, dueOrder{name, order})
	}
	switch {
	case l.known.Restarted || l.known.PodGone:
		return nil
	case !l.known.Connected || l.stateStale:
		return []dueOrder{{name: "state"}}
	case l.seal != nil && !l.checkingSeal:
		return add("seal", wire.Order{Seal: l.seal})
	case l.prestart != nil && l.known.Prestart == nil && !l.known.Used && (l.prestart.Job.Network == nil || l.known.Seal.Sealed):
		return add("prestart", wire.Order{Prestart: l.prestart})
	}
	session, renewal := l.known.Session, l.known.Renewal
	if session != nil && session.Open && renewal != nil && !session.Has(*renewal) {
		orders = add("renewal", wire.Order{Renewal: renewal})
	}
	for _, j := range l.jobs {
		if order, name := j.due(); name != "" {
			orders = add(name, order)
		}
		if session != nil && j.missesFrames() && !j.known.Released {
			orders = add("replay "+j.want.ID, wire.Order{JobID: j.want.ID, Replay: j.firstMissing()})
		}
	}
	return orders
}

// sendOrders sends what is due, and again at growing intervals for as long as it stays due.
func (l *link) sendOrders(ctx context.Context, w io.Writer) {
	var sent map[string]repetition
	for {
		if ping, due := l.nextPing(); due && l.write(w, ping) != nil {
			return
		}
		stillDue := map[string]repetition{}
		for _, order := range l.due() {
			again, wasSent := sent[order.name]
			if !wasSent {
				again.interval = repeatAfter
			}
			if !time.Now().Before(again.at) {
				if l.write(w, order.Order) != nil {
					return
				}
				again = repetition{time.Now().Add(again.interval), min(2*again.interval, 10*time.Second)}
			}
			stillDue[order.name] = again
		}
		sent = stillDue

		instance, next := l.nextRelease()
		if !next.IsZero() && !time.Now().Before(next) {
			if l.write(w, wire.Order{Instance: instance}) != nil {
				return
			}
			continue
		}
		for _, again := range sent {
			if next.IsZero() || again.at.Before(next) {
				next = again.at
			}
		}
		var alarm <-chan time.Time
		if !next.IsZero() {
			alarm = time.After(time.Until(next))
		}
		select {
		case <-l.ordersDue:
		case <-alarm:
		case <-l.closed:
			// If this is lost, the deletion of the Pod ends the runner.
			_ = l.write(w, wire.Order{Instance: l.view("").Instance, Exit: true})
			return
		case <-ctx.Done():
			return
		}
	}
}

// write sends an order in the runner's protocol, or in both until that is known. It takes the releases along.
func (l *link) write(w io.Writer, order wire.Order) (err error) {
	l.mu.Lock()
	version := l.version
	if order.Instance != "" {
		order.Release, l.releases = l.releases, nil
	}
	l.mu.Unlock()
	if version != wire.Version1 {
		err = wire.WriteOrder(w, order)
	}
	if version != wire.Version && err == nil {
		err = wire.WriteOrderVersion1(w, order)
	}
	return err
}
