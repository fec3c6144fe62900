package readme

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	code    = regexp.MustCompile("`[^`\n]*`")
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	unsafe  = regexp.MustCompile(`[^\w -]`)
)

func TestEveryLinkBetweenPagesLeadsSomewhere(t *testing.T) {
	pages := strings.Fields(shell(t, "find README.md docs examples clients config -name '*.md' -not -path '*/.*'"))
	if len(pages) < 2 {
		t.Fatalf("found only %q", pages)
	}
	for _, page := range pages {
		text, err := os.ReadFile(filepath.Join(root, page))
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range link.FindAllStringSubmatch(code.ReplaceAllString(fence.ReplaceAllString(string(text), ""), "code"), -1) {
			target := filepath.Join(root, page)
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(target), found[1])
			}
			if _, err := os.Stat(target); err != nil || (found[2] != "" && !hasHeading(target, found[2])) {
				t.Errorf("%s: %s leads nowhere", page, found[0])
			}
		}
	}
}

func hasHeading(page, anchor string) bool {
	text, _ := os.ReadFile(page) // What cannot be read has no headings.
	for _, found := range heading.FindAllStringSubmatch(string(text), -1) {
		if strings.ReplaceAll(unsafe.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}
