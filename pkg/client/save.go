package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// SaveFile writes an output file of any size to a local path, with its executable bit. It replaces a regular file
// there, once the new one is whole.
func (r *Result) SaveFile(ctx context.Context, name, path string) error {
	file, content, err := r.openFile(ctx, name, 0)
	if err != nil {
		return err
	}
	defer content.Close()
	parent, base := filepath.Split(path)
	to, err := openDestination(filepath.Clean(parent))
	if err != nil {
		return err
	}
	defer to.Close()
	if err := to.write(base, file.Executable, content); err != nil {
		return notSaved(path, err)
	}
	return nil
}

// SaveFiles writes all output files below a local folder, which it creates, each as SaveFile does. No name or link leads
// out of the folder. It saves what it can and returns those names in order, beside one joined error for each that it cannot.
func (r *Result) SaveFiles(ctx context.Context, folder string) (saved []string, _ error) {
	return r.saveAs(ctx, folder, func(name string) (string, bool) { return name, true })
}

// renaming gives an output file's name below the folder, or says that it is not wanted.
type renaming func(name string) (_ string, wanted bool)

func (r *Result) saveAs(ctx context.Context, folder string, rename renaming) (saved []string, _ error) {
	to, err := openDestination(folder)
	if err != nil {
		return nil, err
	}
	defer to.Close()
	progress := newMeter(ctx, Progress{Total: r.storedFileBytes()})
	// Without this, each of a thousand files would wait for a store that is down.
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)

	files := r.Status.Files
	failures := make([]error, len(files))
	var group errgroup.Group
	group.SetLimit(parallelTransfers)
	for i, file := range files {
		if name, wanted := rename(file.Name); wanted {
			group.Go(func() error {
				if failures[i] = r.saveListed(ctx, to, name, file, progress); errors.Is(failures[i], ErrStoreUnreachable) {
					giveUp(failures[i])
				}
				return nil
			})
		}
	}
	_ = group.Wait() // Each file has its own error.
	for i, file := range files {
		if name, wanted := rename(file.Name); failures[i] != nil {
			failures[i] = notSaved(name, failures[i])
		} else if wanted {
			saved = append(saved, name)
		}
	}

	if r.Status.UnlistedFiles != nil {
		more, moreFailures := r.saveUnlisted(ctx, to, rename, progress)
		saved, failures = append(saved, more...), append(failures, moreFailures...)
	}
	if missing := r.FilesMissing(); missing > 0 {
		failures = append(failures, fmt.Errorf("%d more files are not in the result; %s", missing, adviceForMissingFiles))
	}
	slices.Sort(saved)
	return saved, errors.Join(failures...)
}

func notSaved(name string, why error) error { return fmt.Errorf("%q is not saved: %w", name, why) }

func (r *Result) storedFileBytes() (total int64) {
	for _, file := range r.Status.Files {
		if !file.Kept() && file.Available() {
			total += file.Size
		}
	}
	if archive := r.Status.UnlistedFiles; archive != nil {
		total += archive.Size
	}
	return total
}

func (r *Result) saveListed(ctx context.Context, to destination, name string, file v1alpha1.OutputFile, progress *meter) error {
	if !file.Available() {
		return fmt.Errorf("its %d bytes were not kept; %s", file.Size, r.AdviceForFile(file))
	}
	content, err := r.openListed(ctx, file, 0, progress)
	if err != nil {
		return err
	}
	defer content.Close()
	return to.write(name, file.Executable, content)
}

func (r *Result) saveUnlisted(ctx context.Context, to destination, rename renaming, progress *meter) (saved []string, failures []error) {
	files, err := r.openUnlisted(ctx, progress)
	if err == nil {
		defer files.Close()
		saved, failures, err = unpack(files, to, rename)
	}
	if err != nil {
		return nil, []error{fmt.Errorf("the %d files that are not listed are not saved: %w", r.Status.UnlistedFiles.Count, err)}
	}
	return saved, failures
}

// unpack gives no file its name before the whole archive has proved right. The failures are those of single files.
func unpack(files *unlisted, to destination, rename renaming) (saved []string, failures []error, _ error) {
	var drafts []draft
	file, err := files.next()
	for ; err == nil; file, err = files.next() {
		name, wanted := rename(file.Name)
		if !wanted {
			continue
		}
		if written, err := to.draft(name, file.Executable, files.archive); err != nil {
			failures = append(failures, notSaved(name, err))
		} else {
			drafts = append(drafts, written)
		}
	}
	if err != io.EOF { //nolint:errorlint // A broken connection wraps it.
		for _, written := range drafts {
			to.discard(written)
		}
		return nil, nil, err
	}
	for _, written := range drafts {
		if err := to.publish(written); err != nil {
			failures = append(failures, notSaved(written.name, err))
		} else {
			saved = append(saved, written.name)
		}
	}
	return saved, failures, nil
}
