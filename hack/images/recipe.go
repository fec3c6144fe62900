package images

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// A Recipe describes an image of one layer, in which root owns every file.
type Recipe struct {
	Name   string
	Arch   string
	Config v1.Config
	files  tree
}

// A tree maps paths, with no leading slash, to files. Parent folders are implied.
type tree map[string]file

type file struct {
	kind   byte // a tar type flag
	mode   int64
	target string // of a link
	data   []byte
	// source names a file to read in place of data. It is read only if the image is not in the
	// cache; until then, stamp stands for its contents.
	source, stamp string
}

func regular(mode int64, data []byte) file { return file{kind: tar.TypeReg, mode: mode, data: data} }
func folder(mode int64) file               { return file{kind: tar.TypeDir, mode: mode} }
func symlink(target string) file           { return file{kind: tar.TypeSymlink, mode: 0o777, target: target} }

// derive returns a copy under another name, with more variables.
func (r Recipe) derive(name string, env ...string) Recipe {
	r.Name, r.files, r.Config.Env = name, maps.Clone(r.files), slices.Concat(r.Config.Env, env)
	return r
}

// Image builds the image. Its layer is not compressed: it travels from one local folder to another,
// where gzip would cost more time than all the rest.
func (r Recipe) Image() (v1.Image, error) {
	var layer bytes.Buffer
	if err := r.files.write(&layer); err != nil {
		return nil, fmt.Errorf("image %s: %w", r.Name, err)
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err := mutate.ConfigFile(base, &v1.ConfigFile{
		OS: "linux", Architecture: r.Arch, Config: r.Config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, static.NewLayer(layer.Bytes(), types.OCIUncompressedLayer))
}

// key changes whenever the image would, and is much cheaper to compute.
func (r Recipe) key() (string, error) {
	sum := sha256.New()
	if err := json.NewEncoder(sum).Encode(r); err != nil {
		return "", err
	}
	for _, name := range slices.Sorted(maps.Keys(r.files)) {
		f := r.files[name]
		sum.Write(fmt.Appendf(nil, "%q %c %o %q %q %q %d\n", name, f.kind, f.mode, f.target, f.source, f.stamp, len(f.data)))
		sum.Write(f.data)
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil)), nil
}

func (t tree) write(w io.Writer) error {
	all := maps.Clone(t)
	for name := range t {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if _, ok := all[dir]; !ok {
				all[dir] = folder(0o755)
			}
		}
	}
	out := tar.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if err := all[name].write(out, name); err != nil {
			return err
		}
	}
	return out.Close()
}

func (f file) write(out *tar.Writer, name string) (err error) {
	if f.source != "" {
		if f.data, err = os.ReadFile(f.source); err != nil {
			return err
		}
	}
	err = out.WriteHeader(&tar.Header{
		Name: name, Typeflag: f.kind, Mode: f.mode, Linkname: f.target, Size: int64(len(f.data)), ModTime: modTime,
	})
	if err != nil {
		return err
	}
	_, err = out.Write(f.data)
	return err
}

// modTime is fixed so that builds repeat, and is after 1980 so that zip can record it.
var modTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
