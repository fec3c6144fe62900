package transfer_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/transfer"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// withUploads is an execution with one inline file, and an upload of each content.
func withUploads(contents ...string) *v1alpha1.ToolExecution {
	e := &v1alpha1.ToolExecution{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.Now()}}
	e.Spec.Call = v1alpha1.Call{QueueTimeoutSeconds: new(int32(300)), Files: []v1alpha1.InputFile{{Name: "inline", Text: new("x")}}}
	for i, content := range contents {
		e.Spec.Call.Files = append(e.Spec.Call.Files, v1alpha1.InputFile{Name: string(rune('a' + i)), Size: new(int64(len(content))), SHA256: wire.Sum([]byte(content))})
	}
	return e
}

// awaitUploads returns the store's first answer.
func (w *world) awaitUploads(e *v1alpha1.ToolExecution) transfer.Uploads {
	w.Helper()
	w.Follow(key, uid, transfer.Want{Uploads: e, Limits: limits})
	return w.await(func(v transfer.View) bool { return v.Uploads.Asked }).Uploads
}

func (w *world) upload(to v1alpha1.Upload, content, want string) {
	w.Helper()
	if got := w.request(http.MethodPut, to.URL, content); !strings.HasPrefix(got, want) {
		w.Fatalf("the upload of %s is answered with %s", to.Name, got)
	}
}

func TestUploadsAreAwaitedUntilEachHasComeWhole(t *testing.T) {
	inWorld(t, func(w *world) {
		e := withUploads(large, "", "abc")
		urls := w.awaitUploads(e).URLs
		if len(urls) != 3 || urls[0].Name != "a" {
			w.Fatalf("got %+v", urls)
		}
		w.upload(urls[2], "abd", "400")
		w.upload(urls[0], large, "204")
		w.upload(urls[1], "", "204")
		if u := w.await(func(v transfer.View) bool { return v.Uploads.Arrived == 2 }).Uploads; u.Complete {
			w.Fatalf("got %+v", u)
		}

		w.newLeader()
		if u := w.awaitUploads(e); !slices.Equal(u.URLs, urls) || u.Arrived != 2 {
			w.Errorf("the next leader has %+v", u)
		}
		w.store.beDownFor(30 * time.Second)
		<-time.After(31 * time.Second)
		w.upload(urls[2], "abc", "204")
		if u := w.await(func(v transfer.View) bool { return v.Uploads.Complete }).Uploads; u.URLs != nil || u.Failure != nil {
			w.Errorf("got %+v", u)
		}

		if w.newLeader(); !w.awaitUploads(e).Complete {
			w.Error("the next leader asks for the uploads again")
		}
	})
}

func TestAnUploadsURLExpiresWithTheQueueTimeout(t *testing.T) {
	inWorld(t, func(w *world) {
		urls := w.awaitUploads(withUploads("a", "b")).URLs
		<-time.After(300 * time.Second)
		w.upload(urls[0], "a", "204")
		<-time.After(time.Second)
		w.upload(urls[1], "b", "403")
	})
}

func TestUploadsThatTheStoreCannotTakeFail(t *testing.T) {
	type failing struct {
		arrange func(*world)
		reason  v1alpha1.Reason
		says    string
	}
	inWorlds(t, map[string]failing{
		"the quota is used up":       {func(w *world) { w.put("another", "out", strings.Repeat(large, 3)) }, v1alpha1.ReasonStoreFull, "300000 bytes"},
		"the store is down for good": {func(w *world) { w.store.refuse(errDown) }, v1alpha1.ReasonStoreUnavailable, errDown.Error()},
		"the store is uninstalled":   {func(w *world) { w.uninstalled.Store(true) }, v1alpha1.ReasonStoreUnavailable, "not installed"},
	}, func(w *world, c failing) {
		c.arrange(w)
		w.awaitUploads(withUploads(large))
		if got := w.await(func(v transfer.View) bool { return v.Uploads.Failure != nil }).Uploads.Failure; got.Reason != c.reason || !strings.Contains(got.Message, c.says) {
			w.Errorf("got %+v", got)
		}
	})
}

func TestANamespaceAwaitsOnlySoManyUploads(t *testing.T) {
	inWorld(t, func(w *world) {
		many := withUploads(make([]string, v1alpha1.MaxFiles)...)
		for i := range 10 {
			w.Follow(key, types.UID(fmt.Sprint("earlier-", i)), transfer.Want{Uploads: many})
		}
		synctest.Wait()
		w.Follow(key, uid, transfer.Want{Uploads: withUploads("")})
		failure := w.await(func(v transfer.View) bool { return v.Uploads.Failure != nil }).Uploads.Failure
		if failure.Reason != v1alpha1.ReasonStoreFull || !strings.Contains(failure.Message, "10000 uploads") {
			t.Errorf("got %+v", failure)
		}
		w.Finished(uid)
		w.Finished("earlier-0")
		synctest.Wait()
		if uploads := w.awaitUploads(withUploads("")); uploads.Failure != nil {
			t.Errorf("once there is room, got %+v", uploads.Failure)
		}
	})
}
