package store

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

func TestARestartKeepsWholeObjectsAlone(t *testing.T) {
	dir, data := t.TempDir(), content(100)
	restart := func() *replica {
		storage, err := OpenVolume(dir, true)
		check(t, err)
		return start(t, storage)
	}
	crashed := restart()
	crashed.put("team/a/in-0", data)
	crashed.stall(uploadOf("team/a/in-1", data), data)
	crashed.stall(uploadOf("other/b/in-0", data), data)
	eventually(t, "both temporary files", func() bool { return len(everything(t, crashed.Storage)) == 7 })

	r := restart()
	if got, want := everything(t, r.Storage), []string{"team", "team/a", "team/a/in-0"}; !slices.Equal(got, want) {
		t.Errorf("the volume has %q, want %q", got, want)
	}
	r.send(within(199, uploadOf("team/c/in-0", data)), chunked(data)).refused(permit.Full, "uses 100")
	r.get("team/a/in-0").has(data)
}

func TestFilesThatVanishAreGoneAndFreeTheirRoom(t *testing.T) {
	r := start(t, newVolume(t))
	r.put("team/a/stdout", content(100))
	check(t, os.RemoveAll(filepath.Join(r.Storage.(*volume).root, "team")))
	r.get("team/a/stdout").refused(permit.Gone, "volume was lost")
	r.get("").has([]byte("[]"))
	r.wantEmpty()
}
