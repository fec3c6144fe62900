package transfer

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/protocol/permit"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// Config is what transfers need from outside. All of its fields are required.
type Config struct {
	Access Access
	// Namespace is the store's.
	Namespace string
	Exec      Exec
	Meter     Meter
	// Changed is called when an execution's view has changed. Neither it nor Littered may block.
	Changed func(execution types.NamespacedName)
	// Littered is called when files that should be gone are not.
	Littered func()
}

// Meter counts transfers. A direction is "in" to a Pod, or "out" to the store.
type Meter interface {
	Transferred(direction string, done bool)
	MovedBytes(direction string, bytes int)
}

// Want is what a caller asks for one execution. Each field is taken up once, and none can be withdrawn.
type Want struct {
	Limits wire.Store
	// Uploads is an execution whose uploads are awaited.
	Uploads *v1alpha1.ToolExecution
	// Pod names the Pod that was committed to, and LeavePod ends every transfer with it.
	Pod      string
	LeavePod bool
	// Deliver is a job whose runner awaits its stored files.
	Deliver *wire.Job
	// Collect is what to store of a job that has ended.
	Collect []result.Leftover
}

// View is what is known of one execution's transfers. Nothing in it may be modified.
type View struct {
	Uploads Uploads
	// Delivering says that a delivery was asked for, and Undelivered why that has been given up.
	Delivering  bool
	Undelivered wire.Stop
	// Collecting says that a collection was asked for. Collected is nil until it is over, and then has an outcome by object.
	Collecting bool
	Collected  map[string]result.Outcome
}

// Uploads is how an execution's uploads stand.
type Uploads struct {
	// Awaited says that they were asked about, and Asked that the store has had its first chance to answer.
	Awaited, Asked bool
	// URLs are for the status, until all have come.
	URLs     []v1alpha1.Upload
	Arrived  int
	Complete bool
	Failure  *plan.Failure
}

// Transfers holds the transfers of each execution that has any.
type Transfers struct {
	ctx    context.Context
	config Config
	store  *store

	mu    sync.Mutex
	byUID map[types.UID]*execution
	// stocked are the executions that may have something in the store.
	stocked map[types.UID]bool

	// These count the uploads that are awaited, and the lists that the store is holding back for them.
	awaited, heldLists countByNamespace
}

// execution is one execution's transfers. The lock of its Transfers guards view.
type execution struct {
	*Transfers
	key  types.NamespacedName
	uid  types.UID
	view View
	// ctx ends when it is forgotten, and podCtx also when its Pod is left.
	ctx, podCtx     context.Context
	forget, stopPod context.CancelFunc
}

// New returns transfers that last until ctx ends.
func New(ctx context.Context, config Config) *Transfers {
	return &Transfers{
		ctx: ctx, config: config, store: newStore(config.Access),
		byUID: map[types.UID]*execution{}, stocked: map[types.UID]bool{},
	}
}

// Installed says whether there is a store. It does not ask the store.
func (t *Transfers) Installed(ctx context.Context) bool { return t.config.Access.Address(ctx) != "" }

// Follow starts whatever is wanted and has not been started.
func (t *Transfers) Follow(key types.NamespacedName, uid types.UID, want Want) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.byUID[uid]
	if e == nil {
		e = &execution{Transfers: t, key: key, uid: uid}
		e.ctx, e.forget = context.WithCancel(t.ctx)
		e.podCtx, e.stopPod = context.WithCancel(e.ctx)
		t.byUID[uid], t.stocked[uid] = e, true
	}
	if want.LeavePod {
		e.stopPod()
	}
	if want.Uploads != nil && !e.view.Uploads.Awaited {
		e.view.Uploads.Awaited = true
		go e.awaitUploads(e.uploadsOf(want.Uploads, want.Limits.QuotaBytes))
	}
	if want.Deliver != nil && !e.view.Delivering {
		e.view.Delivering = true
		go e.deliver(want.Pod, want.Deliver)
	}
	if want.Collect != nil && !e.view.Collecting {
		e.view.Collecting = true
		go e.collect(want.Pod, want.Collect, want.Limits.QuotaBytes)
	}
}

// View returns the zero View for an execution that is not followed.
func (t *Transfers) View(uid types.UID) View {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.byUID[uid]; e != nil {
		return e.view
	}
	return View{}
}

func (e *execution) update(change func(*View)) {
	e.mu.Lock()
	change(&e.view)
	e.mu.Unlock()
	e.config.Changed(e.key)
}

// permit is for a request about the execution, or one of its objects.
func (e *execution) permit(method, object string) permit.Permit {
	return permit.Permit{Method: method, Namespace: e.key.Namespace, Execution: string(e.uid), Object: object}
}

// publicURL signs a permit for a caller, who comes through the API server.
func (e *execution) publicURL(p permit.Permit) (string, error) {
	signed, err := e.config.Access.Sign(e.ctx, p)
	return permit.ProxyPath(e.config.Namespace) + signed, err
}
