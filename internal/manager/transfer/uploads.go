package transfer

import (
	"net/http"
	"sync"
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/protocol/permit"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// maxHeldLists is how many connections to the store one namespace's waiting executions take. The others ask now and then.
const maxHeldLists = 32

// maxAwaited is how many uploads one namespace may have awaited at once. Each takes about 1 KiB of the manager's memory.
const maxAwaited = 10_000

// upload is one file that a caller will PUT.
type upload struct {
	name string
	permit.Permit
}

// uploadsOf gives the same permits each time, so that another leader shows the same URLs.
func (e *execution) uploadsOf(object *v1alpha1.ToolExecution, quota int64) (uploads []upload) {
	call := &object.Spec.Call
	for i, f := range call.Files {
		if f.IsUpload() {
			put := e.permit(http.MethodPut, permit.Input(i))
			put.Size, put.SHA256, put.Quota = *f.Size, f.SHA256, quota
			put.Expires = object.CreationTimestamp.Add(plan.QueueTimeout(call)).Unix() + 1
			uploads = append(uploads, upload{f.Name, put})
		}
	}
	return uploads
}

// awaitUploads asks the store until it has them all, cannot take them, or has failed for too long.
func (e *execution) awaitUploads(uploads []upload) {
	defer e.awaited.add(e.key.Namespace, -len(uploads))
	if e.awaited.add(e.key.Namespace, len(uploads)) > maxAwaited {
		e.update(func(v *View) {
			v.Uploads.Failure = plan.Fail(v1alpha1.ReasonStoreFull, "namespace %s would await more than %d uploads at once; "+
				"retry once others have come, or pack the files as one archive", e.key.Namespace, maxAwaited)
		})
		return
	}
	list := e.permit(http.MethodGet, "")
	for _, u := range uploads {
		list.Size, list.Quota = list.Size+u.Size, u.Quota
	}
	state := Uploads{Awaited: true}
	for failures := 0; !state.Complete && state.Failure == nil && e.ctx.Err() == nil; {
		before := state
		var objects permit.Objects
		err := e.listWhenComplete(list, len(uploads), state.Asked, &objects)
		if state.Asked = true; state.URLs == nil {
			state.URLs = e.uploadURLs(uploads)
		}
		switch {
		case err == nil:
			failures, state.Arrived = 0, countArrived(uploads, objects)
			if state.Complete = state.Arrived == len(uploads); state.Complete {
				state.URLs = nil
			}
		case refusalCode(err) == permit.Full:
			state.Failure = plan.Fail(v1alpha1.ReasonStoreFull, "the call's uploads (%d bytes) cannot be stored: %v", list.Size, err)
		case e.ctx.Err() == nil && e.store.isHopeless(err):
			state.Failure = result.DeliveryFailure(wire.Stop{Cause: wire.NoStore, Detail: err.Error()})
		default:
			failures++
		}
		if !before.Asked || state.Arrived != before.Arrived || len(state.URLs) != len(before.URLs) || state.Failure != nil {
			e.update(func(v *View) { v.Uploads = state })
		}
		if failures > 0 {
			pause(e.ctx, failures)
		}
	}
}

// uploadURLs is nil while nothing can be signed. The requests to the store then fail too, and say why.
func (e *execution) uploadURLs(uploads []upload) (urls []v1alpha1.Upload) {
	for _, u := range uploads {
		url, err := e.publicURL(u.Permit)
		if err != nil {
			return nil
		}
		urls = append(urls, v1alpha1.Upload{Name: u.name, URL: url})
	}
	return urls
}

func countArrived(uploads []upload, objects permit.Objects) (arrived int) {
	for _, u := range uploads {
		if _, found := objects[u.Object]; found {
			arrived++
		}
	}
	return arrived
}

// listWhenComplete, if it may wait, returns when there are so many objects, or after a while.
func (e *execution) listWhenComplete(list permit.Permit, count int, mayWait bool, into *permit.Objects) error {
	if mayWait {
		defer e.heldLists.add(e.key.Namespace, -1)
		if e.heldLists.add(e.key.Namespace, 1) <= maxHeldLists {
			list.Await = int64(count)
		} else {
			select {
			case <-time.After(permit.LongestWait):
			case <-e.ctx.Done():
			}
		}
	}
	return e.store.list(e.ctx, list, into)
}

// countByNamespace forgets a namespace whose count is 0.
type countByNamespace struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *countByNamespace) add(namespace string, change int) (sum int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[string]int{}
	}
	sum = c.counts[namespace] + change
	if c.counts[namespace] = sum; sum == 0 {
		delete(c.counts, namespace)
	}
	return sum
}
