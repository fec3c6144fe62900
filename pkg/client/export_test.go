package client

import (
	"testing"
	"time"
)

// SetStallTimeout spares a test the minute that a stall takes.
func (c *Client) SetStallTimeout(d time.Duration) { c.store.stallTimeout = d }

// LimitPipes spares a test the gigabytes that a pipe may give. The test must not be parallel.
func LimitPipes(t *testing.T, bytes int64) {
	usual := maxPipeBytes
	maxPipeBytes = bytes
	t.Cleanup(func() { maxPipeBytes = usual })
}
