package store

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestRanges(t *testing.T) {
	onEachStorage(t, func(t *testing.T, storage Storage) {
		r := start(t, storage)
		r.put("team/uid/stdout", []byte("<html>6789"))
		get := func(method, ranges string) answer {
			request := r.request(at(http.MethodGet, "team/uid/stdout"), nil)
			request.Method = method
			request.Header.Set("Range", ranges)
			return r.do(request)
		}
		for _, c := range []struct {
			ranges             string
			code               int
			body, contentRange string
		}{
			{"", 200, "<html>6789", ""},
			{"bytes=0-", 206, "<html>6789", "bytes 0-9/10"},
			{"bytes=6-", 206, "6789", "bytes 6-9/10"},
			{"bytes=6-7", 206, "67", "bytes 6-7/10"},
			{"bytes=9-99", 206, "9", "bytes 9-9/10"},
			{"bytes=0-1,3-4", 200, "<html>6789", ""},
			{"bytes=99999999999999999999-", 200, "<html>6789", ""},
		} {
			get(http.MethodGet, c.ranges).has([]byte(c.body))
			for _, method := range []string{http.MethodGet, http.MethodHead} {
				header := get(method, c.ranges).is(c.code).Header
				for name, want := range map[string]string{
					"Content-Type": "application/octet-stream", "X-Content-Type-Options": "nosniff",
					"Content-Length": strconv.Itoa(len(c.body)), "Content-Range": c.contentRange,
				} {
					if got := header.Get(name); got != want {
						t.Errorf("%s %s: %s is %q, want %q", method, c.ranges, name, got, want)
					}
				}
			}
		}
		get(http.MethodGet, "bytes=10-").refused(http.StatusRequestedRangeNotSatisfiable, "has 10 bytes")
	})
}

func TestAStalledDownloadIsCut(t *testing.T) {
	storage, data := newVolume(t), content(64<<20)
	start(t, storage).put("team/uid/stdout", data)
	r := start(t, storage, func(l *Limits) { l.Stall = 200 * time.Millisecond })
	r.open(at(http.MethodGet, "team/uid/stdout"), 0)
	eventually(t, "the download to be cut", func() bool { return strings.Contains(r.logged(), "a download broke off") })
	if sent := r.metric("toolcell_store_moved_bytes_total", "sent"); sent >= float64(len(data)) {
		t.Errorf("all %v bytes were sent", sent)
	}
}
