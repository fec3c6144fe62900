package readme

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const root = "../.."

var fence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// TestEverySnippetPrints42 runs them in order, in the default namespace, as a reader would.
func TestEverySnippetPrints42(t *testing.T) {
	readme, err := os.ReadFile(filepath.Join(root, "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	tidy := func() {
		shell(t, "kubectl delete --ignore-not-found tool/python tool/notebook tool/big-files tex/answer tex/hello")
	}
	tidy()
	defer tidy()

	runners := map[string]func(*testing.T, string) string{"sh": runShell, "yaml": runYAML, "python": runPython, "go": runGo, "json": runMCP}
	snippets := fence.FindAllStringSubmatch(string(readme), -1)
	if len(snippets) < len(runners) {
		t.Fatalf("found only %d snippets", len(snippets))
	}
	for i, snippet := range snippets {
		t.Run(fmt.Sprint(i, "-", snippet[1]), func(t *testing.T) {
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

func runPython(t *testing.T, snippet string) string {
	return shell(t, `PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=clients/python/src python3 -c "$1"`, snippet)
}

func runGo(t *testing.T, snippet string) string {
	main := filepath.Join(t.TempDir(), "main.go")
	program := `package main
import ("context"; "fmt"; "log"; "github.com/toolcell/toolcell/pkg/client")
func main() { ctx := context.Background()
` + snippet + "}\n"
	if err := os.WriteFile(main, []byte(program), 0o600); err != nil {
		t.Fatal(err)
	}
	return shell(t, `go run "$1"`, main)
}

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
