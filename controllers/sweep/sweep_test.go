package sweep_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/controllers/sweep"
	"github.com/toolcell/toolcell/internal/protocol/permit"
)

// store notes what a sweep does with its stock.
type store struct {
	stock         permit.Executions
	down          error
	kept, removed []string
}

func (*store) Installed(context.Context) bool                     { return true }
func (s *store) Stock(context.Context) (permit.Executions, error) { return s.stock, s.down }
func (s *store) Keep(uid types.UID)                               { s.kept = append(s.kept, string(uid)) }
func (s *store) Remove(_ context.Context, e permit.Execution) error {
	s.removed = append(s.removed, e.UID)
	return nil
}

// reader is a cache or an API server. The latter lists one execution on a page.
type reader struct {
	// Each of uids begins with the name of its namespace.
	uids                []string
	forbidden, vanished string
	requests            int
}

func (r *reader) Get(_ context.Context, namespace client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
	if r.requests++; namespace.Name == r.vanished {
		return apierrors.NewNotFound(schema.GroupResource{}, namespace.Name)
	}
	return nil
}

func (r *reader) List(_ context.Context, into client.ObjectList, opts ...client.ListOption) error {
	if all, ok := into.(*v1alpha1.ToolExecutionList); ok {
		for _, uid := range r.uids {
			all.Items = append(all.Items, v1alpha1.ToolExecution{ObjectMeta: metav1.ObjectMeta{UID: types.UID(uid)}})
		}
		return nil
	}
	options, page := (&client.ListOptions{}).ApplyOptions(opts), into.(*metav1.PartialObjectMetadataList)
	if r.requests++; options.Namespace == r.forbidden || options.Namespace == r.vanished {
		return apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
	}
	uids := slices.DeleteFunc(slices.Clone(r.uids), func(uid string) bool { return !strings.HasPrefix(uid, options.Namespace) })
	if next, _ := strconv.Atoi(options.Continue); next < len(uids) {
		page.Items, page.Continue = []metav1.PartialObjectMetadata{{ObjectMeta: metav1.ObjectMeta{UID: types.UID(uids[next])}}}, strconv.Itoa(next+1)
	}
	return nil
}

func TestASweepRemovesOnlyWhatTheAPIServerLacks(t *testing.T) {
	all := []string{"a1", "a2", "b1"}
	for name, c := range map[string]struct {
		cached        []string
		live          reader
		down          error
		kept, removed string
		again         time.Duration
	}{
		"the cache has them all":       {all, reader{}, nil, "a1 a2 b1", "", time.Minute},
		"the cache lags":               {nil, reader{uids: all}, nil, "a1 a2 b1", "", time.Minute},
		"some were deleted":            {[]string{"a2"}, reader{uids: []string{"a2"}}, nil, "a2", "a1 b1", time.Minute},
		"a namespace cannot be listed": {nil, reader{forbidden: "a"}, nil, "", "b1", 5 * time.Second},
		"a namespace is gone":          {nil, reader{uids: []string{"b1"}, vanished: "a"}, nil, "b1", "a1 a2", time.Minute},
		"the store is down":            {nil, reader{}, errors.New("down"), "", "", 5 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &store{down: c.down}
				for _, uid := range all {
					s.stock = append(s.stock, permit.Execution{Namespace: uid[:1], UID: uid})
				}
				again, err := (&sweep.Reconciler{Cache: &reader{uids: c.cached}, Live: &c.live, Store: s}).Reconcile(t.Context(), types.NamespacedName{})
				if strings.Join(s.kept, " ") != c.kept || strings.Join(s.removed, " ") != c.removed || time.Until(again) != c.again || err != nil {
					t.Errorf("it keeps %v, removes %v and comes back in %v: %v", s.kept, s.removed, time.Until(again), err)
				}
				if len(c.cached) == len(all) && c.live.requests > 0 {
					t.Errorf("the API server has had %d requests", c.live.requests)
				}
			})
		})
	}
}
