package store

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/internal/protocol/permit"
)

func TestOnlyWhatIsSignedIsObeyed(t *testing.T) {
	r, data := start(t, newVolume(t)), []byte("private")
	r.put("team/uid/stdout", data)
	for name, alter := range map[string]func(*http.Request){
		"no signature":      func(r *http.Request) { r.URL.RawQuery = "" },
		"another namespace": func(r *http.Request) { r.URL.Path = "/v1/team/uid/stdout" },
		"another method":    func(r *http.Request) { r.Method = "PURGE" },
		"another path":      func(r *http.Request) { r.URL.Path = "/metrics" },
	} {
		t.Log(name)
		request := r.request(at(http.MethodGet, "other/uid/stdout"), nil)
		alter(request)
		r.do(request).refused(permit.Forbidden, permit.ErrUnsigned.Error())
	}
	expired := uploadOf("team/uid/in-0", data)
	expired.Expires = time.Now().Unix()
	r.send(expired, chunked(data)).refused(permit.Forbidden, "expired")
	if r.logged() != "" {
		t.Errorf("anyone can fill the log: %s", r.logged())
	}

	// Signed, and yet no part of the protocol.
	for _, p := range []permit.Permit{at(http.MethodDelete, ""), at(http.MethodDelete, "team/uid/stdout"), at(http.MethodPut, "team/uid")} {
		r.send(p, nil).is(http.StatusMethodNotAllowed)
	}
	r.get("team/uid").lists(permit.Objects{"stdout": 7})

	r.Keys = func() grant.Keys { return nil }
	r.get("team/uid/stdout").is(permit.Forbidden)
}

func TestABodyThatNobodyWantsCannotHoldAConnection(t *testing.T) {
	r := start(t, newVolume(t), func(l *Limits) { l.Stall = 100 * time.Millisecond })
	for _, p := range []permit.Permit{at(http.MethodGet, "team/uid"), at(http.MethodPut, "team/uid/not.signed")} {
		if _, err := io.ReadAll(r.open(p, 10)); err != nil {
			t.Errorf("%s: the connection was not closed: %v", p.Method, err)
		}
	}
}

func TestMetrics(t *testing.T) {
	r := start(t, newVolume(t), func(l *Limits) { l.Capacity = 99 })
	r.put("team/uid/in-0", content(10))
	r.put("team/uid/in-1", content(20))
	r.get("team/uid/in-0")
	r.get("team/uid/in-2")
	r.send(at("PURGE", "team/uid"), nil)
	for series, want := range map[string]float64{
		"bytes": 30, "objects": 2, "capacity_bytes": 99, "moved_bytes_total received": 30, "moved_bytes_total sent": 10,
		"requests_total 204 PUT": 2, "requests_total 200 GET": 1, "requests_total 410 GET": 1, "requests_total 405 other": 1,
	} {
		words := strings.Fields(series)
		eventually(t, series, func() bool { return r.metric("toolcell_store_"+words[0], words[1:]...) == want })
	}
}
