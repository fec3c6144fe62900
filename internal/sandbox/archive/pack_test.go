package archive_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/archive"
)

func pack(members []archive.Member, files map[string]file) ([]byte, error) {
	var packed bytes.Buffer
	err := archive.Pack(&packed, members, time.Unix(1700000000, 5), func(m archive.Member) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(files[m.Name].Content)), nil
	})
	return packed.Bytes(), err
}

func TestWhatIsPackedUnpacksAsItWas(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var members []archive.Member
		want := map[string]file{}
		for i := range rapid.IntRange(0, 6).Draw(t, "files") {
			// No folder's name ends in a digit, and each file's does.
			name := fmt.Sprint(rapid.StringMatching(`(\.?[a-cé€ \n\\]{1,40}/){0,3}[a-c.€]{0,60}`).Draw(t, "name"), i)
			content := strings.Repeat(fmt.Sprint(i), rapid.SampledFrom([]int{0, 1, 511, 512, 513, 70_000}).Draw(t, "size"))
			m := archive.Member{Name: name, Size: int64(len(content)), Executable: rapid.Bool().Draw(t, "executable")}
			members, want[name] = append(members, m), file{content, archive.Mode(m.Executable)}
		}
		packed, err := pack(members, want)
		must(t, err)
		if again, _ := pack(members, want); !bytes.Equal(again, packed) {
			t.Fatal("the same files give another archive")
		}
		got, _, err := unpackIn(t, parent, bytes.NewReader(packed), wire.Tar)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Fatal(err, diff)
		}
	})
}

func TestAFileThatHasGrownIsCutAndOneThatHasShrunkFails(t *testing.T) {
	members := []archive.Member{{Name: "a", Size: 3}, {Name: "b", Size: 3}}
	want, err := pack(members, map[string]file{"a": {Content: "abc"}, "b": {Content: "def"}})
	must(t, err)
	if got, err := pack(members, map[string]file{"a": {Content: "abc and more"}, "b": {Content: "def"}}); err != nil || !bytes.Equal(got, want) {
		t.Errorf("a file that has grown changes the archive: %v", err)
	}
	for _, whole := range []string{"a", "b"} {
		if _, err := pack(members, map[string]file{whole: {Content: "abc"}}); err == nil {
			t.Errorf("an archive is made though only %s has its content", whole)
		}
	}
}
