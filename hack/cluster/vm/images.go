//go:build linux

package vm

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/toolcell/toolcell/hack/images"
)

// tooLarge are the images that would take minutes to load.
var tooLarge = []string{"postgres", "seaweedfs", "toolbox"}

// contentName matches the names that follow an image's contents, and so stay behind when it is replaced.
var contentName = regexp.MustCompile(`(:dev-[0-9a-f]{12}|@sha256:[0-9a-f]+)$`)

// An imageSet maps an image's name, such as runner, to its references.
type imageSet map[string]references

// references maps each reference to its digest.
type references map[string]string

// currentImages picks from the table of ctr images list what the machine should have. It leaves out versions that
// were replaced, of which a day's work leaves dozens.
func currentImages(table string) imageSet {
	all, current := references{}, map[string]bool{}
	for row := range strings.Lines(table) {
		if columns := strings.Fields(row); len(columns) > 2 && strings.HasPrefix(columns[0], images.Registry+"/") {
			all[columns[0]] = columns[2]
			if !contentName.MatchString(columns[0]) {
				current[columns[2]] = true
			}
		}
	}
	set := imageSet{}
	for ref, digest := range all {
		name := strings.TrimPrefix(ref, images.Registry+"/")
		name, _, _ = strings.Cut(name, "@")
		name, _, _ = strings.Cut(name, ":")
		if !current[digest] || slices.Contains(tooLarge, name) {
			continue
		}
		if set[name] == nil {
			set[name] = references{}
		}
		set[name][ref] = digest
	}
	return set
}

// missingFrom names the images that another set lacks, or has in another version.
func (s imageSet) missingFrom(other imageSet) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(name string) bool { return maps.Equal(s[name], other[name]) })
}

func (v VM) firstNodeImages(ctx context.Context) (imageSet, error) {
	table, err := v.onNode(ctx, "", "ctr", "images", "list")
	return currentImages(table), err
}

func (v VM) export(ctx context.Context, path string, refs references) error {
	_, err := v.onNode(ctx, "", append([]string{"ctr", "images", "export", path}, slices.Sorted(maps.Keys(refs))...)...)
	return err
}

// offerImages puts the images that the machine lacks in the shared folder. The guest loads them from there, now and
// at each later boot.
func (v VM) offerImages(ctx context.Context) error {
	var offered imageSet
	if err := readJSON(v.file(imagesFile), &offered); err != nil {
		return err
	}
	wanted, err := v.firstNodeImages(ctx)
	if err != nil {
		return err
	}
	for _, name := range wanted.missingFrom(offered) {
		log.Printf("loading %s into %s", name, nodeName)
		if err := v.offer(ctx, name, wanted[name]); err != nil {
			return err
		}
	}
	return writeJSON(v.file(imagesFile), wanted)
}

// offer replaces an image's archive. The guest never sees half of one.
func (v VM) offer(ctx context.Context, name string, refs references) error {
	partial := v.file("partial.tar")
	if err := v.export(ctx, partial, refs); err != nil {
		return err
	}
	prefix := url.PathEscape(name) + "@"
	archives, err := os.ReadDir(v.file(archivesDir))
	for _, old := range archives {
		if strings.HasPrefix(old.Name(), prefix) {
			err = errors.Join(err, os.Remove(v.file(archivesDir, old.Name())))
		}
	}
	// A version may come back, and must then be loaded again.
	archive := fmt.Sprintf("%s%.6x.tar", prefix, sha256.Sum256(fmt.Append(nil, refs)))
	return errors.Join(err, os.RemoveAll(v.file(reportsDir, archive)), os.Rename(partial, v.file(archivesDir, archive)))
}

func (v VM) awaitImages(ctx context.Context) error {
	archives, err := os.ReadDir(v.file(archivesDir))
	if err != nil {
		return err
	}
	for _, archive := range archives {
		exitCode, err := v.awaitReport(ctx, archive.Name())
		if err != nil {
			return err
		}
		if exitCode != "0" {
			return fmt.Errorf("the guest could not load %s: see %s", archive.Name(), filepath.Join(v.file(logDir), "images.log"))
		}
	}
	return nil
}
