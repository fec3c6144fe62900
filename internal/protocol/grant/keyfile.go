package grant

import (
	"net/http"
	"os"
	"sync"
	"time"
)

// KeyFile returns a function that gives the keys in a file, read at most once a second. While the file cannot be
// read there are none, and all that is signed is refused.
func KeyFile(path string) func() Keys { return keyFile(path, ParseKeys) }

// RouteKeyFile is KeyFile for the keys of routes.
func RouteKeyFile(path string) func() RouteKeys { return keyFile(path, ParseRouteKeys) }

func keyFile[List ~[]K, K any](path string, parse func([]byte) (List, error)) func() List {
	var mu sync.Mutex
	var keys List
	var read time.Time
	return func() List {
		mu.Lock()
		defer mu.Unlock()
		if len(keys) == 0 || time.Since(read) > time.Second {
			data, _ := os.ReadFile(path)
			keys, _ = parse(data)
			read = time.Now()
		}
		return keys
	}
}

// ReadyWithKeys is the readiness probe of a server that obeys only what the manager has signed.
func ReadyWithKeys(keys func() Keys) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if len(keys()) == 0 {
			http.Error(w, "the manager has published no keys", http.StatusServiceUnavailable)
		}
	}
}
