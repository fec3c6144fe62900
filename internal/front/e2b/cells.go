package e2b

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/refusal"
	"github.com/toolcell/toolcell/pkg/client"
)

type cellRequest struct {
	Code     string            `json:"code"`
	Context  string            `json:"context_id"`
	Language string            `json:"language"`
	Env      map[string]string `json:"env_vars"`
}

func (c *cellRequest) checkServed(s sandbox) error {
	switch {
	case !s.HasKernel:
		return badRequest("template %q has no Python kernel; give its Tool spec.kernel, or use commands.run", s.Tool)
	case c.Context != "":
		return errContexts
	case c.Language != "" && c.Language != "python":
		return notServed(fmt.Sprintf("cells in %.40q", c.Language), "runCode takes Python, and commands.run any program")
	}
	return nil
}

// cellLine is one line of the answer. The SDKs skip a line whose type they do not know.
type cellLine = map[string]any

// cellAnswer is a stream of JSON lines. Until it has begun, a failure can still have a status of its own.
type cellAnswer struct {
	w     http.ResponseWriter
	begun bool
}

func (c *cellAnswer) send(line cellLine) error {
	if !c.begun {
		c.begun = true
		c.w.Header().Set("Content-Type", "application/x-ndjson")
		c.w.Header().Set("X-Accel-Buffering", "no")
	}
	if err := json.NewEncoder(c.w).Encode(line); err != nil {
		return err
	}
	return http.NewResponseController(c.w).Flush()
}

// runCell interrupts the cell if its caller goes away, which is how the SDKs time one out.
func (a *API) runCell(w http.ResponseWriter, r *http.Request) error {
	ctx, s := r.Context(), sandboxOf(r.Context())
	var request cellRequest
	if err := readJSON(r, &request); err != nil {
		return err
	}
	if err := request.checkServed(s); err != nil {
		return err
	}
	started, err := s.session.Start(ctx, a.callFor("cell", client.Call{Script: cmp.Or(request.Code, "\n"), Env: request.Env}))
	if err != nil {
		return err
	}
	answer := &cellAnswer{w: w}
	err = a.relayCell(r, s, started, answer)
	if err == nil || !answer.begun {
		return err
	}
	// A stream that just ended would pass for a cell that succeeded.
	refused := refusal.Note(ctx, explainEnd(err))
	_ = answer.send(errorLine(v1alpha1.CellError{Name: "ToolcellError", Value: refused.Message})) // The caller may have gone.
	return nil
}

func (a *API) relayCell(r *http.Request, s sandbox, started *client.Result, answer *cellAnswer) error {
	ping := cellLine{"type": "keepalive"}
	send, stopPings := keptAlive(answer.send, ping)
	defer stopPings()
	stdout, stderr := textLines(client.Stdout, send), textLines(client.Stderr, send)
	out := a.newOutput(s, stdout, stderr)
	result, err := s.follow(r.Context(), started, func(state *client.Result) error {
		if state.Status.Phase == v1alpha1.PhaseRunning && state.Status.Stdout == "" {
			// The SDKs start the cell's timeout when the answer begins.
			if err := send(ping); err != nil {
				return err
			}
		}
		return out.advance(r.Context(), state)
	})
	if err != nil {
		a.interrupt(r.Context(), s, started.Name)
		return err
	}
	a.history.add(r.Context(), s, result.Name)
	if result.SafeToRetry() {
		return failureOf(result)
	}
	lines, notes := resultLines(result)
	err = cmp.Or(stdout.Close(), stderr.Close())
	for _, note := range notes {
		err = cmp.Or(err, out.note("%s", note))
	}
	for _, line := range lines {
		err = cmp.Or(err, send(line))
	}
	return err
}

// textLines holds back a character that a write has cut in two, until its rest or Close.
func textLines(stream client.Stream, send func(cellLine) error) io.WriteCloser {
	return transform.NewWriter(writerFunc(func(text []byte) error {
		return send(cellLine{"type": stream, "text": string(text), "timestamp": time.Now().UnixNano()})
	}), unicode.UTF8.NewDecoder())
}

// resultLines returns what follows a cell's streams, and what the caller must know that no such line can say.
func resultLines(r *client.Result) (lines []cellLine, notes []string) {
	status := &r.Status
	missing := status.DisplaysOmitted
	for _, display := range status.Displays {
		if lines = append(lines, displayLine(display)); !display.Kept() {
			missing++
		}
	}
	if missing > 0 {
		notes = append(notes, fmt.Sprintf("%d results are missing, or have only their text; %s", missing, r.AdviceForDisplays()))
	}
	if advice := r.AdviceForState(); advice != "" {
		notes = append(notes, advice)
	}
	switch {
	case r.Succeeded():
	case status.Error != nil && status.Reason == v1alpha1.ReasonNonZeroExit:
		lines = append(lines, errorLine(*status.Error))
	default:
		lines = append(lines, errorLine(v1alpha1.CellError{Name: string(status.Reason), Value: status.Message}))
	}
	return append(lines, cellLine{"type": "end_of_execution"}), notes
}

func errorLine(e v1alpha1.CellError) cellLine {
	return cellLine{"type": "error", "name": e.Name, "value": e.Value, "traceback": e.Traceback}
}

// The names that the SDKs have for richer forms. They take the binary ones as base64.
var (
	binaryForms = map[string]string{"image/png": "png", "image/jpeg": "jpeg", "application/pdf": "pdf"}
	textForms   = map[string]string{"image/svg+xml": "svg", "text/html": "html", "text/markdown": "markdown", "text/latex": "latex"}
)

func displayLine(d v1alpha1.Display) cellLine {
	line := cellLine{"type": "result", "text": d.Text, "is_main_result": d.Result}
	switch {
	case len(d.Base64) == 0:
	case binaryForms[d.MediaType] != "":
		line[binaryForms[d.MediaType]] = d.Base64
	case textForms[d.MediaType] != "":
		line[textForms[d.MediaType]] = string(d.Base64)
	case d.MediaType == "application/json" && json.Valid(d.Base64):
		line["json"] = json.RawMessage(d.Base64)
	default:
		line["extra"] = map[string][]byte{d.MediaType: d.Base64}
	}
	return line
}
