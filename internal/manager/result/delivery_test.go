package result_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

func TestTheURLsOfUploadsLastOnlyWhileTheyAreAwaited(t *testing.T) {
	waiting := result.AwaitingUploads(result.Status{}, []v1alpha1.Upload{{Name: "a", URL: "/a"}}, now)
	if waiting.Phase != v1alpha1.PhasePending || len(waiting.Uploads) != 1 {
		t.Errorf("got %+v", waiting)
	}
	for _, s := range []result.Status{result.Queued(waiting, "", now), result.Committed(waiting, nil, "", now, now), result.NeverRan(waiting, *result.Cancelled(), now)} {
		if s.Uploads != nil {
			t.Errorf("got %+v", s)
		}
	}
}

func TestADeliveryThatIsDoneStaysDoneInAnyOrderOfFrames(t *testing.T) {
	awaited, done := wire.Frame{Delivery: wire.DeliveryAwaited}, wire.Frame{Delivery: wire.DeliveryDone}
	for _, frames := range [][]wire.Frame{{awaited, done, {}}, {done, awaited}} {
		if got := (result.Run{Frames: frames}).Delivery(); got != wire.DeliveryDone {
			t.Errorf("%+v gives %q", frames, got)
		}
	}
}

func TestAJobWithoutItsFilesNeverRan(t *testing.T) {
	for cause, want := range map[wire.Cause]v1alpha1.Reason{
		wire.FileGone: v1alpha1.ReasonFileGone, wire.NoStore: v1alpha1.ReasonStoreUnavailable, wire.NotDelivered: v1alpha1.ReasonStartTimedOut,
	} {
		if s := committed(100, 0).Ended(wire.End{Cause: cause}, now); s.Reason != want || !meta.IsStatusConditionFalse(s.Conditions, v1alpha1.ConditionStarted) {
			t.Errorf("%s: got %+v", cause, s)
		}
	}
}
