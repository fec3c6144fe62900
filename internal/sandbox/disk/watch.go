package disk

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// glanceInterval is how often the watch asks how full the file system is, which costs next to nothing.
	glanceInterval = 50 * time.Millisecond
	// measureInterval is how often it counts the files even so, since a neighbour may free what the tool takes.
	measureInterval = 2 * time.Second
	// settlingTime is how long a reservation may take to show on the disk.
	settlingTime = 200 * time.Millisecond
)

// Watch knows how much a folder holds.
type Watch struct {
	dir   string
	limit int64

	mu sync.Mutex
	// used is the last measurement, and free what the file system had left just before it.
	used, free int64
	// promised is what Reserve has allowed, and a measurement before settled may not show yet.
	promised int64
	settled  time.Time
	// Counting takes the tool's CPU, so after a slow count these lie further ahead.
	mayMeasure, mustMeasure time.Time
}

// NewWatch watches nothing until Run.
func NewWatch(dir string, limit int64) *Watch { return &Watch{dir: dir, limit: limit} }

// Run calls exceeded, and returns, if the folder comes to hold more than its limit before ctx ends.
func (w *Watch) Run(ctx context.Context, exceeded func()) {
	for glances := time.Tick(glanceInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-glances:
			if w.glance() {
				exceeded()
				return
			}
		}
	}
}

func (w *Watch) glance() (exceeded bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now, mayBeFull := time.Now(), w.free-freeBytes(w.dir) > w.limit-w.used
	if now.After(w.mustMeasure) || (mayBeFull && now.After(w.mayMeasure)) {
		w.measure()
	}
	return w.used > w.limit
}

func (w *Watch) measure() {
	began := time.Now()
	if w.free = freeBytes(w.dir); !began.Before(w.settled) {
		w.promised = 0
	}
	w.used = usage(w.dir, w.limit)
	took := time.Since(began)
	w.mayMeasure, w.mustMeasure = time.Now().Add(2*took), time.Now().Add(max(measureInterval, 50*took))
}

// Room measures what is left. It is negative if the folder holds too much.
func (w *Watch) Room() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.measure()
	return w.limit - w.used
}

// Reserve says whether there is room for bytes that are about to be taken all at once.
func (w *Watch) Reserve(bytes int64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	fits := func() bool { return bytes >= 0 && bytes <= w.limit-w.used-w.promised }
	if !fits() {
		wait := time.Until(w.settled)
		w.mu.Unlock()
		time.Sleep(wait)
		w.mu.Lock()
		w.measure()
	}
	if !fits() {
		return false
	}
	w.promised, w.settled = w.promised+bytes, time.Now().Add(settlingTime)
	return true
}

func freeBytes(dir string) int64 {
	var space unix.Statfs_t
	_ = unix.Statfs(dir, &space) // Without it, only the timer has the files counted.
	return int64(space.Bfree) * space.Bsize
}
