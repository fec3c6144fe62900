package route_test

import (
	"flag"
	"testing"
)

// TestMain seeds the property tests. -rapid.seed overrides it, and 0 picks a seed at random.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
