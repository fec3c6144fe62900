package e2b

import (
	"context"
	"io"
	"net/http"
	"path"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/refusal"
	"github.com/toolcell/toolcell/internal/protocol/fileop"
	"github.com/toolcell/toolcell/pkg/client"
)

// download takes one call for a small file, which prints it, and a second for a large one, which returns it as an output.
func (a *API) download(w http.ResponseWriter, r *http.Request) error {
	ctx, s := r.Context(), sandboxOf(r.Context())
	wanted, err := s.resolve(r.URL.Query().Get("path"))
	if err != nil {
		return err
	}
	answer, err := a.operate(ctx, fileop.Request{Operation: fileop.Read, Path: wanted, Collectable: s.writable()}, client.Call{})
	if err != nil {
		return err
	}
	defer answer.Close()
	if answer.CollectFrom == "" {
		sendContent(ctx, w, answer.content)
		return nil
	}
	folder, name := path.Split(answer.CollectFrom)
	result, err := a.runStep(ctx, "files", client.Call{Command: v1alpha1.EmptyCommand(), WorkingDir: folder, Outputs: []string{client.LiteralPattern(name)}})
	if err != nil {
		return err
	}
	if len(result.Status.Files) == 0 && result.Status.FilesOmitted == 0 {
		return refusal.New(http.StatusNotFound, "%s was removed while it was being read", wanted)
	}
	content, err := result.OpenFile(ctx, name)
	if err != nil {
		return explainNotKept(result, err)
	}
	defer content.Close()
	// A few such copies would use up the namespace's room in the store.
	defer s.forget(result.Name)
	sendContent(ctx, w, content)
	return nil
}

// sendContent breaks the connection if the content does, so that a part of a file cannot pass for all of it.
func sendContent(ctx context.Context, w http.ResponseWriter, content io.Reader) {
	w.Header().Set("Content-Type", "application/octet-stream")
	if _, err := io.Copy(w, content); err != nil {
		_ = refusal.Note(ctx, err)
		panic(http.ErrAbortHandler)
	}
}
