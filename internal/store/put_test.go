package store

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

// sizes lie around the bounds of a buffer and of a bucket's parts.
var sizes = []int{0, 1, bufferSize + 1, partSize - 1, partSize, 2*partSize + 1}

func TestWhatWasPutIsServed(t *testing.T) {
	onEachStorage(t, func(t *testing.T, storage Storage) {
		r := start(t, storage)
		want := permit.Objects{}
		for _, size := range sizes {
			data, name := content(size), fmt.Sprint("in-", size)
			r.put("team/uid/"+name, data)
			r.get("team/uid/" + name).is(http.StatusOK).has(data)
			r.send(uploadOf("team/uid/"+name+"-chunked", data), chunked(data)).is(http.StatusNoContent)
			r.get("team/uid/" + name + "-chunked").is(http.StatusOK).has(data)
			want[name], want[name+"-chunked"] = int64(size), int64(size)
		}
		r.get("team/uid").lists(want)
		r.remove("team/uid")
		r.wantEmpty()
	})
}

func TestWrongContentIsRefusedAndLeavesNothing(t *testing.T) {
	onEachStorage(t, func(t *testing.T, storage Storage) {
		r := start(t, storage)
		for _, size := range sizes {
			data := content(size)
			p := uploadOf("team/uid/in-0", data)
			r.send(p, chunked(append(data, 0))).refused(permit.WrongContent, "longer than")
			if size > 0 {
				r.send(p, chunked(data[1:])).refused(permit.WrongContent, fmt.Sprintf("has %d bytes, and %d were declared", size-1, size))
			}
			p.SHA256 = strings.Repeat("0", 64)
			r.send(p, bytes.NewReader(data)).refused(permit.WrongContent, "sha256 is")
			r.wantEmpty()
		}
	})
}

func TestAWrongLengthIsRefusedBeforeTheBody(t *testing.T) {
	start(t, newVolume(t)).open(uploadOf("team/uid/in-0", content(10)), 11).answer().refused(permit.WrongContent, "has 11 bytes")
}

func TestAWrongRepeatLeavesTheObjectAlone(t *testing.T) {
	onEachStorage(t, func(t *testing.T, storage Storage) {
		r, data := start(t, storage), content(10)
		r.put("team/uid/in-0", data)
		r.send(uploadOf("team/uid/in-0", data), chunked(make([]byte, 10))).is(permit.WrongContent)
		r.get("team/uid/in-0").has(data)
	})
}

func TestAnUnfinishedUploadIsNeitherListedNorServed(t *testing.T) {
	onEachStorage(t, func(t *testing.T, storage Storage) {
		r, data := start(t, storage), content(2*partSize)
		upload := r.stall(uploadOf("team/uid/in-0", data), data)
		eventually(t, "a part to be written", func() bool { return len(everything(t, storage)) > 0 })
		r.get("team/uid").lists(permit.Objects{})
		r.get("").has([]byte("[]"))
		r.get("team/uid/in-0").refused(permit.Gone, "the file is gone")

		upload.Close()
		eventually(t, "the upload to end", func() bool { return r.ledger.totals() == usage{} })
		r.wantEmpty()
	})
}

func TestAStalledUploadIsCut(t *testing.T) {
	onEachStorage(t, func(t *testing.T, storage Storage) {
		r := start(t, storage, func(l *Limits) { l.Stall = 200 * time.Millisecond })
		upload := r.open(uploadOf("team/uid/in-0", content(10)), 10).send([]byte("half"))
		upload.answer().refused(http.StatusRequestTimeout, "send it again")
		if _, err := io.ReadAll(upload); err != nil {
			t.Errorf("the connection was not closed: %v", err)
		}
		r.wantEmpty()
	})
}

func TestARepeatedUploadCountsOnceAgainstTheQuota(t *testing.T) {
	onEachStorage(t, func(t *testing.T, storage Storage) {
		r, data := start(t, storage), content(100)
		p := within(100, uploadOf("team/uid/in-0", data))
		first := r.stall(p, data)
		r.send(p, chunked(data)).is(http.StatusNoContent)
		r.send(p, chunked(data)).is(http.StatusNoContent)
		first.send(data[99:]).answer().is(http.StatusNoContent)
		r.get("team/uid/in-0").has(data)
		if got := r.metric("toolcell_store_bytes"); got != 100 {
			t.Errorf("the store counts %v bytes", got)
		}
	})
}

