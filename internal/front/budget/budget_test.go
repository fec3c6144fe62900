package budget

import (
	"bytes"
	"io"
	"net/http"
	"strings"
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

func TestJSONIsBoundedByItsPartsAndNotByItsText(t *testing.T) {
	for body, fits := range map[string]bool{
		`["` + strings.Repeat("a,[", 100) + `"]`: true, `[1,2,3,4,5,6,7,8]`: true, `[1,2,3,4,5,6,7,8,9]`: false,
		`[1e999,{},{},{},{},{}]`: false, `not JSON, and the decoder's to refuse`: true,
	} {
		if err := CheckJSON([]byte(body), 10); (err == nil) != fits {
			t.Errorf("%.30s: got %v", body, err)
		}
	}
}
