package store

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

func TestDeleteTakesOnlyWhatItNames(t *testing.T) {
	onEachStorage(t, func(t *testing.T, storage Storage) {
		r := start(t, storage)
		for _, path := range []string{"team/uid/in-0", "team/uid/in-1", "team/uid/stdout", "team/uid2/in-0", "other/uid/in-0"} {
			r.put(path, []byte("x"))
		}
		inputs := at(http.MethodDelete, "team/uid")
		inputs.Prefix = permit.InputPrefix
		r.send(inputs, nil).is(http.StatusNoContent)
		r.get("team/uid").lists(permit.Objects{"stdout": 1})

		r.remove("team/uid")
		r.remove("team/uid")
		r.get("team/uid/stdout").refused(permit.Gone, "its execution was deleted, or the store's volume was lost")
		for _, path := range []string{"team/uid2", "other/uid"} {
			r.get(path).lists(permit.Objects{"in-0": 1})
			r.remove(path)
		}
		r.wantEmpty()
	})
}

func TestDeleteCutsUploadsUnlessItHasAPrefix(t *testing.T) {
	onEachStorage(t, func(t *testing.T, storage Storage) {
		r, data := start(t, storage), content(2*partSize)
		spared := r.stall(uploadOf("team/uid/stdout", data), data)
		inputs := at(http.MethodDelete, "team/uid")
		inputs.Prefix = permit.InputPrefix
		r.send(inputs, nil).is(http.StatusNoContent)
		spared.send(data[len(data)-1:]).answer().is(http.StatusNoContent)

		cut := r.stall(uploadOf("team/uid/stderr", data), data)
		r.remove("team/uid")
		r.wantEmpty()
		cut.answer().refused(permit.Gone, "deleted during the upload")
	})
}

func TestExecutionsComeAndGoInOneNamespace(t *testing.T) {
	r := start(t, newVolume(t))
	var group sync.WaitGroup
	for i := range 4 {
		group.Go(func() {
			for range 100 {
				r.put(fmt.Sprint("team/", i, "/in-0"), []byte("x"))
				r.get("").is(http.StatusOK)
				r.remove(fmt.Sprint("team/", i))
			}
		})
	}
	group.Wait()
	r.wantEmpty()
}
