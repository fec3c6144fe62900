package images

import (
	"os"
	"path/filepath"
	"testing"
)

func archive(t *testing.T, cache, content string) Archive {
	t.Helper()
	a, err := Recipe{Name: "tool", Arch: "arm64", files: tree{"a/b": regular(0o644, []byte(content)), "c": symlink("a")}}.Archive(cache)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestTheDigestFollowsTheContentsAlone(t *testing.T) {
	cache := t.TempDir()
	first := archive(t, cache, "one")
	if cached := archive(t, cache, "one"); cached != first {
		t.Errorf("the cache gave %v, want %v", cached, first)
	}
	if rebuilt := archive(t, t.TempDir(), "one"); rebuilt.Digest != first.Digest {
		t.Errorf("a second build gave %v, want %v", rebuilt.Digest, first.Digest)
	}
	if changed := archive(t, cache, "two"); changed.ContentRef() == first.ContentRef() {
		t.Errorf("other contents kept the name %s", first.ContentRef())
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	cache := t.TempDir()
	var last Archive
	for i := range keptArchives + 2 {
		last = archive(t, cache, string(rune('a'+i)))
	}
	if kept, err := os.ReadDir(filepath.Dir(last.Path)); err != nil || len(kept) != keptArchives {
		t.Errorf("kept %d archives, with error %v; want %d", len(kept), err, keptArchives)
	}
}
