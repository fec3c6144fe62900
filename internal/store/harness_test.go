package store

import (
	"bufio"
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/internal/protocol/permit"
)

// patience only decides how soon a test that will fail says so.
const patience = time.Minute

var signingKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

// replica is a Store behind a server.
type replica struct {
	*Store
	t        *testing.T
	server   *httptest.Server
	registry *prometheus.Registry
	logged   func() string
}

func start(t *testing.T, storage Storage, changes ...func(*Limits)) *replica {
	t.Helper()
	// So long that a test which depends on either running out fails.
	limits := Limits{Objects: 10_000, Stall: time.Hour, Wait: time.Hour}
	for _, change := range changes {
		change(&limits)
	}
	var mu sync.Mutex
	var log bytes.Buffer
	logger := slog.New(slog.NewJSONHandler(writerFunc(func(line []byte) (int, error) {
		mu.Lock()
		defer mu.Unlock()
		return log.Write(line)
	}), nil))
	registry := prometheus.NewRegistry()
	keys := func() grant.Keys { return grant.Keys{}.Publish(time.Now(), signingKey) }
	s, err := New(t.Context(), Config{Storage: storage, Keys: keys, Limits: limits, Log: logger, Metrics: registry})
	check(t, err)
	server := httptest.NewServer(s)
	server.Client().Timeout = patience
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return &replica{s, t, server, registry, func() string { mu.Lock(); defer mu.Unlock(); return log.String() }}
}

func newVolume(t *testing.T) Storage {
	t.Helper()
	storage, err := OpenVolume(t.TempDir(), false)
	check(t, err)
	return storage
}

func newBucket(t *testing.T, options BucketOptions) Storage {
	t.Helper()
	storage, err := OpenBucket(t.Context(), options)
	check(t, err)
	return storage
}

