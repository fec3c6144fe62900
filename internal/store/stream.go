package store

import (
	"context"
	"io"
	"sync"
	"time"
)

const bufferSize = 64 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

func stream(to io.Writer, from io.Reader) error {
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	// The wrapper hides ReadFrom, which would use a smaller buffer of its own.
	_, err := io.CopyBuffer(writerFunc(to.Write), from, buffer[:])
	return err
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

// whileMoving returns a context that ends when progress is not called for storageTimeout, as with a bucket that hangs.
func whileMoving(ctx context.Context) (moving context.Context, progress, stop func()) {
	moving, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(storageTimeout, cancel)
	return moving, func() { timer.Reset(storageTimeout) }, func() { timer.Stop(); cancel() }
}
