package e2b

import (
	"bytes"
	"io"
	"maps"
	"net/url"
	"path"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/toolcell/toolcell/internal/protocol/fileop"
	"github.com/toolcell/toolcell/pkg/client"
)

var withHome = layout{ScratchPaths: []string{"/workspace", e2bHome}}

func TestPathsStartFromTheHome(t *testing.T) {
	for given, want := range map[string]string{
		"a": "/home/user/a", ".": "/home/user", "~": "/home/user", "~/a/": "/home/user/a", "~a": "/home/user/~a", "../b": "/home/b",
		"/tmp//a/../b": "/tmp/b", "$HOME/*": "/home/user/$HOME/*", "-rf": "/home/user/-rf",
	} {
		if got, err := withHome.resolve(given); got != want {
			t.Errorf("resolve(%q) = %q, %v; want %q", given, got, err, want)
		}
	}
	if got, _ := (layout{}).resolve("a"); got != "/work/a" {
		t.Errorf("without /home/user, a is %q", got)
	}
}

func FuzzResolve(f *testing.F) {
	for _, seed := range []string{"", "a", "~/..", "/../..", "a\x00", "\xff", strings.Repeat("a", 5000)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, given string) {
		resolved, err := withHome.resolve(given)
		if err == nil && (!path.IsAbs(resolved) || resolved != path.Clean(resolved) || !utf8.ValidString(resolved) || strings.Contains(resolved, "\x00")) {
			t.Errorf("resolve(%q) = %q", given, resolved)
		}
	})
}

func FuzzMetadataSurvivesTheSDKsEncoding(f *testing.F) {
	f.Add("user", "a b&c=d%41+")
	f.Add("größe;", "")
	f.Fuzz(func(t *testing.T, name, value string) {
		sent := url.Values{"metadata": {url.Values{url.PathEscape(name): {url.PathEscape(value)}}.Encode()}}
		if query, err := parseListQuery(sent); err != nil || !maps.Equal(query.metadata, map[string]string{name: value}) {
			t.Errorf("%q=%q arrived as %q, %v", name, value, query.metadata, err)
		}
	})
}

func FuzzListQuery(f *testing.F) {
	for _, seed := range []string{"limit=0", "limit=101", "limit=5&state=paused,running", "startedAfter=x", "metadata=%25zz", "order=asc&nextToken=1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		values, _ := url.ParseQuery(raw)
		if query, err := parseListQuery(values); err == nil && (query.limit < 1 || query.limit > pageSize) {
			t.Errorf("%q gives pages of %d", raw, query.limit)
		}
	})
}

func FuzzContentFollowsAnAnswerUnchanged(f *testing.F) {
	f.Add("a\nb", []byte("\n{}\n\xff"))
	f.Add("", bytes.Repeat([]byte("long"), 5000))
	f.Fuzz(func(t *testing.T, message string, content []byte) {
		line := append(encode(fileop.Answer{Message: message}), '\n')
		_, rest, err := parseAnswer(bytes.NewReader(append(line, content...)))
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := io.ReadAll(rest); !bytes.Equal(got, content) {
			t.Errorf("the content %q arrived as %q", content, got)
		}
	})
}

func TestAForgedAnswerIsRefused(t *testing.T) {
	for _, stdout := range []string{"", "{}", "hello\n", `{"entries": 1}` + "\n", `{"message": "` + strings.Repeat("a", maxAnswerBytes) + "\"}\n"} {
		if _, _, err := parseAnswer(strings.NewReader(stdout)); err == nil {
			t.Errorf("%.30q is taken for an answer", stdout)
		}
	}
}

func FuzzTextIsTheSameWhereverItIsCut(f *testing.F) {
	f.Add("a€😀", uint(2))
	f.Add("\uFEFFa\r\n", uint(1))
	f.Fuzz(func(t *testing.T, text string, at uint) {
		var got string
		lines := textLines(client.Stdout, func(line cellLine) error {
			if got += line["text"].(string); !utf8.ValidString(line["text"].(string)) {
				t.Errorf("a line has %q", line["text"])
			}
			return nil
		})
		at %= uint(len(text) + 1)
		_, _ = io.WriteString(lines, text[:at])
		_, _ = io.WriteString(lines, text[at:])
		if lines.Close(); utf8.ValidString(text) && got != text {
			t.Errorf("%q, cut at %d, arrived as %q", text, at, got)
		}
	})
}
