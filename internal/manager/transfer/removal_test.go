package transfer_test

import (
	"testing"
	"testing/synctest"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

func TestUploadsGoAtTheFinishAndOutputsAtTheDeletion(t *testing.T) {
	inWorld(t, func(w *world) {
		w.upload(w.awaitUploads(withUploads("a")).URLs[0], "a", "204")
		w.put(uid, "out-a", "x")
		w.put("another", "in-1", "x")
		w.Finished(uid)
		w.checkStored("another/in-1", uid+"/out-a")
		if view := w.View(uid); view.Uploads.Awaited {
			w.Errorf("a finished execution is still followed: %+v", view)
		}
		w.Deleted(namespace, uid)
		w.checkStored("another/in-1")
	})
}

func TestADeletionEndsACollectionAndLeavesNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.hold(serving(large))
		w.pod.suffer(fault{after: len(large) * 3 / 2, stall: true})
		w.collect()
		synctest.Wait()
		w.checkFaultsHappened()
		w.Deleted(namespace, uid)
		w.checkStored()
	})
}

func TestACallWithoutLargeFilesCostsTheStoreNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.Finished(uid)
		w.Deleted(namespace, uid)
		synctest.Wait()
		if bytes, _ := w.store.traffic(); bytes > 0 {
			w.Errorf("the store has had %d bytes", bytes)
		}
	})
}

func TestWhatADeletionCouldNotRemoveIsLeftToTheSweep(t *testing.T) {
	inWorld(t, func(w *world) {
		w.put(uid, "out-a", "x")
		w.Keep(uid)
		w.store.refuse(errDown)
		w.Deleted(namespace, uid)
		if synctest.Wait(); !w.littered.Load() {
			w.Error("no sweep is asked for")
		}
		w.store.refuse(nil)
		stock, err := w.Stock(w.Context())
		if err != nil || len(stock) != 1 || stock[0] != (permit.Execution{Namespace: namespace, UID: uid}) {
			w.Fatalf("got %v, %v", stock, err)
		}
		w.must(w.Remove(w.Context(), stock[0]))
		w.checkStored()
	})
}
