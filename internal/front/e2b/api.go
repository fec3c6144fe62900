package e2b

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/toolcell/toolcell/internal/front/budget"
	"github.com/toolcell/toolcell/internal/front/refusal"
)

// Options adjust an API.
type Options struct {
	// TTL is how long an operation's execution is kept, unless History of the same sandbox have finished since.
	TTL     time.Duration
	History int
	// MaxUploadBytes bounds one upload, and MaxSpoolBytes all that are in the temporary folder at once.
	MaxUploadBytes, MaxSpoolBytes int64
}

// API holds no state that a request depends on, so any replica serves any sandbox.
type API struct {
	options Options
	key     func() ([]byte, error)
	history *history
	spool   *budget.Budget
}

// New takes the key that the replicas share.
func New(options Options, key func() ([]byte, error)) *API {
	return &API{options: options, key: key, history: newHistory(options.History), spool: budget.New(options.MaxSpoolBytes)}
}

const (
	processService    = "/process.Process/"
	filesystemService = "/filesystem.Filesystem/"
)

// Register adds the routes. They need a caller in each request's context, and those that are IsForSandbox need what
// OpenAccessToken puts there too.
func (a *API) Register(routes *http.ServeMux) {
	for _, version := range []string{"", "/v2"} {
		routes.Handle("POST "+version+"/sandboxes", route(a.create))
		routes.Handle("GET "+version+"/sandboxes", route(list))
		routes.Handle("POST "+version+"/sandboxes/{id}/connect", route(a.connect))
	}
	routes.Handle("GET /sandboxes/{id}", route(a.describe))
	routes.Handle("DELETE /sandboxes/{id}", route(kill))
	routes.Handle("POST /sandboxes/{id}/timeout", route(setTimeout))
	routes.Handle("GET /templates/aliases/{alias}", route(findTemplate))

	routes.Handle("GET /health", route(health))
	routes.Handle("GET /files", route(a.download))
	routes.Handle("POST /files", route(a.upload))
	routes.Handle("POST /execute", route(a.runCell))
	serverStream(routes, processService+"Start", a.startCommand)
	serverStream(routes, processService+"Connect", a.connectToCommand)
	unary(routes, processService+"List", listCommands)
	unary(routes, processService+"SendSignal", a.signalCommand)
	unary(routes, processService+"SendInput", a.sendInput)
	clientStream(routes, processService+"StreamInput", a.streamInput)
	unary(routes, processService+"CloseStdin", a.closeInput)
	unary(routes, filesystemService+"Stat", a.stat)
	unary(routes, filesystemService+"ListDir", a.listFolder)
	unary(routes, filesystemService+"MakeDir", a.makeFolder)
	unary(routes, filesystemService+"Move", a.move)
	unary(routes, filesystemService+"Remove", a.remove)
	registerUnserved(routes)
}

// IsForSandbox says that a request goes where E2B has the sandbox's own servers. It carries an access token, and no API key.
func IsForSandbox(r *http.Request) bool {
	return isRPC(r) || isForContexts(r) || r.URL.Path == "/files" || r.URL.Path == "/health" || r.URL.Path == "/execute"
}

// IsUpload says that a request's body goes to disk, under a limit of its own.
func IsUpload(r *http.Request) bool { return r.Method == http.MethodPost && r.URL.Path == "/files" }

// IsInputStream says that a request's body is acted on as it comes.
func IsInputStream(r *http.Request) bool { return r.URL.Path == processService+"StreamInput" }

func isRPC(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, processService) || strings.HasPrefix(r.URL.Path, filesystemService)
}

func isForContexts(r *http.Request) bool { return strings.HasPrefix(r.URL.Path+"/", "/contexts/") }

// route is a handler that returns an error only if it has not begun its answer.
type route func(http.ResponseWriter, *http.Request) error

func (serve route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := serve(w, r); err != nil {
		Refuse(w, r, err)
	}
}

// readJSON ignores fields that it does not know, since the SDKs gain some with each version. An empty body sets none.
func readJSON(r *http.Request, into any) error {
	body, err := io.ReadAll(r.Body)
	if err != nil || len(body) == 0 {
		return err
	}
	return decode(body, into)
}

// maxJSONParts is several times what a command with the most arguments and variables has.
const maxJSONParts = 10_000

func decode(body []byte, into any) error {
	if err := budget.CheckJSON(body, maxJSONParts); err != nil {
		return err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return refusal.New(http.StatusBadRequest, "the body is not the JSON that this request takes: %.300v", err)
	}
	return nil
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // It fails only if the caller has gone.
}
