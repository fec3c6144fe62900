package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

func openFolder(path string) (*os.Root, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, fmt.Errorf("%w; choose another folder for --save", err)
	}
	return os.OpenRoot(path)
}

// saveFiles saves all the output files that it can, and says whether that was all.
func (a *app) saveFiles(folder *os.Root, s *v1alpha1.ToolExecutionStatus) bool {
	complete := s.FilesOmitted == 0
	for _, file := range s.Files {
		if err := saveFile(folder, file); err != nil {
			a.say("%q is not saved: %v", file.Name, err)
			complete = false
		} else if a.errOut.terminal {
			a.say("saved %s", filepath.Join(folder.Name(), file.Name))
		}
	}
	if s.FilesOmitted > 0 {
		a.say("%d more files are not in the result; return fewer, or an archive", s.FilesOmitted)
	}
	return complete
}

func saveFile(folder *os.Root, file v1alpha1.OutputFile) error {
	if !file.Kept() {
		return fmt.Errorf("its %d bytes were not kept; raise limits.output", file.Size)
	}
	name, err := filepath.Localize(file.Name)
	if err != nil {
		return errors.New("its name is not a path below the folder")
	}
	if err := folder.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	// Writing to a file that exists would go through a hard link, and keep an executable's mode.
	if old, err := folder.Lstat(name); err == nil && old.Mode().IsRegular() {
		if err := folder.Remove(name); err != nil {
			return err
		}
	}
	saved, err := folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return errors.New("something other than a plain file has its name; remove that, or choose another folder")
	} else if err != nil {
		return err
	}
	_, err = saved.Write(file.Base64)
	return errors.Join(err, saved.Close())
}
