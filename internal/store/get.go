package store

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

func (s *Store) get(x *exchange, p permit.Permit) error {
	ctx, progress, stop := whileMoving(x.request.Context())
	defer stop()
	object, err := s.Storage.open(ctx, keyOf(p))
	if err != nil {
		return err
	}
	defer object.Close()

	size, header, code := object.Size(), x.Header(), http.StatusOK
	start, end, ranged := parseRange(x.request.Header.Get("Range"), size)
	if ranged {
		if start >= end {
			header.Set("Content-Range", fmt.Sprint("bytes */", size))
			return refusef(http.StatusRequestedRangeNotSatisfiable, "the file has %d bytes; ask for a range within them", size)
		}
		if _, err := object.Seek(start, io.SeekStart); err != nil {
			return err
		}
		header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", start, end-1, size))
		code = http.StatusPartialContent
	}
	// The API server's proxy would rewrite HTML, and a browser would run it with the API server's origin.
	header.Set("Content-Type", contentType)
	header.Set("Accept-Ranges", "bytes")
	header.Set("Content-Length", strconv.FormatInt(end-start, 10))
	x.WriteHeader(code)
	if x.request.Method == http.MethodHead {
		return nil
	}
	// After an error the body is shorter than its Content-Length, which no client takes for whole.
	return stream(writerFunc(func(data []byte) (int, error) {
		n, err := x.Write(data)
		progress()
		s.metrics.sent.Add(float64(n))
		return n, err
	}), io.LimitReader(object, end-start))
}

var rangePattern = regexp.MustCompile(`^bytes=([0-9]{1,18})-([0-9]{0,18})$`)

// parseRange ignores any other form of range, as HTTP allows. The byte at end is not part of the range.
func parseRange(header string, size int64) (start, end int64, ranged bool) {
	parts := rangePattern.FindStringSubmatch(header)
	if parts == nil {
		return 0, size, false
	}
	start, _ = strconv.ParseInt(parts[1], 10, 64)
	if last, err := strconv.ParseInt(parts[2], 10, 64); err == nil {
		size = min(size, last+1)
	}
	return start, size, true
}
