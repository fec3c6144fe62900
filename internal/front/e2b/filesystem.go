package e2b

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/toolcell/toolcell/internal/front/refusal"
	"github.com/toolcell/toolcell/internal/protocol/fileop"
	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/pkg/client"
)

// maxAnswerBytes is ample for fileop.MaxEntries. Code in the sandbox can forge an answer, so its size must have a bound.
const maxAnswerBytes = 8 << 20

// fileAnswer is what an operation on files has printed. It must be closed.
type fileAnswer struct {
	fileop.Answer
	// content is the rest of stdout.
	content io.Reader
	io.Closer
}

// operate runs an operation as part of a call, which may bring files. A Problem is an error.
func (a *API) operate(ctx context.Context, request fileop.Request, call client.Call) (*fileAnswer, error) {
	call.Command, call.Input = []string{wire.Runner, fileop.Role}, request
	result, err := a.runStep(ctx, "files", call)
	if err != nil {
		return nil, err
	}
	stdout, err := result.OpenStream(ctx, client.Stdout)
	if err != nil {
		return nil, explainNotKept(result, err)
	}
	answer := &fileAnswer{Closer: stdout}
	if answer.Answer, answer.content, err = parseAnswer(stdout); err == nil {
		err = sandboxOf(ctx).explainProblem(answer.Answer)
	}
	if err != nil {
		stdout.Close()
		return nil, err
	}
	return answer, nil
}

// explainNotKept is for output that a result says it lacks. Any other error stays as it is.
func explainNotKept(r *client.Result, err error) error {
	if r.HasStoredOutput() {
		return err
	}
	return refusal.New(http.StatusInsufficientStorage, "the content could not be brought out of the sandbox: %.1000s", r.Status.Message)
}

func parseAnswer(stdout io.Reader) (answer fileop.Answer, rest io.Reader, _ error) {
	bounded := &io.LimitedReader{R: stdout, N: maxAnswerBytes}
	lines := bufio.NewReader(bounded)
	line, err := lines.ReadBytes('\n')
	if err != nil && err != io.EOF { //nolint:errorlint // A broken download wraps it.
		return answer, nil, err
	}
	if err != nil || json.Unmarshal(line, &answer) != nil {
		return answer, nil, badRequest("the sandbox's answer is not valid, or has more than %d bytes; list a smaller folder, or fewer levels", maxAnswerBytes)
	}
	return answer, io.MultiReader(lines, stdout), nil
}

var problemStatuses = map[fileop.Problem]int{
	fileop.NotFound: http.StatusNotFound, fileop.Exists: http.StatusConflict, fileop.Denied: http.StatusForbidden,
	fileop.ReadOnly: http.StatusForbidden, fileop.Full: http.StatusInsufficientStorage,
}

const adviceWhenFull = "; remove files, or raise the Tool's limits.scratch, or for /work its limits.disk"

func (l layout) explainProblem(answer fileop.Answer) error {
	var advice string
	switch answer.Problem {
	case "":
		return nil
	case fileop.ReadOnly:
		advice = "; this sandbox can write in " + strings.Join(l.writable(), ", ") + ", and a Tool's sandbox.scratchPaths adds folders"
	case fileop.Full:
		advice = adviceWhenFull
	}
	return refusal.New(cmp.Or(problemStatuses[answer.Problem], http.StatusBadRequest), "%.5000s%s", answer.Message, advice)
}

// entry is a file as the SDKs take it.
type entry struct {
	Name        string    `json:"name"`
	Path        string    `json:"path"`
	Type        string    `json:"type"`
	Size        int64     `json:"size,string"`
	Mode        uint32    `json:"mode"`
	Permissions string    `json:"permissions"`
	Owner       string    `json:"owner"`
	Group       string    `json:"group"`
	Modified    time.Time `json:"modifiedTime"`
	IsLink      bool      `json:"isSymlink,omitempty"`
	LinkTarget  string    `json:"symlinkTarget,omitempty"`
}

var fileTypes = map[fs.FileMode]string{0: "FILE_TYPE_FILE", fs.ModeDir: "FILE_TYPE_DIRECTORY", fs.ModeSymlink: "FILE_TYPE_SYMLINK"}

// entriesOf runs an operation on a caller's path.
func (a *API) entriesOf(ctx context.Context, request fileop.Request) (entries []entry, err error) {
	if request.Path, err = sandboxOf(ctx).resolve(request.Path); err != nil {
		return nil, err
	}
	answer, err := a.operate(ctx, request, client.Call{})
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	for _, e := range answer.Entries {
		entries = append(entries, entry{
			Name: path.Base(e.Path), Path: e.Path, Type: cmp.Or(fileTypes[e.Mode.Type()], "FILE_TYPE_UNSPECIFIED"), Size: e.Size,
			Mode: uint32(e.Mode.Perm()), Permissions: e.Mode.String(), Owner: e.Owner, Group: e.Group, Modified: e.Modified,
			IsLink: e.LinkTarget != "", LinkTarget: e.LinkTarget,
		})
	}
	return entries, nil
}

type pathRequest struct {
	Path  string `json:"path"`
	Depth uint32 `json:"depth"`
}

type oneEntry struct {
	Entry *entry `json:"entry,omitempty"`
}

func firstOf(entries []entry, err error) (*oneEntry, error) {
	if len(entries) == 0 {
		return &oneEntry{}, err
	}
	return &oneEntry{&entries[0]}, err
}

func (a *API) stat(ctx context.Context, request *pathRequest) (*oneEntry, error) {
	return firstOf(a.entriesOf(ctx, fileop.Request{Operation: fileop.Stat, Path: request.Path}))
}

func (a *API) makeFolder(ctx context.Context, request *pathRequest) (*oneEntry, error) {
	return firstOf(a.entriesOf(ctx, fileop.Request{Operation: fileop.MakeFolder, Path: request.Path}))
}

func (a *API) remove(ctx context.Context, request *pathRequest) (*empty, error) {
	_, err := a.entriesOf(ctx, fileop.Request{Operation: fileop.Remove, Path: request.Path})
	return &empty{}, err
}

type moveRequest struct {
	Source      string `json:"source"`
	Destination string `json:"destination"`
}

func (a *API) move(ctx context.Context, request *moveRequest) (*oneEntry, error) {
	destination, err := sandboxOf(ctx).resolve(request.Destination)
	if err != nil {
		return nil, err
	}
	return firstOf(a.entriesOf(ctx, fileop.Request{Operation: fileop.Move, Path: request.Source, Destination: destination}))
}

type entryList struct {
	Entries []entry `json:"entries,omitempty"`
}

func (a *API) listFolder(ctx context.Context, request *pathRequest) (*entryList, error) {
	entries, err := a.entriesOf(ctx, fileop.Request{Operation: fileop.List, Path: cmp.Or(request.Path, "."), Depth: int(max(request.Depth, 1))})
	return &entryList{entries}, err
}
