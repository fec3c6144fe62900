package binding_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/binding"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/runtimeclient"
)

var (
	settings = sandboxpod.Settings{RunnerImage: "runner", Delivery: sandboxpod.ImageVolume, FirstUID: 1000, LastUID: 9999, WarmLifetime: time.Hour}
	toolKey  = types.NamespacedName{Namespace: "team", Name: "shell"}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// leader is a binding whose watch shows it nothing.
type leader struct {
	*binding.Pods
	t        *testing.T
	returned []types.NamespacedName
}

func newLeader(t *testing.T, api runtimeclient.Client) *leader {
	l := &leader{t: t}
	var mu sync.Mutex
	l.Pods = binding.New(api, api, settings, binding.Notify{Deleted: func(types.UID) {}, Gone: func(types.UID) {}, Returned: func(tool types.NamespacedName) {
		mu.Lock()
		defer mu.Unlock()
		l.returned = append(l.returned, tool)
	}})
	must(t, l.Restore(t.Context(), nil))
	return l
}

func (l *leader) fill(size int) []*corev1.Pod {
	tool := &v1alpha1.Tool{
		ObjectMeta: metav1.ObjectMeta{Namespace: toolKey.Namespace, Name: toolKey.Name, UID: "tool"},
		Spec:       v1alpha1.ToolSpec{Type: v1alpha1.ToolTypeInterpreter, Sandbox: v1alpha1.Sandbox{Image: "busybox", Command: []string{"sh"}}},
	}
	p, refusal := plan.ForTool(tool, nil)
	if refusal != nil {
		l.t.Fatal(refusal)
	}
	for range size {
		if obstacle := l.Create(l.t.Context(), settings.WarmPod(tool, p)); obstacle != nil {
			l.t.Fatal(obstacle)
		}
	}
	return l.unclaimed()
}

func (l *leader) unclaimed() []*corev1.Pod {
	pods, err := l.Unclaimed(l.t.Context(), toolKey)
	if err != nil {
		l.t.Error(err)
	}
	return pods
}

func (l *leader) of(e *v1alpha1.ToolExecution) binding.Bound {
	bound, err := l.Of(l.t.Context(), client.ObjectKeyFromObject(e), e)
	if err != nil {
		l.t.Error(err)
	}
	return bound
}

func call(name string) *v1alpha1.ToolExecution {
	return &v1alpha1.ToolExecution{ObjectMeta: metav1.ObjectMeta{Namespace: toolKey.Namespace, Name: name, UID: types.UID(name)}}
}

func TestTwoLeadersClaimEachPodOnce(t *testing.T) {
	api := runtimeclient.Client{Store: fakeapi.NewStore()}
	first := newLeader(t, api)
	first.fill(5)
	// They share no memory, so only the precondition keeps them apart.
	leaders, won := []*leader{first, newLeader(t, api)}, make([]string, 20)
	var claims sync.WaitGroup
	for i := range won {
		claims.Go(func() {
			l, e := leaders[i%2], call(fmt.Sprint("call-", i))
			for pods := l.unclaimed(); len(pods) > 0 && won[i] == ""; pods = l.unclaimed() {
				if err := l.Claim(t.Context(), pods[0], e); err != nil {
					t.Error(err)
				}
				if pod := l.of(e).Pod; pod != nil {
					won[i] = pod.Name
				}
			}
		})
	}
	claims.Wait()
	won = slices.DeleteFunc(won, func(name string) bool { return name == "" })
	if len(won) != 5 || len(slices.Compact(slices.Sorted(slices.Values(won)))) != 5 {
		t.Errorf("the claims won %q, want each of five Pods once", won)
	}
}

func TestAPoolDoesNotDeleteAPodThatAnotherLeaderHasClaimed(t *testing.T) {
	api := runtimeclient.Client{Store: fakeapi.NewStore()}
	stale := newLeader(t, api)
	pod := stale.fill(1)[0]
	must(t, newLeader(t, api).Claim(t.Context(), pod, call("a")))
	if err := stale.DeleteUnclaimed(t.Context(), pod); !apierrors.IsConflict(err) || len(stale.unclaimed()) > 0 || stale.of(call("a")).Pod == nil {
		t.Errorf("deleting gives %v, and the pool is %v", err, stale.unclaimed())
	}
}

func TestAClaimWhoseAnswerIsLostIsLookedUp(t *testing.T) {
	for _, stored := range []bool{true, false} {
		api := runtimeclient.Client{Store: fakeapi.NewStore(), Hook: func(_ context.Context, request runtimeclient.Request, serve func() error) error {
			if request.Verb != "patch" {
				return serve()
			}
			if stored {
				must(t, serve())
			}
			return errors.New("the connection broke")
		}}
		l := newLeader(t, api)
		if err := l.Claim(t.Context(), l.fill(1)[0], call("a")); err == nil || len(l.unclaimed()) > 0 {
			t.Fatalf("the claim gives %v, or the Pod is on offer while in doubt", err)
		}
		if bound := l.of(call("a")); (bound.Pod != nil) != stored || (len(l.unclaimed()) == 0) != stored || (len(l.returned) == 0) != stored {
			t.Errorf("stored: %t; the call has %+v, and the pool %v", stored, bound, l.unclaimed())
		}
	}
}

func TestALateEventUndoesNoWrite(t *testing.T) {
	l := newLeader(t, runtimeclient.Client{Store: fakeapi.NewStore()})
	pods := l.fill(2)
	must(t, l.Claim(t.Context(), pods[0], call("a")))
	must(t, l.DeleteUnclaimed(t.Context(), pods[1]))
	l.Saw(pods[0])
	l.Saw(pods[1])
	if len(l.unclaimed()) > 0 || l.of(call("a")).Pod == nil {
		t.Errorf("the pool is %v", l.unclaimed())
	}
}

func TestANamesakeInheritsNoPod(t *testing.T) {
	l := newLeader(t, runtimeclient.Client{Store: fakeapi.NewStore()})
	must(t, l.Claim(t.Context(), l.fill(1)[0], call("a")))
	namesake := call("a")
	namesake.UID = "later"
	if bound := l.of(namesake); bound.Pod != nil || len(bound.Orphans) != 1 {
		t.Errorf("got %+v", bound)
	}
}

func TestTheReceiptNamesThePodEvenOneThatNoListFinds(t *testing.T) {
	api := runtimeclient.Client{Store: fakeapi.NewStore()}
	before, running := newLeader(t, api), call("a")
	pods := before.fill(2)
	for _, pod := range pods {
		must(t, before.Claim(t.Context(), pod, running))
	}
	running.Status = v1alpha1.ToolExecutionStatus{Phase: v1alpha1.PhaseRunning, Receipt: &v1alpha1.Receipt{PodName: pods[1].Name, PodUID: string(pods[1].UID)}}
	unlabelled := before.of(running).Pod.DeepCopy()
	unlabelled.Labels = nil
	must(t, api.Update(t.Context(), unlabelled))

	if bound := newLeader(t, api).of(running); bound.Pod == nil || bound.Pod.UID != pods[1].UID || len(bound.Spare) != 1 {
		t.Errorf("got %+v", bound)
	}
	must(t, api.Delete(t.Context(), unlabelled))
	if bound := newLeader(t, api).of(running); bound.Pod != nil {
		t.Errorf("once it is gone, got %+v", bound)
	}
}
