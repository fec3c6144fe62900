package store

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

func twoReplicas(t *testing.T) (a, b *replica) {
	options := newBucketFolder()
	return start(t, newBucket(t, options)), start(t, newBucket(t, options))
}

func TestAHeldListSeesWhatAnotherReplicaStores(t *testing.T) {
	a, b := twoReplicas(t)
	list := a.open(awaiting(1, 1), 0)
	a.awaitWaiter()
	b.put("team/uid/in-0", []byte("x"))
	list.answer().lists(permit.Objects{"in-0": 1})
	a.get("team/uid/in-0").has([]byte("x"))
}

func TestReplicasLearnOfEachOthersUse(t *testing.T) {
	a, b := twoReplicas(t)
	data := content(100)
	next := within(100, uploadOf("team/next/in-0", data))
	b.put("team/first/in-0", data)
	check(t, a.tend(t.Context()))
	a.send(next, chunked(data)).is(permit.Full)
	b.remove("team/first")
	a.send(next, chunked(data)).is(http.StatusNoContent)
}

// leaveParts does what a replica does that dies during an upload.
func leaveParts(t *testing.T, b *bucket, path string) {
	t.Helper()
	upload, err := b.client.CreateMultipartUpload(t.Context(), &s3.CreateMultipartUploadInput{Bucket: &b.name, Key: new(b.prefix + path)})
	check(t, err)
	_, err = b.client.UploadPart(t.Context(), &s3.UploadPartInput{
		Bucket: &b.name, Key: upload.Key, UploadId: upload.UploadId, PartNumber: new(int32(1)), Body: bytes.NewReader(content(10)),
	})
	check(t, err)
}

func TestPartsThatACrashLeftAreRemoved(t *testing.T) {
	options := newBucketFolder()
	r, neighbour := start(t, newBucket(t, options)), newBucket(t, newBucketFolder())
	leaveParts(t, r.Storage.(*bucket), "team/deleted/in-0")
	leaveParts(t, r.Storage.(*bucket), "team/kept/in-0")
	leaveParts(t, neighbour.(*bucket), "team/kept/in-0")

	r.remove("team/deleted")
	check(t, r.tend(t.Context()))
	if got, want := everything(t, r.Storage), []string{"parts of " + options.Prefix + "/team/kept/in-0"}; !slices.Equal(got, want) {
		t.Fatalf("the bucket has %q, want %q, which may still be live", got, want)
	}

	options.AbandonAfter = time.Nanosecond
	go start(t, newBucket(t, options)).Tend(t.Context())
	eventually(t, "the old parts to go", func() bool { return len(everything(t, r.Storage)) == 0 })
	if len(everything(t, neighbour)) != 1 {
		t.Error("the parts under another prefix went too")
	}
}

func TestOtherProgramsObjectsAreNotListed(t *testing.T) {
	start(t, newBucket(t, testBucket)).get("").has([]byte("[]"))
}

func TestABucketThatCannotBeUsedIsNotTakenForEmpty(t *testing.T) {
	for name, spoil := range map[string]func(*BucketOptions){
		"a wrong key":      func(o *BucketOptions) { o.SecretAccessKey = "wrong" },
		"a missing bucket": func(o *BucketOptions) { o.Name = "missing" },
	} {
		t.Run(name, func(t *testing.T) {
			options := newBucketFolder()
			spoil(&options)
			storage := newBucket(t, options)
			if _, err := New(t.Context(), Config{Storage: storage}); err == nil {
				t.Error("the store starts")
			}
			if _, err := storage.open(t.Context(), keyOf(at(http.MethodGet, "team/uid/stdout"))); err == nil || refusalFor(err) != errUnavailable {
				t.Errorf("a download gets %v", err)
			}
		})
	}
}

func TestBadBucketOptionsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*BucketOptions){
		"set both":      func(o *BucketOptions) { o.SecretAccessKey = "" },
		"must be a URL": func(o *BucketOptions) { o.Endpoint = strings.TrimPrefix(o.Endpoint, "http://") },
		"no login":      func(o *BucketOptions) { o.Endpoint = strings.Replace(o.Endpoint, "//", "//a:b@", 1) },
	} {
		options := testBucket
		spoil(&options)
		if _, err := OpenBucket(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheBudgetLeavesRoomForOtherNamespaces(t *testing.T) {
	b := newBudget(100)
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	take := func(namespace string, bytes int64, want error) func() {
		t.Helper()
		release, err := b.take(impatient, namespace, bytes)
		if !errors.Is(err, want) {
			t.Fatalf("%d bytes for %s: got %v, want %v", bytes, namespace, err, want)
		}
		return release
	}
	take("a", 76, errTooLargeForBucket)
	release := take("a", 75, nil)
	take("a", 1, errBusy)
	take("b", 25, nil)
	take("c", 1, errBusy)
	go release()
	_, err := b.take(t.Context(), "c", 75)
	check(t, err)
}
