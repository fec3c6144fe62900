package link

import (
	"slices"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// releaseDelay is how long the release of a call that has ended waits for another order to carry it.
const releaseDelay = 200 * time.Millisecond

// release forgets a call of the link's session, and has the runner do so. If that order is lost, the call shows among the
// strays after the next attach.
func (l *link) release(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	due := time.Now()
	if j := l.job(id); j != nil && j.end != nil {
		due = due.Add(releaseDelay)
	}
	if len(l.releases) == 0 || due.Before(l.releasesDue) {
		l.releasesDue = due
	}
	l.releases = append(l.releases, id)
	l.jobs = slices.DeleteFunc(l.jobs, func(j *job) bool { return j.want.ID == id })
	l.dropStray(id)
	signal(l.ordersDue)
}

// nextRelease is when the releases must go by themselves, or the zero time.
func (l *link) nextRelease() (instance string, due time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.releases) == 0 || !l.known.Connected {
		return "", time.Time{}
	}
	return l.known.Instance, l.releasesDue
}

// dropStray leaves the old slice as it is, since views share it. The caller holds the lock.
func (l *link) dropStray(id string) {
	if len(l.known.Strays) > 0 {
		l.known.Strays = slices.DeleteFunc(slices.Clone(l.known.Strays), func(stray wire.JobState) bool { return stray.ID == id })
	}
}

// countCalls takes in the number that comes with each call's acceptance, so that it needs no State.
func (l *link) countCalls(calls int64) {
	if session := l.known.Session; session != nil && calls > session.Calls {
		l.known.Session = new(*session)
		l.known.Session.Calls = calls
	}
}
