package plan

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/distribution/reference"
)

// wildcard stands in for * while a pattern goes through the parser of references.
const wildcard = "0wildcard0"

// imageMatches compares an image with a policy's pattern, part by part, so that a * in the registry's name cannot
// match a path of another registry. A * in the path matches at any depth.
func imageMatches(pattern, image string) (bool, error) {
	if pattern == "*" {
		return true, nil
	}
	want, err := reference.ParseNormalizedNamed(strings.ReplaceAll(pattern, "*", wildcard))
	if err != nil || strings.Contains(pattern, wildcard) {
		return false, fmt.Errorf("%q is not a pattern such as registry.example.com/tools/*", pattern)
	}
	got, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return false, err
	}

	path := reference.Path(want)
	if path == "library/"+wildcard && !strings.Contains(pattern, "library/") {
		path = wildcard // The whole of Docker Hub, not only its official images.
	}
	if !glob(strings.ToLower(reference.Domain(want)), strings.ToLower(reference.Domain(got))) || !glob(path, reference.Path(got)) {
		return false, nil
	}

	pinned, isPinned := got.(reference.Digested)
	if digested, ok := want.(reference.Digested); ok {
		return isPinned && pinned.Digest() == digested.Digest(), nil
	}
	tagged, ok := want.(reference.Tagged)
	if !ok || tagged.Tag() == wildcard {
		return true, nil
	}
	// Beside a digest, the runtime ignores the tag, so it proves nothing.
	return !isPinned && glob(tagged.Tag(), reference.TagNameOnly(got).(reference.Tagged).Tag()), nil
}

func glob(pattern, text string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), wildcard, ".*") + "$").MatchString(text)
}

func pinnedByDigest(image string) bool {
	named, err := reference.ParseNormalizedNamed(image)
	_, pinned := named.(reference.Digested)
	return err == nil && pinned
}
