package runner

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/relay"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// traffic tells of each request and byte to the tallies that are open at that moment. A session's calls each have their
// own. Nothing says which process made a connection, so a call's tallies hold all that moved while it ran.
type traffic struct {
	mu   sync.Mutex
	open []*tallies
}

// tallies counts traffic by destination, route, method and decision. The lock of its traffic guards it.
type tallies struct {
	traffic *traffic
	emit    Emit
	egress  wire.Egress
	// sending is set while a change waits to be sent, and pause is how long the next one will.
	sending *time.Timer
	pause   time.Duration
}

// startTallies sends the tallies as they change, so that they survive the container, but ever more rarely, so that
// they do not fill its log.
func (tr *traffic) startTallies(emit Emit) *tallies {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	t := &tallies{traffic: tr, emit: emit, pause: 50 * time.Millisecond}
	tr.open = append(tr.open, t)
	return t
}

// finish sends what has not been sent, and counts no further.
func (t *tallies) finish() {
	t.traffic.mu.Lock()
	defer t.traffic.mu.Unlock()
	t.traffic.open = slices.DeleteFunc(t.traffic.open, func(other *tallies) bool { return other == t })
	t.send()
}

func (t *tallies) send() {
	if t.sending != nil {
		t.sending.Stop()
		t.emit(wire.Frame{Egress: &wire.Egress{Tallies: slices.Clone(t.egress.Tallies), Omitted: t.egress.Omitted}})
		t.sending, t.pause = nil, t.pause+t.pause/4
	}
}

func (t *tallies) add(more wire.Tally) {
	i := slices.IndexFunc(t.egress.Tallies, func(known wire.Tally) bool {
		return known.Host == more.Host && known.Port == more.Port && known.Decision == more.Decision &&
			known.Route == more.Route && known.Method == more.Method
	})
	switch {
	case i >= 0:
		known := &t.egress.Tallies[i]
		known.Requests += more.Requests
		known.Cut += more.Cut
		known.Why = cmp.Or(known.Why, more.Why)
		known.BytesSent += more.BytesSent
		known.BytesReceived += more.BytesReceived
	case len(t.egress.Tallies) < wire.MaxTallies:
		t.egress.Tallies = append(t.egress.Tallies, more)
	case more.Requests == 0:
		return
	default:
		t.egress.Omitted += more.Requests
	}
	if t.sending == nil {
		t.sending = time.AfterFunc(t.pause, func() {
			t.traffic.mu.Lock()
			defer t.traffic.mu.Unlock()
			t.send()
		})
	}
}

// count records a request by the proxy's answer, and returns the meters for its bytes.
func (tr *traffic) count(asked string, answer http.Header) (sent, received relay.Meter) {
	return tr.countAs(tallyOf(asked, answer))
}

// tallyOf is the empty tally that the proxy's answer belongs to.
func tallyOf(asked string, answer http.Header) wire.Tally {
	target := cmp.Or(answer.Get(wire.TargetHeader), asked)
	host, portText, err := net.SplitHostPort(target)
	if err != nil {
		host, portText = target, "80"
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		port = 0 // A bad port was refused.
	}
	return reported(wire.Tally{Host: fmt.Sprintf("%.253s", host), Port: int32(port)}, wire.Report{
		Route: answer.Get(wire.RouteHeader), Method: answer.Get(wire.MethodHeader),
		Decision: wire.Decision(answer.Get(wire.DecisionHeader)), Why: answer.Get(wire.WhyHeader),
	})
}

// reported gives the tally of a destination what the proxy says of one request, within bounds.
func reported(tally wire.Tally, report wire.Report) wire.Tally {
	tally.Route, tally.Method = fmt.Sprintf("%.63s", report.Route), fmt.Sprintf("%.16s", report.Method)
	tally.Decision, tally.Why = cmp.Or(report.Decision, wire.Failed), fmt.Sprintf("%.400s", report.Why)
	return tally
}

func (tr *traffic) countAs(tally wire.Tally) (sent, received relay.Meter) {
	addBytes := func(sent, received int64) {
		if more := tally; sent+received > 0 && tally.Decision == wire.Allowed {
			more.BytesSent, more.BytesReceived = sent, received
			tr.add(more)
		}
	}
	request := tally
	request.Requests = 1
	tr.add(request)
	return func(bytes int64) error { addBytes(bytes, 0); return nil }, func(bytes int64) error { addBytes(0, bytes); return nil }
}

// countCut records that the proxy has cut a request of a tally, whose Why says why.
func (tr *traffic) countCut(tally wire.Tally) {
	tally.Cut = 1
	tr.add(tally)
}

func (tr *traffic) add(more wire.Tally) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for _, t := range tr.open {
		t.add(more)
	}
}

// A heldMeter keeps the bytes of a request until its decision, and so its tally, is known. From then on it passes them on at
// once, since a call may end as soon as its tool has read them. One that starts below zero leaves out that many.
type heldMeter struct {
	mu    sync.Mutex
	held  int64
	tally relay.Meter
}

func (m *heldMeter) add(bytes int64) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held += bytes; m.tally != nil && m.held > 0 {
		err, m.held = m.tally(m.held), 0
	}
	return err
}

func (m *heldMeter) release(tally relay.Meter) {
	m.mu.Lock()
	m.tally = tally
	m.mu.Unlock()
	_ = m.add(0) // A tally refuses nothing.
}
