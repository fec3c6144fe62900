package execution

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/manager/result"
)

// The order of a session's calls is worked out from the cache alone. A cache that shows a call also shows each one that was
// created before it, at worst as less advanced than it is. So a stale cache or a second leader can delay a call, and cannot
// let it overtake.

// maxCommands is how many commands run at once in a session. Its runner holds each one's output.
const maxCommands = 16

func sessionOf(execution *v1alpha1.ToolExecution) string {
	if ref := execution.Spec.SessionRef; ref != nil {
		return ref.Name
	}
	return ""
}

// findSession returns nil for a call that names no session, or one that is absent or has been replaced by a namesake.
func findSession(ctx context.Context, reader client.Reader, execution *v1alpha1.ToolExecution) (*v1alpha1.ToolSession, error) {
	if execution.Spec.SessionRef == nil {
		return nil, nil
	}
	session := &v1alpha1.ToolSession{}
	err := reader.Get(ctx, client.ObjectKey{Namespace: execution.Namespace, Name: sessionOf(execution)}, session)
	if err != nil || !isFor(execution, session) {
		return nil, client.IgnoreNotFound(err)
	}
	return session, nil
}

// isFor takes a call that names the session.
func isFor(call *v1alpha1.ToolExecution, session *v1alpha1.ToolSession) bool {
	uid := call.Spec.SessionRef.UID
	if receipt := call.Status.Receipt; receipt != nil {
		uid = types.UID(receipt.SessionUID)
	}
	return uid == "" || uid == session.UID
}

// planInSession sets the plan or the refusal, or neither while the session is pending.
func planInSession(s *snapshot, policies plan.Policies) error {
	switch session, name := s.session, sessionOf(s.execution); {
	case session == nil:
		s.Refusal = plan.Fail(v1alpha1.ReasonSessionNotFound, "there is no session %q in namespace %s, or not with the call's uid; "+
			"if it was deleted, its state is gone, so open another", name, s.key.Namespace)
	case session.Spec.ToolRef.Name != toolOf(s.execution):
		s.Refusal = plan.Fail(v1alpha1.ReasonInvalidInput, "spec.toolRef: session %q is of Tool %q; name that one", name, session.Spec.ToolRef.Name)
	case session.Status.Finished():
		s.Refusal = result.CallAfterEnd(name, plan.Failure{Reason: session.Status.Reason, Message: session.Status.Message})
	case plan.IsClosing(session):
		s.Refusal = result.CallAfterEnd(name, *result.SessionClosed())
	case session.Status.Phase == v1alpha1.SessionReady:
		terms, err := plan.FromTerms(session.Status.Terms)
		if err != nil || terms.Session == nil || session.Status.Receipt == nil {
			return fmt.Errorf("session %q is ready, and lacks its terms or its receipt: %w", name, err)
		}
		s.Plan, s.Refusal = terms.ForCall(s.execution, policies)
	}
	return nil
}

// observeTurn looks at the calls that are ahead in a session that is ready, and then at its Pod.
func (r *Reconciler) observeTurn(ctx context.Context, s *snapshot) error {
	key := client.ObjectKeyFromObject(s.session)
	calls, err := r.callsIn(ctx, key)
	if err != nil {
		return err
	}
	if s.hasTurn = slices.Contains(thoseWithATurn(calls, s.session), s.key.Name); !s.hasTurn {
		return nil
	}
	bound, err := r.Pods.OfSession(ctx, key, s.session)
	if s.Pod = bound.Pod; err != nil || s.Pod == nil {
		return err
	}
	s.Link = r.Links.View(s.Pod.UID, s.JobID())
	return r.ObserveOpening(ctx, &s.Snapshot)
}

// callsIn returns the cache's own copies of the unfinished calls that name a session.
func (r *Reconciler) callsIn(ctx context.Context, session types.NamespacedName) ([]v1alpha1.ToolExecution, error) {
	var list v1alpha1.ToolExecutionList
	err := r.Client.List(ctx, &list, client.InNamespace(session.Namespace), client.MatchingFields{ByDependency: onSession(session.Name)}, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

// HasCallsIn says whether a session has a call that has not finished.
func (r *Reconciler) HasCallsIn(ctx context.Context, session *v1alpha1.ToolSession) (bool, error) {
	calls, err := r.callsIn(ctx, client.ObjectKeyFromObject(session))
	return slices.ContainsFunc(calls, func(call v1alpha1.ToolExecution) bool { return isFor(&call, session) }), err
}

// thoseWithATurn names the calls that have not been committed and may be.
func thoseWithATurn(calls []v1alpha1.ToolExecution, session *v1alpha1.ToolSession) (names []string) {
	var waiting []*v1alpha1.ToolExecution
	room := map[bool]int{false: 1, true: maxCommands} // by whether a call runs beside others
	runsBeside := func(call *v1alpha1.ToolExecution) bool { return plan.RunsBeside(&call.Spec.Call, plan.KeepOf(session)) }
	for i := range calls {
		switch call := &calls[i]; {
		case !isFor(call, session):
		case isPending(call):
			waiting = append(waiting, call)
		default:
			room[runsBeside(call)]--
		}
	}
	slices.SortFunc(waiting, func(a, b *v1alpha1.ToolExecution) int {
		if bySecond := a.CreationTimestamp.Compare(b.CreationTimestamp.Time); bySecond != 0 {
			return bySecond
		}
		return cmp.Or(cmp.Compare(sequenceOf(a), sequenceOf(b)), cmp.Compare(a.Name, b.Name))
	})
	for _, call := range waiting {
		if room[runsBeside(call)]--; room[runsBeside(call)] >= 0 {
			names = append(names, call.Name)
		}
	}
	return names
}

// sequenceOf is the resourceVersion that a call had when its status was first written. Unless someone had edited it by then,
// that is the version of its creation, and so its place in the watch.
func sequenceOf(call *v1alpha1.ToolExecution) int64 {
	if call.Status.Phase != "" {
		return call.Status.Sequence
	}
	version, _ := strconv.ParseInt(call.ResourceVersion, 10, 64) // With any other form, calls of one second go by name.
	return version
}

// wakeNextInLine follows the end of a call.
func (r *Reconciler) wakeNextInLine(ctx context.Context, key types.NamespacedName) {
	var session v1alpha1.ToolSession
	if r.Client.Get(ctx, key, &session) != nil {
		return // Its calls are woken when it comes, and were when it went.
	}
	calls, err := r.callsIn(ctx, key)
	if err != nil {
		log.FromContext(ctx).Error(err, "cannot list the calls of a session", "session", key)
	}
	for _, name := range thoseWithATurn(calls, &session) {
		r.Wake(types.NamespacedName{Namespace: key.Namespace, Name: name})
	}
}
