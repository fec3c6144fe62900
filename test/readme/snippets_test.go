package readme

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const root = "../.."

var fence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// manual lists the snippets to run: those of each page that hold the text. The Go and Python clients' tests run their own pages.
var manual = []struct{ page, holding string }{
	{"README.md", ""},
	{"docs/toolexecution.md", "{name: answer}"},
	{"docs/kernels.md", "/tmp/plots"},
	{"docs/files.md", "/tmp/twos"},
	{"docs/mcp.md", `"command": "kubectl"`},
}

// TestEverySnippetPrints42 runs them in order, in the default namespace, as a reader would.
func TestEverySnippetPrints42(t *testing.T) {
	tidy := func() {
		shell(t, "kubectl delete --ignore-not-found tool/python tool/notebook tool/big-files tex/answer tex/hello")
	}
	tidy()
	defer tidy()

	runners := map[string]func(*testing.T, string) string{"sh": runShell, "yaml": runYAML, "json": runMCP}
	for _, part := range manual {
		for i, snippet := range snippetsOf(t, part.page, part.holding) {
			t.Run(fmt.Sprint(filepath.Base(part.page), "-", i, "-", snippet[1]), func(t *testing.T) {
				run := runners[snippet[1]]
				if run == nil {
					t.Fatalf("nothing runs a snippet of kind %q", snippet[1])
				}
				if output := run(t, snippet[2]); !regexp.MustCompile(`(?m)^42$`).MatchString(output) {
					t.Errorf("%s\nprinted:\n%s", snippet[2], output)
				}
			})
		}
	}
}

func snippetsOf(t *testing.T, page, holding string) [][]string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, page))
	if err != nil {
		t.Fatal(err)
	}
	snippets := slices.DeleteFunc(fence.FindAllStringSubmatch(string(text), -1), func(snippet []string) bool {
		return !strings.Contains(snippet[2], holding)
	})
	if len(snippets) == 0 {
		t.Fatalf("%s has no snippet that holds %q", page, holding)
	}
	return snippets
}

func shell(t *testing.T, script string, args ...string) string {
	t.Helper()
	command := exec.Command("bash", append([]string{"-euc", script, "bash"}, args...)...)
	command.Dir = root
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// runShell leaves out make test, which is what runs this.
func runShell(t *testing.T, snippet string) string {
	return shell(t, regexp.MustCompile(`(?m)^make test\b.*$`).ReplaceAllString(snippet, ""))
}

func runYAML(t *testing.T, snippet string) string {
	return shell(t, `kubectl apply -f - <<<"$1"; kubectl wait --for=condition=Finished tex/answer; kubectl get tex/answer -o jsonpath='{.status.stdout}'`, snippet)
}

// runMCP leaves out the namespace that the snippet names, since the Tools are in the default one.
func runMCP(t *testing.T, snippet string) string {
	var config struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	if err := json.Unmarshal([]byte(snippet), &config); err != nil {
		t.Fatal(err)
	}
	server := config.MCPServers["toolcell"]
	server.Args = slices.DeleteFunc(server.Args, func(arg string) bool { return strings.HasPrefix(arg, "--namespace=") })
	session, err := mcp.NewClient(&mcp.Implementation{Name: "reader"}, nil).
		Connect(t.Context(), &mcp.CommandTransport{Command: exec.Command(server.Command, server.Args...)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "python", Arguments: map[string]any{"script": "print(6*7)"}})
	if err != nil {
		t.Fatal(err)
	}
	var texts []string
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	return strings.Join(texts, "\n")
}
