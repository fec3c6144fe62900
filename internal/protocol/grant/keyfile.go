package grant

import (
	"os"
	"sync"
	"time"
)

// KeyFile returns a function that gives the keys in a file, read at most once a second. While the file cannot be
// read there are none, and all that is signed is refused.
func KeyFile(path string) func() Keys {
	var mu sync.Mutex
	var keys Keys
	var read time.Time
	return func() Keys {
		mu.Lock()
		defer mu.Unlock()
		if len(keys) == 0 || time.Since(read) > time.Second {
			data, _ := os.ReadFile(path)
			keys, _ = ParseKeys(data)
			read = time.Now()
		}
		return keys
	}
}
