package plan

import (
	"strings"
	"testing"

	"github.com/distribution/reference"
	"pgregory.net/rapid"
)

func TestImagePatterns(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for name, c := range map[string]struct {
		pattern        string
		match, refused []string
	}{
		"a star alone is any image":          {"*", []string{"python", "r.example:5000/a/b" + digest}, nil},
		"short names are normalised":         {"python", []string{"docker.io/library/python:3", "index.docker.io/python" + digest}, []string{"python3", "a/python", "r.example/python"}},
		"a star in the path has any depth":   {"r.example/tools/*", []string{"r.example/tools/a/b:1"}, []string{"r.example/tools", "r.example/toolsx/a", "r.example.org/tools/a", "rxexample/tools/a"}},
		"a star in the registry stays there": {"*.r.example/*", []string{"a.b.r.example/x", "A.R.example/x"}, []string{"r.example/x", "other.example/a.r.example/x"}},
		"a port is part of the registry":     {"r.example:5000/*", []string{"r.example:5000/a"}, []string{"r.example/a", "r.example:5001/a"}},
		"Docker Hub is more than library":    {"docker.io/*", []string{"python", "a/b"}, []string{"r.example/a"}},
		"library is the official images":     {"docker.io/library/*", []string{"python"}, []string{"a/b"}},
		"so is a short name with a star":     {"*-tools", []string{"db-tools"}, []string{"anyone/db-tools"}},
		"a tag proves nothing by a digest":   {"python:3.*", []string{"python:3.12"}, []string{"python", "python:2.7", "python:3.12" + digest}},
		"no tag is latest":                   {"python:latest", []string{"python"}, []string{"python" + digest}},
		"any tag includes a digest":          {"python:*", []string{"python", "python" + digest}, []string{"pythonx"}},
		"a digest must be the same":          {"python" + digest, []string{"python:3" + digest}, []string{"python", "a/b" + digest, "python@sha256:" + strings.Repeat("b", 64)}},
	} {
		t.Run(name, func(t *testing.T) {
			for want, images := range map[bool][]string{true: c.match, false: c.refused} {
				for _, image := range images {
					if got, err := imageMatches(c.pattern, image); got != want || err != nil {
						t.Errorf("%s: got %t, %v", image, got, err)
					}
				}
			}
		})
	}
	for _, pattern := range []string{"", "a b", "r.example/Tools/*", "python@sha256:*", "r.example:*/a", wildcard} {
		if got, err := imageMatches(pattern, "python"); got || err == nil {
			t.Errorf("%q is taken for a pattern", pattern)
		}
	}
}

func TestAPatternNeverLeavesItsRegistry(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		registry := rapid.StringMatching(`[a-c]{1,2}\.example`)
		allowed, other := registry.Draw(t, "allowed"), registry.Draw(t, "other")
		path := rapid.StringMatching(`(/[a-z0-9]{1,5}){1,3}(:[a-z0-9]{1,4})?`).Draw(t, "path")
		for _, prefix := range [][2]string{{"", ""}, {"*.", "x."}} {
			image := prefix[1] + other + "/x." + allowed + path
			if got, err := imageMatches(prefix[0]+allowed+"/*", image); err != nil || got != (allowed == other) {
				t.Fatalf("%s: got %t, %v", image, got, err)
			}
		}
	})
}

func FuzzImageMatches(f *testing.F) {
	f.Add("*.r.example/a/*:1.*", "x.r.example/a/b:1.2")
	f.Add("python", "docker.io/library/python@sha256:"+strings.Repeat("a", 64))
	f.Fuzz(func(t *testing.T, pattern, image string) {
		matches, err := imageMatches(pattern, image)
		if matches && err != nil {
			t.Fatalf("it matches, with %v", err)
		}
		got, err := reference.ParseNormalizedNamed(image)
		if err != nil || strings.Contains(image, wildcard) {
			return
		}
		if itself, err := imageMatches(image, image); !itself {
			t.Errorf("the image does not match itself: %v", err)
		}
		if want, err := reference.ParseNormalizedNamed(pattern); matches && err == nil && !strings.EqualFold(want.Name(), got.Name()) {
			t.Errorf("%s matches %s without a star", want, got)
		}
	})
}
