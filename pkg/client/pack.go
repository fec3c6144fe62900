package client

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// topFolder is the name of a folder whose entries go to the top of the working directory.
const topFolder = "."

// localFolder is the absolute path, without links, of a folder that a call brings.
type localFolder string

// folderInputs packs a folder. The API has no name for the working directory, so for topFolder each entry is an input.
func folderInputs(ctx context.Context, name, path string, packed *spool) ([]input, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return nil, err
	}
	folder := localFolder(path)
	if name != topFolder {
		in, err := folder.archiveInput(ctx, name, path, packed)
		return []input{in}, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	inputs := make([]input, len(entries))
	for i, entry := range entries {
		below := filepath.Join(path, entry.Name())
		if entry.IsDir() {
			inputs[i], err = folder.archiveInput(ctx, entry.Name(), below, packed)
		} else if below, err = folder.regularFile(below, entry); err == nil {
			inputs[i], err = fileInput(ctx, entry.Name(), below)
		}
		if err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

// regularFile returns the file whose content stands for an entry. The runner takes no links, so one becomes a copy.
func (f localFolder) regularFile(path string, entry fs.DirEntry) (string, error) {
	if entry.Type().IsRegular() {
		return path, nil
	}
	if entry.Type()&fs.ModeSymlink == 0 {
		return "", fmt.Errorf("%s is neither a regular file nor a folder; move it out of the folder", path)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		below, relErr := filepath.Rel(string(f), target)
		if info, err := os.Stat(target); err == nil && info.Mode().IsRegular() && relErr == nil && filepath.IsLocal(below) {
			return target, nil
		}
	}
	return "", fmt.Errorf("%s is a link, and not to a regular file inside %s; remove it, or replace it with a copy", path, f)
}

// archiveInput packs top, which is the folder or one below it.
func (f localFolder) archiveInput(ctx context.Context, name, top string, packed *spool) (input, error) {
	in, err := spooledInput(name, packed, func(to io.Writer) error {
		buffered := bufio.NewWriterSize(to, 64<<10)
		compressed, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // The level is valid.
		archive := tar.NewWriter(compressed)
		if err := f.pack(ctx, archive, top); err != nil {
			return err
		}
		return errors.Join(archive.Close(), compressed.Close(), buffered.Flush())
	})
	in.archive = v1alpha1.ArchiveTarGzip
	return in, err
}

func (f localFolder) pack(ctx context.Context, archive *tar.Writer, top string) error {
	entries, buffer := 0, make([]byte, 64<<10)
	return filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == top {
			return err
		}
		if entries++; entries > v1alpha1.MaxArchiveEntries {
			return fmt.Errorf("%s holds more than %d files and folders; send its parts under names of their own", top, v1alpha1.MaxArchiveEntries)
		}
		name, err := filepath.Rel(top, path)
		if err != nil {
			return err
		}
		if name = filepath.ToSlash(name); !utf8.ValidString(name) {
			return fmt.Errorf("the name of %q is not UTF-8 text; rename it", path)
		}
		if entry.IsDir() {
			return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755})
		}
		if path, err = f.regularFile(path, entry); err != nil {
			return err
		}
		return packFile(ctx, archive, name, path, buffer)
	})
}

func packFile(ctx context.Context, archive *tar.Writer, name, path string, buffer []byte) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: info.Size(), Mode: 0o644, ModTime: info.ModTime()}
	if isExecutable(info) {
		header.Mode = 0o755
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	size, err := io.CopyBuffer(archive, interruptible{ctx, file}, buffer)
	if errors.Is(err, tar.ErrWriteTooLong) || (err == nil && size != info.Size()) {
		return fmt.Errorf("%s: %w", path, errChanged)
	}
	return err
}
