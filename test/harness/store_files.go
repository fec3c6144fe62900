package harness

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

// Store looks at the store's volume or bucket itself, so what it reports does not depend on the store's own count.
type Store struct {
	list func() (StoredFiles, error)
}

// StoredFile is an object, or what an unfinished upload has left of one.
type StoredFile struct {
	// Path is NAMESPACE/UID/OBJECT. That of a part has more after it, and that of an empty folder less.
	Path    string
	Size    int64
	Partial bool
}

// StoredFiles are what a store holds.
type StoredFiles []StoredFile

// In keeps those of a namespace.
func (files StoredFiles) In(ns *Namespace) StoredFiles {
	return slices.DeleteFunc(slices.Clone(files), func(f StoredFile) bool { return !strings.HasPrefix(f.Path, ns.Name+"/") })
}

// Of keeps those of an execution.
func (files StoredFiles) Of(uid types.UID) StoredFiles {
	return slices.DeleteFunc(slices.Clone(files), func(f StoredFile) bool { return !strings.Contains(f.Path, "/"+string(uid)+"/") })
}

// Bytes sums their sizes.
func (files StoredFiles) Bytes() (sum int64) {
	for _, f := range files {
		sum += f.Size
	}
	return sum
}

// Files returns all that the store holds now.
func (s *Store) Files(t testing.TB) (files StoredFiles) {
	t.Helper()
	// The store may be restarting, or a file may go while it is listed.
	Eventually(t, func() (err error) {
		files, err = s.list()
		return err
	})
	return files
}

// AwaitEmpty returns once the store holds nothing of a namespace.
func (s *Store) AwaitEmpty(t testing.TB, ns *Namespace) {
	t.Helper()
	Eventually(t, func() error {
		if left := s.Files(t).In(ns); len(left) > 0 {
			return fmt.Errorf("the store still has %d files of %d bytes, such as %+v", len(left), left.Bytes(), left[0])
		}
		return nil
	})
}

// StoreOnVolume looks at the volume of the installed store, from a Pod on its node.
func (ns *Namespace) StoreOnVolume(t testing.TB) *Store {
	t.Helper()
	node := System.Kubectl(t, "get", "pods", "--selector=app.kubernetes.io/name=toolcell-store", "--output=jsonpath={.items[0].spec.nodeName}")
	pod := ns.startOn(t, node, BarePod(BusyboxImage, "sleep", "3600"))
	return &Store{list: func() (StoredFiles, error) {
		listing, err := ns.TryKubectl("", "exec", pod, "--", "sh", "-ec", `cd "/proc/$(pidof store)/root/data/objects"; `+listVolume)
		if err != nil {
			return nil, err
		}
		return parseVolume(listing)
	}}
}

const listVolume = `find . -type f -exec stat -c '%s %n' {} +; find . -mindepth 1 -type d -empty -exec stat -c '0 %n/' {} +`

func parseVolume(listing string) (files StoredFiles, err error) {
	for line := range strings.Lines(listing) {
		size, path, _ := strings.Cut(strings.TrimSpace(line), " ./")
		file := StoredFile{Path: path, Partial: strings.HasSuffix(path, ".tmp") || strings.HasSuffix(path, "/")}
		if file.Size, err = strconv.ParseInt(size, 10, 64); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// filesBelow lists a folder of SeaweedFS's filer, which has one for each multipart upload. Within that, upload is the
// object's key. Other empty folders are SeaweedFS's own business, and S3 does not show them.
func (s *Server) filesBelow(folder, upload string) (files StoredFiles, err error) {
	text, err := s.ns.TryKubectl("", "exec", s.pod, "--", "wget", "-qO-", "--header=Accept: application/json", filerURL+folder+"/?limit=100000")
	if err != nil {
		return nil, err
	}
	var listing struct {
		Entries []struct {
			FullPath string
			Mode     fs.FileMode
			FileSize int64
			Extended map[string][]byte
		}
	}
	if err := json.Unmarshal([]byte(text), &listing); err != nil {
		return nil, err
	}
	if upload != "" {
		files = StoredFiles{{Path: strings.TrimPrefix(upload, "toolcell/") + ".parts", Partial: true}}
	}
	for _, entry := range listing.Entries {
		switch {
		case upload != "":
			files[0].Size += entry.FileSize
		case entry.Mode.IsDir():
			below, err := s.filesBelow(entry.FullPath, string(entry.Extended["key"]))
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		default:
			files = append(files, StoredFile{Path: strings.TrimPrefix(entry.FullPath, bucketFolder+"/toolcell/"), Size: entry.FileSize})
		}
	}
	return files, nil
}
