package pool

import (
	"slices"
	"time"

	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

// survey is what a pool holds, and what of that it should keep.
type survey struct {
	keep, remove []standing
	// fresh counts the kept Pods that need no successor yet, and starting those that take one of the cluster's starts.
	fresh, ready, starting int
	failure, stuck         *plan.Failure
	changesAt              time.Time
}

func surveyOf(members []standing, size int, now time.Time) survey {
	// The best come first: ready before starting, and young before ageing.
	rank := func(m standing) (rank int) {
		if m.obstacle != nil {
			rank += 2
		}
		if m.ageing {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(members, func(a, b standing) int { return rank(a) - rank(b) })

	var s survey
	for _, m := range members {
		switch ready := m.obstacle == nil; {
		case m.failed(now):
			s.failure, s.remove = &m.obstacle.Failure, append(s.remove, m)
		// An ageing Pod serves on until its successor is ready.
		case m.useless(), s.fresh >= size && !m.ageing, m.ageing && (!ready || s.ready >= size):
			s.remove = append(s.remove, m)
		default:
			s.add(m, now)
		}
	}
	return s
}

func (s *survey) add(m standing, now time.Time) {
	s.keep, s.changesAt = append(s.keep, m), earliest(s.changesAt, m.changesAt)
	if !m.ageing {
		s.fresh++
	}
	switch slow := m.Pod.CreationTimestamp.Add(sandboxpod.SlowStart); {
	case m.obstacle == nil:
		s.ready++
	case m.obstacle.Stuck():
		s.stuck = &m.obstacle.Failure
	case now.Before(slow):
		s.starting, s.changesAt = s.starting+1, earliest(s.changesAt, slow)
	}
}
