package mcp

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"k8s.io/client-go/rest"
	"pgregory.net/rapid"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/fakesessions"
)

// linking is a server whose calls end with a status that may use the store.
func linking(t *testing.T, options Options, version string, status func(*fakeapi.Files) v1alpha1.ToolExecutionStatus) (*fakesessions.Manager, *sdk.ClientSession) {
	t.Helper()
	m := &fakesessions.Manager{}
	m.Run = func(*v1alpha1.ToolExecution) v1alpha1.ToolExecutionStatus { return status(m.Store.Files) }
	c, err := client.New(&rest.Config{Host: m.Serve(t).URL}, fakesessions.Namespace)
	if err != nil {
		t.Fatal(err)
	}
	c.RetryTimeout = 0
	tool := interpreter()
	tool.Namespace = fakesessions.Namespace
	if _, err := m.Store.Create(&tool); err != nil {
		t.Fatal(err)
	}
	options.MaxAnswerBytes = DefaultMaxAnswerBytes
	f := &cluster{t: t, served: make(chan error, 1), notified: make(chan struct{}, 16), version: version}
	f.connectWith(c, options)
	return m, f.session
}

func callForLinks(t *testing.T, session *sdk.ClientSession, arguments object) (answer *sdk.CallToolResult, links map[string]string) {
	t.Helper()
	answer, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: interpreter().Name, Arguments: arguments})
	if err != nil {
		t.Fatal(err)
	}
	if all := encode(answer); len(all) > 2*DefaultMaxAnswerBytes || strings.Contains(all, "signature") {
		t.Errorf("the answer has %d bytes, or a signed URL: %.500s", len(all), all)
	}
	links = map[string]string{}
	for _, content := range answer.Content {
		if link, ok := content.(*sdk.ResourceLink); ok {
			links[link.Name] = link.URI
		}
	}
	return answer, links
}

// readWhole follows a resource from part to part.
func readWhole(t *testing.T, session *sdk.ClientSession, uri string) (text string, blob []byte, parts int) {
	t.Helper()
	for ; uri != ""; parts++ {
		read, err := session.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: uri})
		if err != nil {
			t.Fatalf("%s: %v", uri, err)
		}
		text, blob, uri = text+read.Contents[0].Text, append(blob, read.Contents[0].Blob...), ""
		if len(read.Contents) > 1 {
			uri = read.Contents[1].URI
		}
	}
	return text, blob, parts
}

var longText = "x" + strings.Repeat("€", 100_000)

func storedOutput(files *fakeapi.Files) v1alpha1.ToolExecutionStatus {
	s := printed("ends", files.Output("a.txt", []byte(longText)))
	s.StdoutTruncated, s.StdoutHeadBytes, s.StdoutBytes, s.StdoutURL = new(true), 2, new(int64(len(longText))), files.Add([]byte(longText))
	s.StderrTruncated, s.StderrBytes, s.StderrURL = new(true), new(int64(6)), files.Add([]byte("secret"))
	return s
}

func TestWhatIsTooLargeIsALinkThatCanBeRead(t *testing.T) {
	const odd = "in dir/é [a]?#%&+'\"|^.bin"
	binary := bytes.Repeat([]byte{0xff, 0}, 100_000)
	_, session := linking(t, Options{}, "", func(files *fakeapi.Files) v1alpha1.ToolExecutionStatus {
		s := storedOutput(files)
		s.Files = append(s.Files, files.Output(odd, binary), kept("inline", longText), kept("small", "shown"))
		return s
	})
	answer, links := callForLinks(t, session, anyScript)
	if all, _ := read(answer); len(links) != 4 || !strings.Contains(all, "shown") || strings.Contains(all, "not kept") {
		t.Fatalf("got the links %v and %s", links, all)
	}
	for _, name := range []string{"a.txt", "stdout", "inline"} {
		if text, blob, parts := readWhole(t, session, links[name]); text != longText || len(blob) > 0 || parts != 5 {
			t.Errorf("%s has %d bytes of text and %d others in %d parts", name, len(text), len(blob), parts)
		}
	}
	if _, blob, parts := readWhole(t, session, links[odd]+"?offset=1&length=150000"); !bytes.Equal(blob, binary[1:]) || parts != 2 {
		t.Errorf("the binary file has %d bytes in %d parts", len(blob), parts)
	}
}

