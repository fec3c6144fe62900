package budget

import (
	"bytes"
	"io"
	"net/http"
	"testing"

	"github.com/toolcell/toolcell/internal/front/refusal"
)

func TestLargeRequestsShareTheBudgetAndSmallOnesNeedNone(t *testing.T) {
	budget := New(1000)
	read := func(size int) (*Reader, error) {
		reader := budget.Charge(bytes.NewReader(make([]byte, size)))
		_, err := io.Copy(io.Discard, reader)
		return reader, err
	}
	first, err := read(freeBytes + 1000)
	if err != nil {
		t.Fatalf("a request that just fits: %v", err)
	}
	if _, err := read(freeBytes); err != nil {
		t.Errorf("a small request beside it: %v", err)
	}
	second, err := read(freeBytes + 1)
	if err == nil || refusal.Of(err).Status != http.StatusServiceUnavailable {
		t.Errorf("a large request beside it: %v", err)
	}
	second.Release()
	first.Release()
	if _, err := read(freeBytes + 1000); err != nil {
		t.Errorf("a request after both have ended: %v", err)
	}
}