func onEachStorage(t *testing.T, test func(*testing.T, Storage)) {
	t.Run("volume", func(t *testing.T) { test(t, newVolume(t)) })
	t.Run("bucket", func(t *testing.T) { test(t, newBucket(t, newBucketFolder())) })
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func poll(condition func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		if err := condition(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	check(t, poll(func() error {
		if !holds() {
			return fmt.Errorf("still waiting for %s", what)
		}
		return nil
	}))
}

func content(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

// at is a permit for a path such as team/uid/in-0, with a quota that holds anything.
func at(method, path string) permit.Permit {
	parts := append(strings.Split(path, "/"), "", "")
	return permit.Permit{Method: method, Namespace: parts[0], Execution: parts[1], Object: parts[2], Quota: 1 << 40}
}

func uploadOf(path string, data []byte) permit.Permit {
	p := at(http.MethodPut, path)
	p.Size, p.SHA256 = int64(len(data)), fmt.Sprintf("%x", sha256.Sum256(data))
	return p
}

func within(quota int64, p permit.Permit) permit.Permit {
	p.Quota = quota
	return p
}

// awaiting is for the list of team/uid.
func awaiting(count, size int64) permit.Permit {
	p := at(http.MethodGet, "team/uid")
	p.Await, p.Size = count, size
	return p
}

// chunked hides a body's length.
func chunked(data []byte) io.Reader { return io.MultiReader(bytes.NewReader(data)) }

type answer struct {
	t *testing.T
	*http.Response
	body []byte
}

func readAnswer(t *testing.T, response *http.Response, err error) answer {
	t.Helper()
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	return answer{t, response, body}
}

func (a answer) is(code int) answer {
	a.t.Helper()
	if a.StatusCode != code {
		a.t.Fatalf("got %d %.300s, want %d", a.StatusCode, a.body, code)
	}
	return a
}

func (a answer) refused(code int, words string) {
	a.t.Helper()
	var refusal permit.Refusal
	check(a.t, json.Unmarshal(a.is(code).body, &refusal))
	if refusal.Kind != "Status" || refusal.Code != code || !strings.Contains(refusal.Message, words) {
		a.t.Fatalf("got %s, want a refusal with %q", a.body, words)
	}
}

func (a answer) has(data []byte) {
	a.t.Helper()
	if !bytes.Equal(a.body, data) {
		a.t.Fatalf("got %d with %d bytes %.100q, want %d bytes %.100q", a.StatusCode, len(a.body), a.body, len(data), data)
	}
}

func (a answer) lists(want permit.Objects) {
	a.t.Helper()
	var got permit.Objects
	check(a.t, json.Unmarshal(a.is(http.StatusOK).body, &got))
	if got == nil || !maps.Equal(got, want) {
		a.t.Fatalf("the list is %s, want %v", a.body, want)
	}
}

func (r *replica) request(p permit.Permit, body io.Reader) *http.Request {
	request, err := http.NewRequest(p.Method, r.server.URL+p.Sign(signingKey), body)
	check(r.t, err)
	return request
}

func (r *replica) do(request *http.Request) answer {
	r.t.Helper()
	response, err := r.server.Client().Do(request)
	return readAnswer(r.t, response, err)
}

func (r *replica) send(p permit.Permit, body io.Reader) answer {
	r.t.Helper()
	return r.do(r.request(p, body))
}

func (r *replica) get(path string) answer { r.t.Helper(); return r.send(at(http.MethodGet, path), nil) }

func (r *replica) put(path string, data []byte) {
	r.t.Helper()
	r.send(uploadOf(path, data), bytes.NewReader(data)).is(http.StatusNoContent)
}

func (r *replica) remove(path string) {
	r.t.Helper()
	r.send(at(http.MethodDelete, path), nil).is(http.StatusNoContent)
}

// pending is a request whose body the test sends by itself.
type pending struct {
	t *testing.T
	net.Conn
}

func (r *replica) open(p permit.Permit, length int64) pending {
	r.t.Helper()
	conn, err := net.Dial("tcp", r.server.Listener.Addr().String())
	check(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	check(r.t, conn.SetDeadline(time.Now().Add(patience)))
	return pending{r.t, conn}.send(fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: store\r\nContent-Length: %d\r\n\r\n", p.Method, p.Sign(signingKey), length))
}

// stall sends all of an upload but its last byte, and returns once the store has admitted it.
func (r *replica) stall(p permit.Permit, data []byte) pending {
	r.t.Helper()
	uploads := func() int { return len(r.ledger.uploads(keyOf(p).Execution)) }
	before := uploads()
	request := r.open(p, p.Size).send(data[:len(data)-1])
	eventually(r.t, "the upload to begin", func() bool { return uploads() > before })
	return request
}

func (p pending) send(data []byte) pending {
	p.t.Helper()
	_, err := p.Write(data)
	check(p.t, err)
	return p
}

func (p pending) answer() answer {
	p.t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(p), nil)
	return readAnswer(p.t, response, err)
}

func (r *replica) awaitWaiter() {
	r.t.Helper()
	eventually(r.t, "a list to be held back", func() bool {
		r.ledger.mu.Lock()
		defer r.ledger.mu.Unlock()
		return len(r.ledger.waiters) > 0
	})
}

// metric sums the series whose label values are these.
func (r *replica) metric(name string, labels ...string) (sum float64) {
	families, err := r.registry.Gather()
	check(r.t, err)
	for _, family := range families {
		for _, m := range family.Metric {
			var values []string
			for _, label := range m.Label {
				values = append(values, label.GetValue())
			}
			if family.GetName() == name && slices.Equal(values, labels) {
				sum += m.GetCounter().GetValue() + m.GetGauge().GetValue()
			}
		}
	}
	return sum
}

// everything names all that a storage holds, folders and unfinished writes included.
func everything(t *testing.T, storage Storage) (names []string) {
	t.Helper()
	switch s := storage.(type) {
	case *volume:
		check(t, fs.WalkDir(os.DirFS(s.root), ".", func(name string, _ fs.DirEntry, err error) error {
			names = append(names, name)
			return unlessMissing(err)
		}))
		return names[1:]
	case *bucket:
		sizes, err := s.list(context.Background(), scope{})
		check(t, err)
		for k := range sizes {
			names = append(names, k.String())
		}
		check(t, s.eachUpload(context.Background(), scope{}, func(upload types.MultipartUpload) error {
			names = append(names, "parts of "+*upload.Key)
			return nil
		}))
		return names
	}
	t.Fatalf("cannot look into a %T", storage)
	return nil
}

func (r *replica) wantEmpty() {
	r.t.Helper()
	if left := everything(r.t, r.Storage); len(left) > 0 {
		r.t.Errorf("the storage still has %q", left)
	}
	r.ledger.mu.Lock()
	defer r.ledger.mu.Unlock()
	if l := r.ledger; l.total != (usage{}) || len(l.executions)+len(l.namespaces) > 0 {
		r.t.Errorf("the ledger still has %+v, in %v", l.total, l.namespaces)
	}
}
