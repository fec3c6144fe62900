package budget

import (
	"bytes"
	"encoding/json"
	"net/http"

	"github.com/toolcell/toolcell/internal/front/refusal"
)

// CheckJSON refuses a body with more than so many values, names and brackets. Once decoded, each takes many times its
// own length, so a body's size is no bound on that. Whether the body is valid is left to its decoder.
func CheckJSON(body []byte, most int) error {
	if len(body) <= most {
		return nil
	}
	tokens := json.NewDecoder(bytes.NewReader(body))
	tokens.UseNumber() // Otherwise a number too large for a float would end the count.
	for range most + 1 {
		if _, err := tokens.Token(); err != nil {
			return nil //nolint:nilerr // It has ended within the limit, well or badly.
		}
	}
	return refusal.New(http.StatusRequestEntityTooLarge, "the request's JSON has more than %d parts; send large data as a file", most)
}
