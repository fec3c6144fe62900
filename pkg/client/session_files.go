package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// Upload copies a local file or folder into the session, as Call.Paths does. remote is the path that it gets there:
// relative to /work, or absolute in a scratch folder. A folder's entries join those that are there already. A file
// keeps its own name if remote ends in a slash, or is a scratch folder itself.
func (s *Session) Upload(ctx context.Context, local, remote string) error {
	folder, name, err := s.locate(ctx, remote)
	if err != nil {
		return err
	}
	if info, err := os.Stat(local); err == nil && !info.IsDir() && (name == topFolder || strings.HasSuffix(remote, "/")) {
		name = path.Join(name, filepath.Base(local))
	}
	call := Call{WorkingDir: folder, Paths: map[string]string{name: local}, Outputs: []string{}}
	return s.moveFiles(ctx, call, func(*Result) error { return nil })
}

// Download copies a file or folder of the session to a local path, as Result.SaveFiles does. remote is as for Upload.
// A folder's files go below local. A file keeps its own name if local is a folder, or ends in a slash. Links and empty
// folders are not copied.
func (s *Session) Download(ctx context.Context, remote, local string) error {
	if local == "" {
		return invalidCall{errors.New("the local path is empty")}
	}
	folder, name, err := s.locate(ctx, remote)
	if err != nil {
		return err
	}
	outputs, prefix := []string{"**"}, ""
	if name != topFolder {
		outputs, prefix = []string{LiteralPattern(name), LiteralPattern(name) + "/**"}, name+"/"
	}
	return s.moveFiles(ctx, Call{WorkingDir: folder, Outputs: outputs}, func(r *Result) error {
		below := func(found string) (string, bool) { return strings.CutPrefix(found, prefix) }
		switch files := r.Status.Files; {
		case slices.ContainsFunc(files, func(f v1alpha1.OutputFile) bool { return f.Name == name }):
			if info, err := os.Stat(local); (err == nil && info.IsDir()) || os.IsPathSeparator(local[len(local)-1]) {
				local = filepath.Join(local, path.Base(name))
			}
			return r.SaveFile(ctx, name, local)
		case r.Status.FilesOmitted == 0 && !slices.ContainsFunc(files, func(f v1alpha1.OutputFile) bool { return strings.HasPrefix(f.Name, prefix) }):
			return fmt.Errorf("session %s has no regular file at or below %s", s.Name(), remote)
		}
		_, err := r.saveAs(ctx, local, below)
		return err
	})
}

// moveFiles runs a call that does nothing else. Its execution is deleted afterwards, which frees its room in the store.
func (s *Session) moveFiles(ctx context.Context, call Call, use func(*Result) error) error {
	call.Command = v1alpha1.EmptyCommand()
	r, err := s.Run(ctx, call)
	switch {
	case err != nil:
		return err
	case !r.Succeeded() && r.Status.SessionEnded:
		return &SessionEndedError{Name: s.Name(), Reason: r.Status.Reason, Message: r.Status.Message}
	case !r.Succeeded():
		return fmt.Errorf("the files were not copied: %s: %s", r.Status.Reason, r.Status.Message)
	}
	err = use(r)
	cleanup, cancel := cleanupContext(ctx)
	defer cancel()
	_ = s.client.Delete(cleanup, r.Name) // Its TTL does the same later, and the copy is not undone.
	return err
}

// locate splits a path in the session into a working directory that exists, and a name below it.
func (s *Session) locate(ctx context.Context, remote string) (folder, name string, _ error) {
	clean := path.Clean(remote)
	switch {
	case s.keep == v1alpha1.KeepNothing:
		return "", "", invalidCall{fmt.Errorf("session %s keeps nothing between calls, so give the files to the call that needs them, and take its own outputs", s.Name())}
	case remote == "":
		return "", "", invalidCall{errors.New("the path in the session is empty; use . for /work")}
	case strings.HasPrefix(clean+"/", "../"):
		return "", "", invalidCall{fmt.Errorf("%s leads out of /work; give an absolute path", remote)}
	case !path.IsAbs(clean):
		return "", clean, nil
	}
	scratch := []string{"/work", "/tmp", "/dev/shm"}
	holds := func(folder string) bool { return strings.HasPrefix(clean+"/", folder+"/") }
	if !slices.ContainsFunc(scratch, holds) {
		tool, err := s.client.Tool(ctx, s.tool)
		if err != nil {
			return "", "", fmt.Errorf("looking for %s among the Tool's scratchPaths: %w", remote, err)
		}
		scratch = append(scratch, tool.Spec.Sandbox.ScratchPaths...)
	}
	i := slices.IndexFunc(scratch, holds)
	if i < 0 {
		return "", "", invalidCall{fmt.Errorf("%s is in none of the session's scratch folders: %s", remote, strings.Join(scratch, ", "))}
	}
	return scratch[i], path.Clean("./" + strings.TrimPrefix(clean, scratch[i])), nil
}

// LiteralPattern is a pattern of Call.Outputs for one name. The manager takes two opening braces at most, even escaped
// ones, so more are each spelt as the class that lacks every other character.
func LiteralPattern(name string) string {
	brace := `\{`
	if strings.Count(name, "{") > 2 {
		brace = "[^\x01-z|-\U0010FFFF]"
	}
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", brace, "}", `\}`).Replace(name)
}
