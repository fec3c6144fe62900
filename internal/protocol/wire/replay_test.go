package wire_test

import (
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

func FuzzParseReplay(f *testing.F) {
	f.Add("1", "0", "10")
	f.Add("2", "-1", "10")
	f.Add("3", "0", "2097153")
	f.Fuzz(func(t *testing.T, stream, offset, length string) {
		part, ok := wire.ParseReplay([]string{wire.Runner, wire.ReplayRole, "call", stream, offset, length})
		if !ok {
			return
		}
		if again, _ := wire.ParseReplay(part.Command()); again != part || part.Offset < 0 || part.Length < 0 || part.Length > wire.MaxReplayBytes {
			t.Errorf("%+v came back as %+v", part, again)
		}
	})
}
