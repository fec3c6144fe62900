package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// maxNamedFiles is how many saved files a terminal is told of one by one.
const maxNamedFiles = 20

func makeFolder(path string) error {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return fmt.Errorf("%w; choose another folder for --save", err)
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return folder.Close()
}

// saveFiles saves all the output files and displays that it can, and says whether that was all.
func (a *app) saveFiles(ctx context.Context, folder string, r *client.Result) bool {
	drawing, erase := a.withProgressBar(ctx)
	saved, err := r.SaveFiles(drawing, folder)
	erase()
	a.sayEach(err)

	complete := err == nil && r.Status.DisplaysOmitted == 0
	var cell client.Result
	for _, file := range cellFiles(&r.Status, saved) {
		if file.Kept() {
			cell.Status.Files = append(cell.Status.Files, file)
		} else {
			a.say("%q is not saved: its %d bytes were not kept; %s", file.Name, file.Size, r.AdviceForDisplays())
			complete = false
		}
	}
	displays, err := cell.SaveFiles(ctx, folder)
	a.sayEach(err)
	a.mentionSaved(folder, append(saved, displays...))
	return complete && err == nil
}

// sayEach gives each of a joined error's parts a line.
func (a *app) sayEach(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			a.say("%v", part)
		}
	} else if err != nil {
		a.say("%v", err)
	}
}

func (a *app) mentionSaved(folder string, names []string) {
	switch {
	case !a.errOut.terminal:
	case len(names) > maxNamedFiles:
		a.say("saved %d files in %s", len(names), folder)
	default:
		for _, name := range names {
			a.say("saved %s", filepath.Join(folder, name))
		}
	}
}

// mentionFiles offers to save only the files that can be saved.
func (a *app) mentionFiles(r *client.Result) {
	var lost int64
	for _, file := range r.Status.Files {
		if !file.Available() {
			lost++
		}
	}
	if kept := int64(len(r.Status.Files)) - lost + r.Status.FilesOmitted - r.FilesMissing(); kept > 0 {
		a.say("output files: %d; save them with kubectl toolcell describe %s --save FOLDER", kept, r.Name)
	}
	if slices.ContainsFunc(r.Status.Displays, func(d v1alpha1.Display) bool { return client.IsImage(d) && d.Kept() }) {
		a.say("the cell showed images; save them with kubectl toolcell describe %s --save FOLDER", r.Name)
	}
	if lost > 0 {
		a.say("output files that were not kept: %d; list them with kubectl toolcell describe %s", lost, r.Name)
	}
	if missing := r.FilesMissing(); missing > 0 {
		a.say("%d more files are not in the result; return fewer, or an archive", missing)
	}
}
