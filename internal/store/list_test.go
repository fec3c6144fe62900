package store

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

func TestTheExecutionsAreListed(t *testing.T) {
	onEachStorage(t, func(t *testing.T, storage Storage) {
		r := start(t, storage)
		for _, path := range []string{"b/1/in-0", "a/2/in-0", "a/2/in-1", "a/22/stdout"} {
			r.put(path, nil)
		}
		r.get("").has([]byte(`[{"namespace":"a","uid":"2"},{"namespace":"a","uid":"22"},{"namespace":"b","uid":"1"}]`))
		r.get("a/2").lists(permit.Objects{"in-0": 0, "in-1": 0})
		r.get("b/2").lists(permit.Objects{})
	})
}

// watched runs a function after each listing, before the store sees its result.
type watched struct {
	Storage
	afterList func()
}

func (w *watched) list(ctx context.Context, s scope) (map[key]int64, error) {
	defer w.afterList()
	return w.Storage.list(ctx, s)
}

func TestAHeldListWakesOnceForAThousandUploads(t *testing.T) {
	var listings atomic.Int64
	r := start(t, &watched{newVolume(t), func() { listings.Add(1) }})
	list := r.open(awaiting(1000, 1000), 0)
	r.awaitWaiter()
	before, want := listings.Load(), permit.Objects{}
	for i := range 1000 {
		r.put("team/uid/"+permit.Input(i), []byte("x"))
		want[permit.Input(i)] = 1
	}
	list.answer().lists(want)
	if got := listings.Load() - before; got != 1 {
		t.Errorf("the storage was listed %d times", got)
	}
}

func TestAHeldListGivesWhatThereIsAtLast(t *testing.T) {
	r := start(t, newVolume(t), func(l *Limits) { l.Wait = 50 * time.Millisecond })
	r.put("team/uid/in-0", []byte("x"))
	r.send(awaiting(2, 2), nil).lists(permit.Objects{"in-0": 1})
}

func TestAHeldListEndsWithItsClient(t *testing.T) {
	r := start(t, newVolume(t))
	list := r.open(awaiting(1, 0), 0)
	r.awaitWaiter()
	list.Close()
	eventually(t, "the request to end", func() bool { return r.metric("toolcell_store_requests_total", fmt.Sprint(codeHungUp), "GET") == 1 })
	if r.logged() != "" {
		t.Errorf("that is no fault, and the log has %s", r.logged())
	}
}

func TestAListIsRefusedIfTheExecutionCannotFit(t *testing.T) {
	onEachStorage(t, func(t *testing.T, storage Storage) {
		r, data := start(t, storage, func(l *Limits) { l.Capacity = 200 }), content(30)
		r.put("team/other/in-0", data)
		r.put("team/uid/in-0", data)
		r.stall(uploadOf("team/uid/in-1", data), data)
		r.send(within(100, awaiting(0, 70)), nil).lists(permit.Objects{"in-0": 30})
		r.send(within(100, awaiting(3, 71)), nil).refused(permit.Full, "quota")
		r.send(awaiting(0, 170), nil).is(http.StatusOK)
		r.send(awaiting(3, 171), nil).refused(permit.Full, "the store is full")
		r.send(within(0, awaiting(0, 0)), nil).is(http.StatusOK)
	})
}

func TestAListingDoesNotUndoWhatHappenedDuringIt(t *testing.T) {
	storage := &watched{newVolume(t), func() {}}
	r := start(t, storage)
	r.put("team/old/in-0", content(1))
	storage.afterList = func() {
		storage.afterList = func() {}
		r.put("team/new/in-0", content(10))
		r.remove("team/old")
	}
	_, err := r.ledger.recount(t.Context(), storage, scope{})
	check(t, err)
	if got := r.ledger.totals().occupied; got != 10 {
		t.Errorf("the ledger counts %d bytes, want 10", got)
	}
}
