package isolation

import (
	"fmt"
	"slices"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// fetching defines fetch, and calls it at once: directly, and then through whatever proxy the variables name.
const fetching = `
import urllib.error, urllib.request
def fetch(path, proxies=None):
    try: return urllib.request.build_opener(urllib.request.ProxyHandler(proxies)).open("http://%s" + path, timeout=20).status
    except urllib.error.HTTPError as e: return e.code
    except OSError: return "blocked"
early = fetch("/?direct", {}), fetch("/?early")
`

func TestAPreloadIsSealedFirstAndHasNoGrant(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	neighbour := ns.Neighbour(t)
	grantNeighbour(t, ns, neighbour)
	module := fmt.Sprintf(fetching, neighbour.Address)
	tool := ns.Preloading(t, harness.PythonTool().Warm(1), module)
	tool.Spec.Sandbox.Network = &v1alpha1.Network{Allow: []string{neighbour.Address}}
	name := ns.CreateTool(t, tool)
	ns.WaitWarm(t, name, 1)

	execution := ns.Run(t, harness.Call(name).Script("from preloaded import *\nprint(*early, fetch('/'))"))
	ns.Kubectl(t, "delete", "tool", name)
	harness.Expect(t, execution).Completed().Stdout("blocked 403 200\n").
		That(len(execution.Status.Egress) == 1 && execution.Status.Egress[0].Requests == 1, "a tally of the call's one request")
	if got := neighbour.Requests(t); !slices.Equal(got, []string{"/"}) {
		t.Errorf("the neighbour was asked for %q, want only the call's /", got)
	}
	checkControl(t, ns, module+"print(*early)", "200 200\n")
}
