package transfer_test

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/toolcell/toolcell/internal/manager/transfer"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// jobContents are those of an upload, an empty one, and a file of another execution.
var jobContents = []string{large, "", "inherited" + large}

// stockedJob has an inline file, and three that the store holds.
func (w *world) stockedJob() *wire.Job {
	job := &wire.Job{Files: []wire.File{{Name: "inline", Data: []byte("x")}}}
	for i, from := range []wire.Stored{{Object: "in-1"}, {Object: "in-2"}, {Execution: "source", Object: "out-a"}} {
		content := jobContents[i]
		job.Files = append(job.Files, wire.File{Name: from.Object, Size: int64(len(content)), SHA256: wire.Sum([]byte(content)), Stored: &from})
		if from.Execution == "" {
			w.put(uid, from.Object, content)
		} else {
			w.put(from.Execution, from.Object, content)
		}
	}
	return job
}

// receive has the runner await a job's stored files. The function that it returns waits for those that it took for whole.
// With giveUp, the runner first stops waiting.
func (w *world) receive(job *wire.Job) (taken func(giveUp bool) []string) {
	ctx, cancel := context.WithTimeout(w.Context(), patience)
	inbox, done := w.exchange.Expect(uid), make(chan []string, 1)
	go func() {
		defer cancel()
		defer inbox.Close()
		var whole []string
		for i, f := range job.Files {
			if f.Stored != nil && inbox.Receive(ctx, i, f, func(content io.Reader) error {
				data, err := io.ReadAll(content)
				if err == nil {
					whole = append(whole, string(data))
				}
				return err
			}) != nil {
				break
			}
		}
		done <- whole
	}()
	synctest.Wait()
	return func(giveUp bool) []string {
		if giveUp {
			cancel()
		}
		return <-done
	}
}

func (w *world) deliver(job *wire.Job) { w.Follow(key, uid, transfer.Want{Deliver: job, Pod: podName}) }

func TestADeliveryOutlastsPassingFaults(t *testing.T) {
	inWorlds(t, passingFaults, func(w *world, befall func(*world)) {
		job := w.stockedJob()
		taken := w.receive(job)
		befall(w)
		w.deliver(job)
		if got := taken(false); !slices.Equal(got, jobContents) || w.View(uid).Undelivered.Cause != "" {
			w.Errorf("the runner has taken %d files, and the view is %+v", len(got), w.View(uid))
		}
		w.checkFaultsHappened()
	})
}

func TestTheNextLeaderDeliversOnlyWhatIsLeft(t *testing.T) {
	inWorld(t, func(w *world) {
		job := w.stockedJob()
		taken := w.receive(job)
		w.pod.suffer(fault{after: len(large) * 3 / 2, stall: true})
		w.deliver(job)
		synctest.Wait()
		w.checkFaultsHappened()

		before, _ := w.pod.traffic()
		w.newLeader()
		w.deliver(job)
		got := taken(false)
		if after, _ := w.pod.traffic(); !slices.Equal(got, jobContents) || after-before > len(large)*3/2 {
			w.Errorf("the runner has taken %d files, after %d more bytes", len(got), after-before)
		}
	})
}

func TestADeliveryThatCannotSucceedSaysWhy(t *testing.T) {
	type hopeless struct {
		arrange func(*world, *wire.Job)
		taken   int
		cause   wire.Cause
		says    string
	}
	inWorlds(t, map[string]hopeless{
		"a file is gone":             {func(_ *world, j *wire.Job) { j.Files[3].Stored.Execution = "deleted" }, 2, wire.FileGone, `"out-a"`},
		"the store is down for good": {func(w *world, _ *wire.Job) { w.store.refuse(errDown) }, 0, wire.NoStore, errDown.Error()},
		"the Pod is gone":            {func(w *world, _ *wire.Job) { w.pod.refuse(errNoSuchPod) }, 0, wire.NotDelivered, "not found"},
		"the content has another hash": {func(w *world, _ *wire.Job) { w.put(uid, "in-1", large[1:]+"x") },
			0, wire.NotDelivered, "the content's sha256 is"},
		"the content is shorter": {func(w *world, _ *wire.Job) { w.put(uid, "in-1", "short") }, 0, wire.NotDelivered, ""},
	}, func(w *world, c hopeless) {
		job := w.stockedJob()
		c.arrange(w, job)
		taken := w.receive(job)
		w.deliver(job)
		why := w.await(func(v transfer.View) bool { return v.Undelivered.Cause != "" }).Undelivered
		if got := taken(true); why.Cause != c.cause || !strings.Contains(why.Detail, c.says) || !slices.Equal(got, jobContents[:c.taken]) {
			w.Errorf("the runner has taken %d files, and the cause is %+v", len(got), why)
		}
	})
}

func TestNothingIsDeliveredToAJobThatAwaitsNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		job := w.stockedJob()
		before, _ := w.store.traffic()
		w.deliver(job)
		synctest.Wait()
		asked, _ := w.pod.traffic()
		if after, _ := w.store.traffic(); asked == 0 || after != before || w.View(uid).Undelivered.Cause != "" {
			w.Errorf("%d bytes went to the Pod and %d to the store, and the view is %+v", asked, after-before, w.View(uid))
		}
	})
}
