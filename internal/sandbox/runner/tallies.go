package runner

import (
	"cmp"
	"context"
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

// tallies counts the tool's traffic by destination and decision.
type tallies struct {
	emit Emit

	mu       sync.Mutex
	egress   wire.Egress
	unsent   bool
	finished bool
}

// startTallies sends the tallies as they change, so that they survive the container, but ever more rarely, so that
// they do not fill its log.
func startTallies(ctx context.Context, emit Emit) *tallies {
	t := &tallies{emit: emit}
	go func() {
		for pause := 50 * time.Millisecond; ctx.Err() == nil; time.Sleep(pause) {
			if t.send(false) {
				pause += pause / 4
			}
		}
	}()
	return t
}

func (t *tallies) finish() { t.send(true) }

func (t *tallies) send(last bool) (sent bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if sent = t.unsent && !t.finished; sent {
		t.emit(wire.Frame{Egress: &wire.Egress{Tallies: slices.Clone(t.egress.Tallies), Omitted: t.egress.Omitted}})
	}
	t.unsent, t.finished = false, t.finished || last
	return sent
}

// count records a request by the proxy's answer, and returns the meters for its bytes.
func (t *tallies) count(asked string, answer http.Header) (sent, received relay.Meter) {
	target := cmp.Or(answer.Get(wire.TargetHeader), asked)
	host, portText, err := net.SplitHostPort(target)
	if err != nil {
		host, portText = target, "80"
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		port = 0 // A bad port was refused.
	}
	tally := wire.Tally{
		Host: fmt.Sprintf("%.253s", host), Port: int32(port),
		Decision: cmp.Or(wire.Decision(answer.Get(wire.DecisionHeader)), wire.Failed), Why: fmt.Sprintf("%.400s", answer.Get(wire.WhyHeader)),
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	t.unsent = true
	i := slices.IndexFunc(t.egress.Tallies, func(known wire.Tally) bool {
		return known.Host == tally.Host && known.Port == tally.Port && known.Decision == tally.Decision
	})
	if i < 0 && len(t.egress.Tallies) < wire.MaxTallies {
		i, t.egress.Tallies = len(t.egress.Tallies), append(t.egress.Tallies, tally)
	}
	if i < 0 {
		t.egress.Omitted++
	} else {
		t.egress.Tallies[i].Requests++
	}
	meter := func(field func(*wire.Tally) *int64) relay.Meter {
		return func(bytes int64) error {
			t.mu.Lock()
			defer t.mu.Unlock()
			if i >= 0 && bytes > 0 && tally.Decision == wire.Allowed {
				*field(&t.egress.Tallies[i]) += bytes
				t.unsent = true
			}
			return nil
		}
	}
	return meter(func(t *wire.Tally) *int64 { return &t.BytesSent }), meter(func(t *wire.Tally) *int64 { return &t.BytesReceived })
}
