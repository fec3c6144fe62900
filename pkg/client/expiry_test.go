package client

import (
	"testing"
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

func TestABatchLeavesASessionThatCouldExpireDuringACall(t *testing.T) {
	var last Result
	last.Status.Receipt = &v1alpha1.Receipt{TimeoutSeconds: 60}
	for _, c := range []struct {
		lifetime, age time.Duration
		want          bool
	}{
		{time.Hour, 58 * time.Minute, false},
		{time.Hour, 59 * time.Minute, true},
		{30 * time.Second, 14 * time.Second, false},
		{30 * time.Second, 16 * time.Second, true},
	} {
		if got := mayExpire(c.lifetime, c.age, &last); got != c.want {
			t.Errorf("after %s of %s: got %v", c.age, c.lifetime, got)
		}
	}
}
