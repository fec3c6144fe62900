package proxy

import (
	"os"
	"sync"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/grant"
)

// KeyFile returns a function that gives the keys in a file, read at most once a second. While the file cannot be
// read there are none, and every grant is refused.
func KeyFile(path string) func() grant.Keys {
	var mu sync.Mutex
	var keys grant.Keys
	var read time.Time
	return func() grant.Keys {
		mu.Lock()
		defer mu.Unlock()
		if len(keys) == 0 || time.Since(read) > time.Second {
			data, _ := os.ReadFile(path)
			keys, _ = grant.ParseKeys(data)
			read = time.Now()
		}
		return keys
	}
}
