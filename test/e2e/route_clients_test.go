package e2e

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// pageClients each print the pages at the URLs that they are given. None is told of a proxy, a CA or a credential.
var pageClients = []struct {
	name    string
	command []string
}{
	{"curl", []string{"curl", "-fsS"}},
	{"urllib with strict X.509 checks", []string{"python3", "-c", `
import ssl, sys, urllib.request
assert ssl.create_default_context().verify_flags & ssl.VERIFY_X509_STRICT, sys.version
for url in sys.argv[1:]: print(urllib.request.urlopen(url).read().decode(), end='')`}},
	{"requests", []string{"python3", "-c", `
import requests, sys
for url in sys.argv[1:]: print(requests.get(url).text, end='')`}},
	{"httpx", []string{"python3", "-c", `
import httpx, sys
for url in sys.argv[1:]: print(httpx.get(url).text, end='')`}},
	{"aiohttp", []string{"python3", "-c", `
import aiohttp, asyncio, sys
async def main():
    async with aiohttp.ClientSession(trust_env=True) as session:
        for url in sys.argv[1:]: print(await (await session.get(url)).text(), end='')
asyncio.run(main())`}},
	{"Node's fetch", []string{"node", "--input-type=module", "-e", `
for (const url of process.argv.slice(1)) process.stdout.write(await (await fetch(url)).text())`}},
	{"Node without CONNECT as axios does", []string{"node", "get.js"}},
	{"Go", []string{"./get"}},
}

func (r routed) clients(t *testing.T) {
	secret := harness.NewRouteSecret(t)
	basic := harness.Fingerprint("Basic " + base64.StdEncoding.EncodeToString([]byte("robot:"+secret.Token)))
	fingerprints := map[string]string{"bearer": secret.BearerFingerprint(), "basic": basic}
	tool := harness.ShellTool().Sessions().Timeout(180).Limits(v1alpha1.Limits{CPU: "1", Memory: "512Mi"}).Routes(r.grant(t,
		r.origin.Route("bearer", "/bearer/", secret.Bearer(), "GET", "POST", "PUT"),
		r.origin.Route("basic", "/basic/", &v1alpha1.Credential{SecretKeyRef: secret.Ref(), Username: "robot"}, "GET", "POST"),
	)...)
	tool.Spec.Sandbox.Image = harness.ToolboxImage
	s := r.ns.CreateSession(t, r.ns.CreateTool(t, tool), v1alpha1.ToolSessionSpec{})
	defer s.Close(t)
	r.uploadGoClient(t, s)

	for _, c := range pageClients {
		t.Run(c.name, func(t *testing.T) {
			execution := r.ns.Run(t, s.Command(c.command...).Args(r.origin.URL("/bearer/page"), r.origin.URL("/basic/page")).File("get.js", axiosLikeClient))
			pages := strings.ReplaceAll(execution.Status.Stdout, "200 ", "") // get.js prints the status too.
			harness.Expect(t, execution).Completed().That(pages == fingerprints["bearer"]+fingerprints["basic"], "the pages %q", fingerprints)
		})
	}
	for route, fingerprint := range fingerprints {
		for _, c := range []struct{ name, script, want string }{
			{"pip", "pip install -q --no-cache-dir --target $1 --index-url $0 greet && python3 $1/greet.py", "installed\n"},
			{"git", "git clone -q $0repository/ $1 && cat $1/README", "cloned\n"},
		} {
			t.Run(c.name+" as "+route, func(t *testing.T) {
				prefix := "/" + route + "/" + c.name + "/"
				r.ns.Expect(t, s.Shell(c.script).Args(r.origin.URL(prefix), c.name+"-"+route)).Completed().Stdout(c.want)
				r.allSentWith(t, prefix, fingerprint)
			})
		}
	}
	t.Run("a reply streams", func(t *testing.T) {
		// A proxy that waited for the whole reply would wait until the call's timeout.
		script := `curl -fsSN "$0/stream?key" | { read first; echo $first; curl -fsS "$0/confirm?key"; cat; }`
		r.ns.Expect(t, s.Shell(script).Args(r.origin.URL("/bearer"))).Completed().Stdout("first\nsecond\n")
	})
	t.Run("a large upload passes with a length and in chunks", func(t *testing.T) {
		const size = 32 << 20
		script := fmt.Sprintf("head -c %d /dev/urandom >large; sha256sum large; curl -fsS -T large $0; curl -fsS -T - $0 <large; rm large", size)
		execution := r.ns.Run(t, s.Shell(script).Args(r.origin.URL("/bearer/upload")).Outputs())
		sum, _, _ := strings.Cut(execution.Status.Stdout, " ")
		received := strings.TrimSpace(fingerprints["bearer"]) + " " + sum + "\n"
		harness.Expect(t, execution).Completed().Stdout(sum + "  large\n" + received + received)
	})
}

func (r routed) uploadGoClient(t *testing.T, s *harness.Session) {
	t.Helper()
	program := filepath.Join(t.TempDir(), "get")
	outputIn(t, ".", []string{"CGO_ENABLED=0", "GOOS=linux"}, "go", "build", "-ldflags=-s -w", "-o", program, "./testdata/routes/get")
	session, err := goClientOf(t, r.ns, r.ns.Agent(t)).Session(t.Context(), s.WaitReady(t).Name)
	must(t, err)
	must(t, session.Upload(t.Context(), program, "get"))
}

// allSentWith checks the requests of a client that makes several: pip and git ask for a list, and then for what is on it.
func (r routed) allSentWith(t *testing.T, prefix, fingerprint string) {
	t.Helper()
	harness.Eventually(t, func() error {
		requests := r.origin.Requests(t, prefix)
		for _, request := range requests {
			if request.Credential != fingerprint {
				t.Fatalf("the origin got %+v, want the credential %q", request, fingerprint)
			}
		}
		if len(requests) < 2 {
			return fmt.Errorf("the origin has logged only %+v", requests)
		}
		return nil
	})
}
