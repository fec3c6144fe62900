package route

import (
	"fmt"
	"slices"
	"strings"
)

// Match picks, among the rules of one origin, the one with the longest prefix that covers a path, which is as it was written
// and has no query. It returns that rule's index, or -1. An error says why the request may not use it: a shorter prefix never
// stands in. No error repeats the path, which can hold a secret.
func Match(rules []Rule, method, path string) (int, error) {
	segments, err := loosely(path)
	if err != nil {
		return -1, fmt.Errorf("the path %w, so no route takes it", err)
	}
	path = strictly(path)
	best := -1
	for i, rule := range rules {
		if !rule.covers(path) {
			continue
		}
		// Two routes can share a URL, each for its own methods.
		if best < 0 || len(rule.prefix) > len(rules[best].prefix) || (rule.prefix == rules[best].prefix && rule.Permits(method)) {
			best = i
		}
	}
	if best < 0 {
		return -1, fmt.Errorf("the path is outside every route; %s", Describe(rules))
	}
	for _, rule := range rules {
		if len(rule.segments) > len(rules[best].segments) && len(rule.segments) <= len(segments) && slices.Equal(rule.segments, segments[:len(rule.segments)]) {
			return -1, fmt.Errorf("the origin could take the path for one of another route; spell it as there: %s", rule)
		}
	}
	if !rules[best].Permits(method) {
		return best, fmt.Errorf("the method %.16s is not allowed; %s", method, rules[best])
	}
	return best, nil
}

// covers goes by whole segments, so that /v1 does not cover /v10.
func (r Rule) covers(path string) bool {
	rest, found := strings.CutPrefix(path, r.prefix)
	return found && (rest == "" || rest[0] == '/' || strings.HasSuffix(r.prefix, "/"))
}

// Describe says what some rules open.
func Describe(rules []Rule) string {
	descriptions := make([]string, len(rules))
	for i, rule := range rules {
		descriptions[i] = rule.String()
	}
	return strings.Join(descriptions, "; ")
}
