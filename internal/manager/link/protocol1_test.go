package link_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/internal/manager/link"
)

// oldRunner speaks protocol 1 in its own words, so that no change to package wire can change it.
type oldRunner struct{ attaches int }

func (r *oldRunner) Attach(_ context.Context, _ types.NamespacedName, stdin io.Reader, stdout io.Writer) error {
	r.attaches++
	lastSeq := 0
	for lines := bufio.NewScanner(stdin); lines.Scan(); {
		var line struct {
			V     int
			Order struct {
				Instance string
				Job      json.RawMessage
				Cancel   bool
			}
		}
		switch err := json.Unmarshal(lines.Bytes(), &line); {
		case err != nil || line.V != 1:
		case line.Order.Instance != "old":
			fmt.Fprintf(stdout, `{"v":1,"instance":"old","state":{"podUID":"pod-1","lastSeq":%d}}`+"\n", lastSeq)
		case line.Order.Job != nil && lastSeq == 0:
			lastSeq++
			fmt.Fprintln(stdout, `{"v":1,"instance":"old","seq":1,"accepted":true}`)
		case line.Order.Cancel && lastSeq == 1:
			lastSeq++
			fmt.Fprintln(stdout, `{"v":1,"instance":"old","seq":2,"end":{"started":true,"cause":"cancelled"}}`)
		}
	}
	return nil
}

func (*oldRunner) Log(context.Context, types.NamespacedName, io.Writer) error { return errDown }

func TestARunnerOfProtocol1TakesAJobStaysResponsiveAndIsCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, old := &fake{t: t, wakes: make(chan struct{}, 1)}, &oldRunner{}
		f.Links = link.New(t.Context(), old, f.wake)
		f.followCommitted("old", link.JobWant{Offer: job})
		f.await(func(v link.View) bool { return v.Job.Taken })
		if f.during(time.Minute); !f.view().Responsive || old.attaches != 1 {
			t.Errorf("after %d attaches, the view is %+v", old.attaches, f.view())
		}
		f.follow(link.JobWant{Cancel: true})
		wantFrames(t, f.await(ended), 1, 2)
	})
}
