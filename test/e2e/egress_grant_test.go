package e2e

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/test/harness"
)

// forgedGrant is a grant for the server that is right in all but its key.
func forgedGrant(t *testing.T, server *harness.WebServer) string {
	t.Helper()
	token, err := grant.Sign(grant.Grant{
		UID: "forged", Hosts: []string{server.Host}, PrivateCIDRs: []netip.Prefix{netip.MustParsePrefix(server.CIDR())},
		Expires: time.Now().Add(time.Hour),
	}, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func (w webs) twoAtOnce(t *testing.T) {
	// Each asks both before and after its hold, so that each asks while the other runs and has used its grant.
	both := gets("http://"+w.api.Host+"/", "http://"+w.other.Host+"/")
	first := w.ns.Hold(t, w.python(both+harness.PythonHold+both).Allow(w.api.Host))
	second := w.ns.Hold(t, w.python(both+harness.PythonHold+both).Allow(w.other.Host))
	harness.Expect(t, first.Release(t)).Completed().Stdout(strings.Repeat(page+"403\n", 2))
	harness.Expect(t, second.Release(t)).Completed().Stdout(strings.Repeat("403\n"+page, 2))
}

// grantSearch prints each kind of place where it finds a token.
const grantSearch = `
import glob, os, re, ssl, stat, sys, urllib.request
found = set()
def search(place, data):
    if re.search(rb'eyJ[\w-]+\.eyJ[\w-]+\.[\w-]{80}', data):
        found.add(place)

search('environment', repr(os.environ).encode())
for pattern in '/proc/[0-9]*/environ', '/proc/[0-9]*/cmdline', '/proc/[0-9]*/fd/*', '/work/**', '/tmp/**', '/dev/shm/**':
    for path in glob.glob(pattern, recursive=True):
        try:
            if stat.S_ISREG(os.stat(path).st_mode):
                search(pattern, open(path, 'rb').read())
        except OSError:
            pass
for scheme in 'http', 'https':
    request = urllib.request.Request(f'{scheme}://{sys.argv[1]}/echo', headers={'Planted': os.environ.get('PLANTED', '')})
    answer = urllib.request.urlopen(request, context=ssl.create_default_context(cafile='ca.pem'))
    echo = answer.read()
    assert b'GET /echo' in echo and b'proxy-authorization' not in echo.lower(), echo
    search(scheme, echo + answer.headers.as_bytes())
try:
    open('/proc/1/mem', 'rb')
    found.add("the runner's memory")
except PermissionError:
    pass
print(*sorted(found))
`

func (w webs) hiddenGrant(t *testing.T) {
	search := func() *harness.Builder { return w.python(grantSearch).Args(w.api.Host).Allow(w.api.Host) }
	token := forgedGrant(t, w.api)
	control := w.ns.Create(t, search().Env("PLANTED", token).Args(token).File("planted", token))
	harness.Expect(t, w.ns.Run(t, search())).Completed().Stdout("\n")
	harness.Expect(t, w.ns.Wait(t, control)).Completed().Stdout("/proc/[0-9]*/cmdline /proc/[0-9]*/environ /work/** environment http https\n")
}

func (w webs) noGrant(t *testing.T) {
	proxy := harness.System.Kubectl(t, "get", "service/toolcell-egress-proxy", "-o=jsonpath={.spec.clusterIP}:{.spec.ports[0].port}")
	script := fmt.Sprintf(`
ask() { curl -s -x http://%s -w '%%{http_connect} %%{http_code}\n' "$@" || true; }
ask http://%[2]s/ungranted
ask https://%[2]s/ungranted
ask --proxy-header 'Proxy-Authorization: Bearer %[3]s' http://%[2]s/ungranted
`, proxy, w.api.Host, forgedGrant(t, w.api))
	execution := w.ns.Run(t, withCurl(script).Allow(w.api.Host))
	harness.Expect(t, execution).Completed()
	for from, got := range map[string]string{
		"a sandbox":  w.ns.Kubectl(t, "get", "tex", execution.Name, "-o=jsonpath={.status.stdout}"),
		"a bare Pod": w.ns.Control(t, harness.BarePod(harness.PythonImage, "sh", "-c", script)),
	} {
		if !strings.HasPrefix(got, "Toolcell: the request has no grant\n000 403\n403 000\nToolcell: the grant is refused") || !strings.HasSuffix(got, "\n000 403\n") {
			t.Errorf("%s got %q, want three refusals", from, got)
		}
	}
	neverAsked(t, w.api, "/ungranted")
}

func TestEgressSurvivesKeyRotation(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	origin, secret := ns.Origin(t, "api"), harness.NewRouteSecret(t)
	policy := origin.Grant(origin.Route("v1", "/v1/", secret.Bearer()))
	policy.Egress.Hosts = []string{origin.Alias}
	ns.Policy(t, policy)
	withBoth := func(tool *harness.ToolBuilder) string {
		tool.Routes("v1").Spec.Sandbox.Network.Allow = policy.Egress.Hosts
		return ns.CreateTool(t, tool.Timeout(300))
	}
	oneShot, kernel := withBoth(harness.PythonTool()), withBoth(harness.PythonTool().Kernel().Sessions().Warm(1))
	read := func(name string, into client.Object) error {
		return harness.Client(t).Get(t.Context(), client.ObjectKey{Namespace: harness.System.Name, Name: name}, into)
	}
	var before, after corev1.Secret
	harness.Eventually(t, func() error { return read("toolcell-signing-keys", &before) })
	// The manager defers a rotation that comes within three minutes of another, such as an earlier run's.
	if err := wait.PollUntilContextCancel(t.Context(), time.Second, true, func(context.Context) (bool, error) {
		return before.Data["rotated"] == nil || time.Since(before.CreationTimestamp.Time) > 3*time.Minute, nil
	}); err != nil {
		t.Fatal(err)
	}

	// Each call asks an allowed host, and then a route, which takes the CA and the key for credentials too.
	fetch, pages := pythonPrint("http://"+origin.Alias+"/")+pythonPrint(origin.URL("/v1/a")), harness.Anonymous+secret.BearerFingerprint()
	session := ns.CreateSession(t, kernel, v1alpha1.ToolSessionSpec{})
	defer session.Close(t)
	inSession, sessionPages := fetch+askOnKept("/v1/a"), pages+secret.BearerFingerprint()
	running := ns.Hold(t, harness.Call(oneShot).Script(fetch+harness.PythonHold+fetch))
	ns.Expect(t, session.Script(keepConnection(origin.Host)+inSession)).Completed().Stdout(sessionPages)
	ns.WaitWarm(t, kernel, 1)

	harness.System.Kubectl(t, "delete", "secret", before.Name, "--wait=false")
	during := []string{ns.Create(t, harness.Call(oneShot).Script(fetch)), ns.Create(t, harness.Call(kernel).Script(fetch))}
	harness.Eventually(t, func() error {
		var published corev1.ConfigMap
		if err := errors.Join(read(before.Name, &after), read("toolcell-grant-keys", &published)); err != nil {
			return err
		}
		if bytes.Equal(before.Data["current"], after.Data["current"]) {
			return errors.New("the signing key is unchanged")
		}
		keys, err := grant.ParseKeys([]byte(published.Data[grant.KeysFile]))
		// A proxy sees this list late, so the executions alone would not show that a key was dropped from it.
		for name, seed := range map[string][]byte{"retired": before.Data["current"], "current": after.Data["current"], "next": after.Data["next"]} {
			if !slices.ContainsFunc(keys, func(key grant.Key) bool { return key.Public.Equal(ed25519.NewKeyFromSeed(seed).Public()) }) {
				err = errors.Join(err, fmt.Errorf("the %s key is not published", name))
			}
		}
		return err
	})
	ns.Expect(t, session.Script(inSession)).Completed().Stdout(sessionPages).Lost(false, false)
	for _, name := range append(during, ns.Create(t, harness.Call(oneShot).Script(fetch))) {
		harness.Expect(t, ns.Wait(t, name)).Completed().Stdout(pages)
	}
	ns.WaitWarm(t, kernel, 1)
	ns.Expect(t, harness.Call(kernel).Script(fetch)).Completed().Stdout(pages).Start(v1alpha1.StartWarm)
	harness.Expect(t, running.Release(t)).Completed().Stdout(pages + pages)
}
