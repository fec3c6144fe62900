package relay

import "net/http/httputil"

const (
	smallBuffer  = 32 << 10
	largeBuffer  = 512 << 10
	largeBuffers = 8
)

// Buffers are for copying HTTP bodies, where each buffer's worth costs a read, a write and a wake-up of the next
// hop. A few are large, for speed. The rest are small, so that many open connections take little memory.
var Buffers httputil.BufferPool = newBufferPool()

// bufferPool holds the large buffers that are free. Each is nil until its first use.
type bufferPool chan []byte

func newBufferPool() bufferPool {
	pool := make(bufferPool, largeBuffers)
	for range largeBuffers {
		pool <- nil
	}
	return pool
}

func (p bufferPool) Get() []byte {
	select {
	case buffer := <-p:
		if buffer == nil {
			buffer = make([]byte, largeBuffer)
		}
		return buffer
	default:
		return make([]byte, smallBuffer)
	}
}

func (p bufferPool) Put(buffer []byte) {
	if len(buffer) == largeBuffer {
		p <- buffer
	}
}