func TestOneURLCannotFillTheStore(t *testing.T) {
	r, data := start(t, newVolume(t)), content(100)
	p := uploadOf("team/uid/in-0", data)
	for range mostUploadsOfAnObject {
		r.stall(p, data)
	}
	r.send(p, chunked(data)).refused(http.StatusTooManyRequests, "already being uploaded")
}

func TestTheQuotaCountsANamespacesObjectsAndUploads(t *testing.T) {
	onEachStorage(t, func(t *testing.T, storage Storage) {
		r, data := start(t, storage), content(40)
		put := func(path string, quota int64) answer {
			return r.send(within(quota, uploadOf(path, data)), chunked(data))
		}
		r.put("team/a/in-0", data)
		r.stall(uploadOf("team/b/in-0", data), data)
		put("team/c/in-0", 119).refused(permit.Full, "namespace team uses 80 of its quota of 119 bytes")
		put("team/c/in-0", 0).is(permit.Full)
		put("team-2/c/in-0", 40).is(http.StatusNoContent)
		put("team/c/in-0", 120).is(http.StatusNoContent)
		r.remove("team/a")
		put("team/d/in-0", 120).is(http.StatusNoContent)
	})
}

func TestTheCapacityCountsEveryNamespaceAndEveryCopy(t *testing.T) {
	r, data := start(t, newVolume(t), func(l *Limits) { l.Capacity = 100 }), content(40)
	r.put("a/uid/in-0", data)
	r.stall(uploadOf("b/uid/in-0", data), data)
	for _, path := range []string{"c/uid/in-0", "b/uid/in-0"} {
		r.send(uploadOf(path, data), chunked(data)).refused(permit.Full, "the store is full")
	}
	r.put("c/uid/in-0", content(20))
}

func TestEmptyFilesAreBoundedToo(t *testing.T) {
	r := start(t, newVolume(t), func(l *Limits) { l.Objects = 2 })
	r.put("a/uid/in-0", nil)
	r.send(uploadOf("a/uid/in-1", nil), nil).refused(permit.Full, "namespace a has 1 files")
	r.put("b/uid/in-0", nil)
	r.send(uploadOf("c/uid/in-0", nil), nil).refused(permit.Full, "--max-objects")
}

// failingDisk fails each write after its first bytes.
type failingDisk struct {
	Storage
	errno syscall.Errno
}

func (d failingDisk) write(ctx context.Context, k key, size int64, content io.Reader) error {
	return d.Storage.write(ctx, k, size, io.MultiReader(io.LimitReader(content, 10), d))
}

func (d failingDisk) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "write", Path: "/private", Err: d.errno}
}

func TestADiskThatFails(t *testing.T) {
	for errno, want := range map[syscall.Errno]*permit.Refusal{syscall.ENOSPC: errDiskFull, syscall.EDQUOT: errDiskFull, syscall.EIO: errUnavailable} {
		disk, data := newVolume(t), content(100)
		r := start(t, failingDisk{disk, errno})
		r.send(uploadOf("team/uid/in-0", data), chunked(data)).refused(want.Code, want.Message)
		if left := everything(t, disk); len(left) > 0 || r.ledger.totals() != (usage{}) {
			t.Errorf("%v left %q, and the count %+v", errno, left, r.ledger.totals())
		}
		if !strings.Contains(r.logged(), errno.Error()) || strings.Contains(r.logged(), "signature") {
			t.Errorf("want %q and no signature in the log: %s", errno, r.logged())
		}
	}
}

func TestARefusalReachesAClientThatIsStillSending(t *testing.T) {
	r, data := start(t, newVolume(t)), content(32<<20)
	p := within(1, uploadOf("team/uid/in-0", data))

	t.Run("if it reads only when it has sent all", func(t *testing.T) {
		r.open(p, p.Size).send(data).answer().refused(permit.Full, "quota")
	})
	t.Run("through a proxy like the API server's", func(t *testing.T) {
		target, err := url.Parse(r.server.URL)
		check(t, err)
		proxy := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(target))
		proxy.EnableHTTP2 = true
		proxy.StartTLS()
		defer proxy.Close()
		for range 10 {
			request, err := http.NewRequest(http.MethodPut, proxy.URL+p.Sign(signingKey), chunked(data))
			check(t, err)
			response, err := proxy.Client().Do(request)
			readAnswer(t, response, err).refused(permit.Full, "quota")
		}
	})
}