func TestStdoutThatTheCapCutsIsALinkToo(t *testing.T) {
	_, session := linking(t, Options{}, "", func(*fakeapi.Files) v1alpha1.ToolExecutionStatus { return printed(longText) })
	_, links := callForLinks(t, session, anyScript)
	if text, _, _ := readWhole(t, session, links["stdout"]); text != longText {
		t.Errorf("it has %d bytes", len(text))
	}
}

func TestAReadThatCannotWorkSaysWhy(t *testing.T) {
	m, session := linking(t, Options{}, "", storedOutput)
	_, links := callForLinks(t, session, anyScript)
	refused := func(uri, says string) {
		t.Helper()
		_, err := session.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: uri})
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "10.0.0.1") {
			t.Errorf("%s: got %v, want %q", uri, err, says)
		}
	}
	own := m.Executions()[0]
	others := own.DeepCopy()
	others.Name = "others"
	if _, err := m.Store.Create(others); err != nil {
		t.Fatal(err)
	}
	refused("toolcell://others/a.txt", "not found")
	refused("toolcell-stderr://"+own.Name, "not found")
	refused("toolcell://"+own.Name+"/absent", `no file "absent"`)
	refused(links["a.txt"]+"?offset=999999", "offset")
	refused(links["a.txt"]+"?length=5000000", "length from 1")

	m.Store.Files.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		fakeapi.RefuseTransfer(w, http.StatusServiceUnavailable, "dial tcp 10.0.0.1:8080")
		return true
	})
	refused(links["a.txt"], "could not be reached")
	answer, _ := callForLinks(t, session, object{"files": []object{{"name": "a", "text": longText}}})
	if all, _ := read(answer); !answer.IsError || !strings.Contains(all, "could not be uploaded") || strings.Contains(all, "10.0.0.1") {
		t.Errorf("a failed upload is answered with %s", all)
	}

	if err := m.Store.Delete(fakeapi.KeyOf(own), "", ""); err != nil {
		t.Fatal(err)
	}
	refused(links["a.txt"], "has expired")
}

func TestNoLinkIsGivenThatAClientCannotUse(t *testing.T) {
	for says, c := range map[string]struct {
		options Options
		version string
	}{
		"was not kept": {options: Options{ExpireAtOnce: true}}, "/a.txt": {version: "2025-03-26"},
	} {
		_, session := linking(t, c.options, c.version, storedOutput)
		answer, links := callForLinks(t, session, anyScript)
		if all, _ := read(answer); len(links) > 0 || !strings.Contains(all, says) {
			t.Errorf("got the links %v and %s, want %q", links, all, says)
		}
	}
}

func TestAPartSurvivesItsURI(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := part{"py.3-a", rapid.String().Draw(t, "file"), rapid.Int64Min(0).Draw(t, "offset"), rapid.Int64Range(0, maxPartBytes).Draw(t, "length")}
		if got, err := parsePart(want.String()); err != nil || got != want {
			t.Fatalf("%s is read as %#v: %v", want, got, err)
		}
	})
}

func FuzzParsePart(f *testing.F) {
	f.Add("toolcell://call/a%20b?offset=3&length=4")
	f.Add("toolcell-stdout://call?length=-1")
	f.Fuzz(func(t *testing.T, uri string) {
		p, err := parsePart(uri)
		if again, _ := parsePart(p.String()); err == nil && (again != p || p.offset < 0 || p.length < 0 || p.length > maxPartBytes) {
			t.Errorf("%q is read as %#v, and then as %#v", uri, p, again)
		}
	})
}
