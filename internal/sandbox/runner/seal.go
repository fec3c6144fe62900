package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

const (
	// The network is sealed once every round has passed for sealTime. An engine's rules for an IP can outlive the
	// Pod that had it before by most of a second, and would look like this Pod's.
	sealTime   = time.Second
	sealRounds = 3
	// Rounds come every sealingPause at first, and every sealedPause once sealed or long broken.
	sealingPause = 100 * time.Millisecond
	sealedPause  = time.Second
	// sealWait is how long a job waits for a seal that was lost after the manager saw it.
	sealWait = 15 * time.Second
)

// seal finds out whether the Pod's NetworkPolicy is in force, since no API says so. It never stops checking.
type seal struct {
	order wire.SealOrder
	// canary is the last one that a proxy vouched for.
	canary string

	mu      sync.Mutex
	state   wire.Seal
	changed chan struct{} // closed and replaced at each change
}

func startSeal(order wire.SealOrder) *seal {
	s := &seal{order: order, state: wire.Seal{KubeletWaived: order.Kubelet == ""}, changed: make(chan struct{})}
	go s.check()
	return s
}

func (s *seal) current() (wire.Seal, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state, s.changed
}

func (s *seal) check() {
	began, passed := time.Now(), 0
	var passingSince time.Time
	for {
		roundBegan := time.Now()
		state := wire.Seal{Stop: s.round(), KubeletWaived: s.order.Kubelet == ""}
		if passed++; state.Cause != "" {
			passed = 0
		} else if passed == 1 {
			passingSince = roundBegan
		}
		state.Sealed = passed >= sealRounds && time.Since(passingSince) >= sealTime

		s.mu.Lock()
		if state != s.state {
			close(s.changed)
			s.state, s.changed = state, make(chan struct{})
		}
		s.mu.Unlock()

		if state.Sealed || (passed == 0 && time.Since(began) > time.Minute) {
			time.Sleep(sealedPause)
		} else {
			time.Sleep(sealingPause)
		}
	}
}

// round passes if the proxy answers while its canary and the kubelet do not. It leaves no connection open, since
// one made before the seal would survive it.
func (s *seal) round() wire.Stop {
	began := time.Now()
	vouchErr := s.askProxy()
	// A policy may drop packets in silence, and a slow network must not pass for that.
	patience := min(max(4*time.Since(began), 250*time.Millisecond), 2*time.Second)

	var canary, kubelet error
	var probes sync.WaitGroup
	probes.Go(func() { canary = blocked(s.canary, patience) })
	kubelet = blocked(s.order.Kubelet, patience)
	probes.Wait()

	switch {
	case errors.Is(canary, errAnswered):
		return wire.Stop{Cause: wire.Unsealed, Detail: "it can reach the proxy's canary port; check that the CNI enforces NetworkPolicy"}
	case errors.Is(kubelet, errAnswered):
		return wire.Stop{Cause: wire.Unsealed, Detail: "it can reach its node's kubelet port; if the CNI never blocks that, see the manager's --seal-kubelet-check"}
	case vouchErr != nil:
		return wire.Stop{Cause: wire.NoProxy, Detail: vouchErr.Error()}
	case canary != nil || kubelet != nil:
		return wire.Stop{Cause: wire.NoProxy, Detail: "the runner could not make the check"}
	}
	return wire.Stop{}
}

var vouching = &http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

func (s *seal) askProxy() error {
	response, err := vouching.Get("http://" + s.order.Proxy + wire.VouchPath)
	if err != nil {
		return errors.New("it does not answer")
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 200))
	if _, parseErr := netip.ParseAddrPort(string(body)); err != nil || parseErr != nil || response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answers %d: %s", response.StatusCode, strings.TrimSpace(string(body)))
	}
	s.canary = string(body)
	return nil
}

var errAnswered = errors.New("answered")

// blocked returns nil if the network kept a connection from an address, or there is no address to try.
func blocked(address string, patience time.Duration) error {
	if address == "" {
		return nil
	}
	conn, err := net.DialTimeout("tcp", address, patience)
	if err == nil {
		conn.Close()
		return errAnswered
	}
	// A failure of the runner's own, such as a lack of memory, shows nothing.
	refusals := []error{context.DeadlineExceeded, os.ErrDeadlineExceeded, unix.ECONNREFUSED, unix.EHOSTUNREACH, unix.ENETUNREACH, unix.EPERM, unix.EACCES}
	if slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) }) {
		return nil
	}
	return err
}

// await returns once the network is sealed, or else why it is not.
func (s *seal) await(ctx context.Context) wire.Stop {
	timeout := time.After(sealWait)
	for {
		state, changed := s.current()
		if state.Sealed {
			return wire.Stop{}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return StopOf(ctx)
		case <-timeout:
			if state.Cause == "" {
				return wire.Stop{Cause: wire.Unsealed, Detail: "the check does not pass steadily"}
			}
			return state.Stop
		}
	}
}

// guard stops the job if the seal is seen to be broken. A proxy that is merely away, as in a rollout, shows no break.
func (s *seal) guard(ctx context.Context, stop context.CancelCauseFunc) {
	for {
		state, changed := s.current()
		if state.Cause == wire.Unsealed {
			stop(stopped{state.Stop})
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// family is the address family that the check covers, and its loopback address.
func (s *seal) family() (family uint32, loopback netip.Addr) {
	if proxy, err := netip.ParseAddrPort(s.order.Proxy); err == nil && proxy.Addr().Is6() {
		return unix.AF_INET6, netip.IPv6Loopback()
	}
	return unix.AF_INET, netip.AddrFrom4([4]byte{127, 0, 0, 1})
}
