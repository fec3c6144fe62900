package e2b

import (
	"net/http"

	"github.com/toolcell/toolcell/internal/front/refusal"
)

// notServed has a status that the SDKs neither retry nor take for an answer, as they would 404 and 409.
func notServed(what, instead string) error {
	return refusal.New(http.StatusNotImplemented, "Toolcell does not serve %s; %s", what, instead)
}

var (
	errPause     = notServed("pausing a sandbox", "keep it alive with setTimeout, and let it be killed at its timeout (onTimeout: 'kill')")
	errSnapshots = notServed("snapshots or forks", "read the files that you need, and write them to a new sandbox")
	errTemplates = notServed("building or managing templates", "a template is a Tool with spec.sessions, so build an image and kubectl apply a Tool")
	errPorts     = notServed("a sandbox's ports", "call the server from a command in the sandbox")
	errNetwork   = notServed("network rules for one sandbox", "the Tool's sandbox.network decides what it can reach")
	errVolumes   = notServed("volumes", "a Tool can mount read-only data with pod.data")
	errSecrets   = notServed("E2B's secrets or workload identities", "a route of a ToolPolicy adds a credential that the code never sees")
	errTerminals = notServed("terminals (PTY)", "use commands.run, with stdin: true for input")
	errWatching  = notServed("watching folders", "call files.list again to see changes")
	errContexts  = notServed("code contexts", "a sandbox has one Python kernel, so call runCode without a context, or create another sandbox")
	errMetrics   = notServed("a sandbox's metrics or logs", "each operation's ToolExecution has its status.usage")
)

func registerUnserved(routes *http.ServeMux) {
	for why, patterns := range map[error][]string{
		errPause:     {"POST /sandboxes/{id}/pause", "POST /sandboxes/{id}/resume"},
		errSnapshots: {"POST /sandboxes/{id}/snapshots", "POST /sandboxes/{id}/fork", "/snapshots"},
		errTemplates: {"/templates", "/templates/", "/v2/templates", "/v2/templates/", "/v3/templates"},
		errNetwork:   {"PUT /sandboxes/{id}/network"},
		errVolumes:   {"/volumes", "/volumes/"},
		errSecrets:   {"/secrets", "/secrets/"},
		errMetrics:   {"GET /sandboxes/{id}/metrics", "GET /sandboxes/{id}/logs", "GET /sandboxes/metrics"},
		errTerminals: {processService + "Update"},
		errWatching:  {filesystemService + "WatchDir", filesystemService + "CreateWatcher", filesystemService + "GetWatcherEvents", filesystemService + "RemoveWatcher"},
		errContexts:  {"/contexts", "/contexts/"},

		notServed("this request", "it serves MCP at /mcp, and those calls of E2B's that docs/e2b.md lists"): {"/"},
	} {
		for _, pattern := range patterns {
			routes.Handle(pattern, route(func(http.ResponseWriter, *http.Request) error { return why }))
		}
	}
}
