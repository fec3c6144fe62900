package client

import (
	"encoding/base64"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// A word ends where a path in stderr does. In code it can also end at an operator or an escape: cd /a&&ls, "/a\n".
var wordPatterns = []*regexp.Regexp{
	regexp.MustCompile("[^" + endsPath + "]+"),
	regexp.MustCompile("[^" + endsPath + `\\|&={}$*?#]+`),
}

// callText is what a model wrote into a call, indexed so that a long stderr does not search it again for each line.
type callText struct {
	text    string
	words   map[string]bool
	paths   []string // sorted
	matches map[*regexp.Regexp]map[string]bool
}

// newCallText leaves out the call's variables, which usually come from the program around the model.
func newCallText(spec *v1alpha1.ToolExecutionSpec) *callText {
	call := &spec.Call
	parts := append([]string{ptr.Deref(call.Script, ""), ptr.Deref(call.Stdin, ""), string(call.Input), call.WorkingDir}, call.Args...)
	parts = append(parts, call.Command...)
	if spec.Sandbox != nil {
		parts = append(parts, spec.Sandbox.Command...)
	}
	for _, file := range call.Files {
		// The manager refuses a call with bad base64, and such a file adds nothing.
		content, err := base64.StdEncoding.DecodeString(ptr.Deref(file.Base64, ""))
		if err != nil {
			content = nil
		}
		parts = append(parts, file.Name, ptr.Deref(file.Text, ""), string(content))
	}
	return &callText{text: strings.Join(parts, "\n"), matches: map[*regexp.Regexp]map[string]bool{}}
}

// hasMatch compares whole matches, so that 10.0.0.12 in the call does not reveal 10.0.0.1.
func (c *callText) hasMatch(pattern *regexp.Regexp, found string) bool {
	if c.matches[pattern] == nil {
		c.matches[pattern] = map[string]bool{}
		for _, match := range pattern.FindAllString(c.text, -1) {
			c.matches[pattern][strings.TrimRight(match, ":")] = true
		}
	}
	return c.matches[pattern][found]
}

// hasPath says that the call holds a clean path, a path below it, or its folder and its last part apart.
func (c *callText) hasPath(name string) bool {
	if c.words == nil {
		c.indexPaths()
	}
	return c.hasPathAtOrBelow(name) || (c.words[path.Base(name)] && c.hasPathAtOrBelow(path.Dir(name)))
}

func (c *callText) hasPathAtOrBelow(name string) bool {
	i, _ := slices.BinarySearch(c.paths, name+"/")
	return i < len(c.paths) && strings.HasPrefix(c.paths[i], name+"/")
}

func (c *callText) indexPaths() {
	c.words = map[string]bool{}
	for _, pattern := range wordPatterns {
		for _, word := range pattern.FindAllString(c.text, -1) {
			c.words[word] = true
		}
	}
	for word := range c.words {
		// The second form is a URL's path, which HTTP clients print without its host.
		for _, form := range []string{word, strings.TrimPrefix(word, "//")} {
			if _, name, ok := strings.Cut(form, "/"); ok {
				c.paths = append(c.paths, cleanPath(name)+"/")
			}
		}
	}
	// The scrubber can see a path begin within a word, as after the é of data/café/a.txt.
	for _, match := range absolutePath.FindAllStringSubmatch(c.text, -1) {
		c.paths = append(c.paths, cleanPath(match[2])+"/")
	}
	slices.Sort(c.paths)
}

// cleanPath returns an absolute path in its normal form, without the full stop of a sentence that it ends.
func cleanPath(name string) string { return path.Clean("/" + strings.TrimRight(name, ".")) }
