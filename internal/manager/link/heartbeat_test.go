package link_test

import (
	"strings"
	"testing"
	"time"

	"github.com/toolcell/toolcell/internal/manager/link"
)

func responsive(v link.View) bool { return v.Responsive }

func TestAnIdleRunnerStaysResponsiveOnOneAttachAndWakesNobody(t *testing.T) {
	simulate(t, func(t *testing.T, f *fake) {
		f.follow(link.JobWant{})
		f.await(responsive)
		f.during(time.Second)
		for len(f.wakes) > 0 {
			<-f.wakes
		}
		if f.during(time.Hour); !responsive(f.view()) || f.attaches != 1 || len(f.wakes) > 0 {
			t.Errorf("after %d attaches and %d wakes, the view is %+v", f.attaches, len(f.wakes), f.view())
		}
	})
}

func TestAnAttachThatDiesSilentlyIsMadeAgain(t *testing.T) {
	simulate(t, func(t *testing.T, f *fake) {
		f.follow(link.JobWant{})
		f.await(connected)
		f.emit(both, accepted)
		f.with(func() { f.silent = true })
		f.emit(both, output, end)
		wantFrames(t, f.await(ended), 1, 2, 3)
	})
}

func TestAFrozenRunnerIsUnresponsiveUntilItThaws(t *testing.T) {
	simulate(t, func(t *testing.T, f *fake) {
		f.follow(link.JobWant{})
		f.await(responsive)
		f.with(func() { f.silent, f.frozen = true, true })
		frozen := time.Now()
		v := f.await(func(v link.View) bool { return !v.Responsive })
		if v.UnresponsiveSince.Sub(frozen) > 7*time.Second || !strings.Contains(v.Problem, "does not answer") {
			t.Errorf("frozen at %v, the view is %+v", frozen, v)
		}
		if f.during(5 * time.Minute); f.view().Responsive || !f.view().UnresponsiveSince.Equal(v.UnresponsiveSince) {
			t.Errorf("later, the view is %+v", f.view())
		}
		f.with(func() { f.silent, f.frozen = false, false })
		f.await(responsive)
	})
}

func TestAPingIsAwaitedUntilTheRunnerAnswersOrIsLate(t *testing.T) {
	simulate(t, func(t *testing.T, f *fake) {
		f.follow(link.JobWant{})
		f.await(responsive)
		f.Ping(pod.UID)
		f.await(func(v link.View) bool { return !v.AwaitsPing })

		f.with(func() { f.silent = true })
		f.Ping(pod.UID)
		if f.during(time.Second); !f.view().AwaitsPing || !f.view().Responsive {
			t.Errorf("after a second, the view is %+v", f.view())
		}
		if f.during(time.Second); f.view().Responsive {
			t.Errorf("after two, the view is %+v", f.view())
		}
	})
}
