package transfer_test

import (
	"io"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/manager/transfer"
	"github.com/toolcell/toolcell/internal/protocol/wire"
	sandboxtransfer "github.com/toolcell/toolcell/internal/sandbox/transfer"
)

// outputContents are by object. The frames hold the first, and the runner the others.
var outputContents = map[string]string{"framed": "from the frames", "one": large, "two": "two" + large}

func fileName(object string) string { return "dir/" + object + " &?#%.txt" }

func leftovers() (all []result.Leftover) {
	for _, object := range []string{"framed", "one", "two"} {
		content := []byte(outputContents[object])
		all = append(all, result.Leftover{Name: fileName(object), Object: object, Size: int64(len(content)), SHA256: wire.Sum(content)})
	}
	all[0].Data = []byte(outputContents["framed"])
	return all
}

func serving(content string) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }
}

// hold has the runner offer its two files, the first through open.
func (w *world) hold(open func() (io.ReadCloser, error)) {
	w.exchange.Hold(uid, map[string]sandboxtransfer.Output{
		fileName("one"): {Size: int64(len(large)), Open: open},
		fileName("two"): {Size: int64(len(outputContents["two"])), Open: serving(outputContents["two"])},
	}, func() {})
}

func (w *world) collect() {
	w.Follow(key, uid, transfer.Want{Collect: leftovers(), Pod: podName, Limits: limits})
}

// checkCollected wants a URL that serves each object, unless notStored names it. Every other outcome must say says.
func (w *world) checkCollected(notStored map[string]v1alpha1.NotStored, says string) {
	w.Helper()
	outcomes := w.await(func(v transfer.View) bool { return v.Collected != nil }).Collected
	w.store.refuse(nil)
	var stored []string
	for _, l := range leftovers() {
		switch got := outcomes[l.Object]; {
		case got.NotStored != notStored[l.Object] || (got.URL == "") == (got.NotStored == ""):
			w.Errorf("%s: got %+v, want %q", l.Object, got, notStored[l.Object])
		case got.URL == "" && !strings.Contains(got.Why, says):
			w.Errorf("%s: got %+v, want it to say %q", l.Object, got, says)
		case got.URL != "":
			if stored = append(stored, uid+"/"+l.Object); w.request(http.MethodGet, got.URL, "") != "200 "+outputContents[l.Object] {
				w.Errorf("%s: its URL serves something else", l.Object)
			}
		}
	}
	<-time.After(time.Minute) // The store gives up what has stalled.
	w.checkStored(stored...)
}

func TestACollectionOutlastsPassingFaults(t *testing.T) {
	inWorlds(t, passingFaults, func(w *world, befall func(*world)) {
		w.hold(serving(large))
		befall(w)
		w.collect()
		w.checkCollected(nil, "")
		w.checkFaultsHappened()
	})
}

// trickle never stalls, and takes days.
type trickle struct{}

func (trickle) Read(p []byte) (int, error) {
	<-time.After(10 * time.Second)
	return min(len(p), 4<<10), nil
}

func TestWhatCannotBeCollectedSaysWhyAndLeavesNothing(t *testing.T) {
	const changed, lost, unavailable = v1alpha1.NotStoredChanged, v1alpha1.NotStoredLost, v1alpha1.NotStoredUnavailable
	type reasons = map[string]v1alpha1.NotStored
	type hopeless struct {
		arrange func(*world)
		want    reasons
		says    string
	}
	inWorlds(t, map[string]hopeless{
		"a file was rewritten": {func(w *world) { w.hold(serving(large[1:] + "x")) }, reasons{"one": changed}, "a process changed"},
		"a file was replaced": {func(w *world) { w.hold(func() (io.ReadCloser, error) { return nil, fs.ErrInvalid }) },
			reasons{"one": changed}, "a process changed"},
		"a file is cut while it is read": {func(w *world) {
			w.hold(func() (io.ReadCloser, error) {
				w.hold(func() (io.ReadCloser, error) { return nil, fs.ErrInvalid })
				return serving(large[:100_000])()
			})
		}, reasons{"one": changed}, "a process changed"},
		"a file trickles": {func(w *world) { w.hold(func() (io.ReadCloser, error) { return io.NopCloser(trickle{}), nil }) },
			reasons{"one": lost, "two": lost}, "not collected within"},
		"the runner has let go":      {func(w *world) { w.exchange.Release(uid) }, reasons{"one": lost, "two": lost}, "no longer has it"},
		"the Pod is gone":            {func(w *world) { w.pod.refuse(errNoSuchPod) }, reasons{"one": lost, "two": lost}, "not found"},
		"the Pod cannot be reached":  {func(w *world) { w.pod.refuse(errDown) }, reasons{"one": lost, "two": lost}, errDown.Error()},
		"the store is down for good": {func(w *world) { w.store.refuse(errDown) }, reasons{"framed": unavailable, "one": unavailable, "two": unavailable}, errDown.Error()},
		"the Pod stops midway": {func(w *world) {
			w.pod.suffer(fault{after: len(large) * 3 / 2, stall: true})
			time.AfterFunc(time.Second, func() { w.Follow(key, uid, transfer.Want{LeavePod: true}) })
		}, reasons{"two": lost}, "its Pod ended"},
	}, func(w *world, c hopeless) {
		w.hold(serving(large))
		c.arrange(w)
		w.collect()
		w.checkCollected(c.want, c.says)
	})
}

func TestACollectionStopsAtTheQuota(t *testing.T) {
	inWorld(t, func(w *world) {
		w.hold(serving(large))
		w.Follow(key, uid, transfer.Want{Collect: leftovers(), Pod: podName, Limits: wire.Store{QuotaBytes: int64(len(large)) * 3 / 2}})
		w.checkCollected(map[string]v1alpha1.NotStored{"two": v1alpha1.NotStoredFull}, "quota")
	})
}

func TestTheNextLeaderKeepsWhatWasCollectedThoughThePodIsGone(t *testing.T) {
	inWorld(t, func(w *world) {
		w.hold(serving(large))
		w.pod.suffer(fault{after: len(large) * 3 / 2, stall: true})
		w.collect()
		synctest.Wait()
		w.checkFaultsHappened()

		w.newLeader()
		w.pod.refuse(errNoSuchPod)
		w.collect()
		w.checkCollected(map[string]v1alpha1.NotStored{"two": v1alpha1.NotStoredLost}, "not found")
	})
}
