package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

func openFolder(path string) (*os.Root, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, fmt.Errorf("%w; choose another folder for --save", err)
	}
	return os.OpenRoot(path)
}

// saveFiles saves all the output files and displays that it can, and says whether that was all.
func (a *app) saveFiles(folder *os.Root, r *client.Result) bool {
	s := &r.Status
	savedFiles := a.saveEach(folder, s.Files, r.AdviceForFile)
	savedDisplays := a.saveEach(folder, cellFiles(s), func(v1alpha1.OutputFile) string { return r.AdviceForDisplays() })
	a.mentionOmitted(s)
	return savedFiles && savedDisplays && s.FilesOmitted == 0 && s.DisplaysOmitted == 0
}

// saveEach says whether it saved every file. advice is for one that the result did not keep.
func (a *app) saveEach(folder *os.Root, files []v1alpha1.OutputFile, advice func(v1alpha1.OutputFile) string) bool {
	complete := true
	for _, file := range files {
		if !file.Kept() {
			a.say("%q is not saved: its %d bytes were not kept; %s", file.Name, file.Size, advice(file))
			complete = false
		} else if err := saveFile(folder, file); err != nil {
			a.say("%q is not saved: %v", file.Name, err)
			complete = false
		} else if a.errOut.terminal {
			a.say("saved %s", filepath.Join(folder.Name(), file.Name))
		}
	}
	return complete
}

// mentionFiles offers to save only the files that can be saved.
func (a *app) mentionFiles(r *client.Result) {
	kept := 0
	for _, file := range r.Status.Files {
		if file.Kept() {
			kept++
		}
	}
	if kept > 0 {
		a.say("output files: %d; save them with kubectl toolcell describe %s --save FOLDER", kept, r.Name)
	}
	if slices.ContainsFunc(r.Status.Displays, func(d v1alpha1.Display) bool { return client.IsImage(d) && d.Kept() }) {
		a.say("the cell showed images; save them with kubectl toolcell describe %s --save FOLDER", r.Name)
	}
	if lost := len(r.Status.Files) - kept; lost > 0 {
		a.say("output files that were not kept: %d; list them with kubectl toolcell describe %s", lost, r.Name)
	}
	a.mentionOmitted(&r.Status)
}

func (a *app) mentionOmitted(s *v1alpha1.ToolExecutionStatus) {
	if s.FilesOmitted > 0 {
		a.say("%d more files are not in the result; return fewer, or an archive", s.FilesOmitted)
	}
}

func saveFile(folder *os.Root, file v1alpha1.OutputFile) error {
	name, err := filepath.Localize(file.Name)
	if err != nil {
		return errors.New("its name is not a path below the folder")
	}
	if err := folder.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	// Writing to a file that exists would go through a hard link, and keep that file's mode.
	if old, err := folder.Lstat(name); err == nil && old.Mode().IsRegular() {
		if err := folder.Remove(name); err != nil {
			return err
		}
	}
	mode := fs.FileMode(0o666)
	if file.Executable != nil && *file.Executable {
		mode = 0o777
	}
	saved, err := folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return errors.New("something other than a plain file has its name; remove that, or choose another folder")
	} else if err != nil {
		return err
	}
	_, err = saved.Write(file.Base64)
	return errors.Join(err, saved.Close())
}
