package link_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

var (
	job      = &wire.Job{Argv: []string{"true"}}
	accepted = wire.Frame{Accepted: true}
	output   = wire.Frame{Output: &wire.Output{Stream: wire.Stdout, Data: []byte("x")}}
	end      = wire.Frame{End: &wire.End{Started: true}}
	notFound = apierrors.NewNotFound(corev1.Resource("pods"), "a")
	errDown  = errors.New("the kubelet is down")
)

func connected(v link.View) bool { return v.Connected }
func ended(v link.View) bool     { return v.Job.End != nil }
func logRead(v link.View) bool   { return v.Job.LogRead == link.ContainerStopped }

func wantFrames(t *testing.T, v link.View, want ...int64) {
	t.Helper()
	var got []int64
	for _, f := range v.Job.Frames {
		got = append(got, f.Seq)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("got frames %v, want %v", got, want)
	}
}

func TestOrdersAreRepeatedUntilTheyAreAnswered(t *testing.T) {
	simulate(t, func(t *testing.T, f *fake) {
		f.follow(link.JobWant{})
		if v := f.await(connected); v.Instance != "one" || v.Used || len(f.during(time.Minute)) > 0 {
			t.Fatalf("an idle link has %+v", v)
		}
		for _, step := range []struct {
			want   link.JobWant
			answer wire.Frame
		}{{link.JobWant{Offer: job}, accepted}, {link.JobWant{Cancel: true}, end}} {
			f.follow(step.want)
			if orders := f.during(time.Minute); len(orders) < 2 || len(orders) > 20 || orders[0].Cancel != step.want.Cancel || (orders[0].Job == nil) != step.want.Cancel {
				t.Errorf("%+v gives %+v", step.want, orders)
			}
			f.emit(both, step.answer)
			f.follow(step.want)
			if orders := f.during(time.Minute); len(orders) > 0 {
				t.Errorf("the answer is followed by %+v", orders)
			}
		}
		f.Close(pod.UID)
		if orders := f.during(time.Minute); len(orders) != 1 || !orders[0].Exit || !f.view().Opened.IsZero() {
			t.Errorf("closing gives %+v", orders)
		}
	})
}

func TestANewLeaderReadsTheLogAndSendsNoSecondJob(t *testing.T) {
	simulate(t, func(t *testing.T, f *fake) {
		f.emit(logOnly, accepted, output, end)
		f.followCommitted("one", link.JobWant{Offer: job})
		wantFrames(t, f.await(ended), 1, 2, 3)
		if orders := f.during(time.Minute); len(orders) > 0 {
			t.Errorf("got %+v", orders)
		}
	})
}

func TestTheEndWaitsForAGapUntilItIsFilledOrHopeless(t *testing.T) {
	for name, c := range map[string]struct {
		route  route
		logErr error
		want   []int64
	}{
		"the log comes back":       {logOnly, nil, []int64{1, 2, 3}},
		"the log lacks the frame":  {nowhere, nil, []int64{1, 3}},
		"the log never comes back": {logOnly, errDown, []int64{1, 3}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, f *fake) {
				f.logErr = errDown
				f.follow(link.JobWant{})
				f.await(connected)
				f.emit(both, accepted)
				f.emit(c.route, output)
				f.emit(both, end)
				if f.during(10 * time.Second); ended(f.view()) {
					t.Error("the end did not wait")
				}
				f.with(func() { f.logErr = c.logErr })
				wantFrames(t, f.await(ended), c.want...)
			})
		})
	}
}

func TestWhatIsSaidDuringAnOutageArrivesAfterIt(t *testing.T) {
	simulate(t, func(t *testing.T, f *fake) {
		f.follow(link.JobWant{})
		f.await(connected)
		f.emit(both, accepted)
		f.with(func() { f.attachErr = errDown; f.detach() })
		f.await(func(v link.View) bool { return !v.Connected && v.Problem == errDown.Error() })
		f.emit(logOnly, output, end)
		f.with(func() { f.attachErr = nil })
		wantFrames(t, f.await(ended), 1, 2, 3)
	})
}

func TestOnlyTheCommittedRunnerGetsTheJob(t *testing.T) {
	for name, c := range map[string]struct {
		instance, podUID string
		restarted        bool
	}{
		"the container restarted":        {"two", "pod-1", true},
		"another Pod has taken its name": {"one", "pod-2", false},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, f *fake) {
				f.instance, f.podUID = c.instance, c.podUID
				f.followCommitted("one", link.JobWant{Offer: job})
				orders := f.during(30 * time.Second)
				f.emit(both, end)
				orders = append(orders, f.during(time.Second)...)
				if v := f.view(); len(orders) > 0 || v.Connected || v.Restarted != c.restarted || ended(v) {
					t.Errorf("got %+v and %+v", orders, v)
				}
			})
		})
	}
}

func TestTheLogOfAStoppedContainer(t *testing.T) {
	for name, c := range map[string]struct {
		attachErr, logErr error
		want              []int64
	}{
		"the log of a stopped container is read": {errDown, nil, []int64{1, 2}},
		"a log that stays down is given up":      {errDown, errDown, nil},
		"a container that was removed has none":  {errDown, apierrors.NewBadRequest("terminated"), nil},
		"a Pod that is gone has none":            {notFound, notFound, nil},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, f *fake) {
				f.attachErr, f.logErr = c.attachErr, c.logErr
				f.emit(logOnly, accepted, output)
				f.followCommitted("one", link.JobWant{})
				f.during(time.Second)
				f.follow(link.JobWant{ReadLog: link.ContainerStopped})
				wantFrames(t, f.await(logRead), c.want...)
			})
		})
	}
}

func TestTheFramesOfAGonePodAreKeptForAWhile(t *testing.T) {
	simulate(t, func(t *testing.T, f *fake) {
		f.follow(link.JobWant{})
		f.await(connected)
		f.emit(both, accepted, output)
		f.with(func() { f.attachErr = notFound; f.detach() })
		f.during(30 * time.Second)
		wantFrames(t, f.view(), 1, 2)
		f.during(time.Minute)
		wantFrames(t, f.view())
	})
}

func TestAFloodOfFramesIsCappedAndStillEnds(t *testing.T) {
	simulate(t, func(t *testing.T, f *fake) {
		f.follow(link.JobWant{})
		f.await(connected)
		f.emit(both, append(slices.Repeat([]wire.Frame{{File: &wire.File{Data: make([]byte, 1<<20)}}}, 10), end)...)
		wantFrames(t, f.await(ended), 1, 2, 3, 4, 5, 6, 7)
	})
}

func TestFramesOfAnotherJobAreNotThisOnes(t *testing.T) {
	simulate(t, func(t *testing.T, f *fake) {
		f.follow(link.JobWant{Offer: job})
		f.await(connected)
		f.emit(both, wire.Frame{JobID: "another", Seq: 1, End: &wire.End{Started: true}}, wire.Frame{Declined: wire.Busy})
		v := f.await(func(v link.View) bool { return v.Job.Busy })
		if f.during(time.Second); !v.Used || v.Job.Taken || ended(v) || len(f.during(time.Minute)) > 0 {
			t.Errorf("got %+v, or the offer is repeated", v)
		}
	})
}

func TestAJobThatIsAskedAboutLateIsReadFromTheLog(t *testing.T) {
	simulate(t, func(t *testing.T, f *fake) {
		f.Follow(pod, link.Want{})
		f.await(connected)
		f.emit(both, accepted, output, end)
		f.await(func(v link.View) bool { return v.Used })
		f.follow(link.JobWant{})
		wantFrames(t, f.await(ended), 1, 2, 3)
	})
}
