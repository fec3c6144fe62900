package relay

import "testing"

func TestOnlyAFewBuffersAreLarge(t *testing.T) {
	pool := newBufferPool()
	for range 2 {
		var taken [][]byte
		total := 0
		for i := range 100 {
			taken = append(taken, pool.Get())
			total += len(taken[i])
		}
		if want := largeBuffers*largeBuffer + (100-largeBuffers)*smallBuffer; total != want {
			t.Fatalf("100 buffers hold %d bytes, want %d", total, want)
		}
		for _, buffer := range taken {
			pool.Put(buffer)
		}
	}
}
