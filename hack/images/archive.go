package images

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
)

// Registry starts the name of every image. No such host exists, so a name that was not loaded
// cannot be pulled from a stranger.
const Registry = "toolcell.local"

// keptArchives bounds the cache for each image, since every change to the code makes a new one.
const keptArchives = 4

// An Archive is an image in an OCI layout tar file. Importing it registers three names: DevRef,
// ContentRef, and the reference by digest.
type Archive struct {
	Name   string
	Path   string
	Digest v1.Hash
}

// DevRef is the name that manifests and tests use.
func (a Archive) DevRef() string { return Registry + "/" + a.Name + ":dev" }

// ContentRef is a name that changes exactly when the image does.
func (a Archive) ContentRef() string { return a.DevRef() + "-" + a.Digest.Hex[:12] }

func (a Archive) digestRef() string { return Registry + "/" + a.Name + "@" + a.Digest.String() }

// Archive returns the image from the cache folder, building it if it is not there.
func (r Recipe) Archive(cache string) (Archive, error) {
	key, err := r.key()
	if err != nil {
		return Archive{}, err
	}
	dir := filepath.Join(cache, r.Name+"-"+r.Arch)
	a := Archive{Name: r.Name, Path: filepath.Join(dir, key+".tar")}
	if a.Digest, err = readDigest(a.Path); err == nil {
		return a, os.Chtimes(a.Path, time.Time{}, time.Now())
	}
	image, err := r.Image()
	if err != nil {
		return a, err
	}
	if a.Digest, err = image.Digest(); err != nil {
		return a, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return a, err
	}
	// Checkouts share the cache, so an archive appears whole or not at all.
	tmp, err := os.CreateTemp(dir, "partial-")
	if err != nil {
		return a, err
	}
	if err := errors.Join(writeLayout(tmp, image, a.DevRef(), a.ContentRef(), a.digestRef()), tmp.Close()); err != nil {
		return a, errors.Join(err, os.Remove(tmp.Name()))
	}
	if err := os.Rename(tmp.Name(), a.Path); err != nil {
		return a, err
	}
	return a, prune(dir)
}

// Save writes an image as an OCI layout tar file. Importing it registers the one name.
func Save(path string, image v1.Image, ref string) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(writeLayout(f, image, ref), f.Close())
}

func writeLayout(w io.Writer, image v1.Image, refs ...string) error {
	descriptor, err := partial.Descriptor(image)
	if err != nil {
		return err
	}
	index := v1.IndexManifest{SchemaVersion: 2}
	for _, ref := range refs {
		index.Manifests = append(index.Manifests, v1.Descriptor{
			MediaType: descriptor.MediaType, Size: descriptor.Size, Digest: descriptor.Digest,
			Annotations: map[string]string{"io.containerd.image.name": ref},
		})
	}
	rawIndex, indexErr := json.Marshal(index)
	manifest, manifestErr := image.RawManifest()
	config, configErr := image.RawConfigFile()
	configDigest, nameErr := image.ConfigName()
	layers, layersErr := image.Layers()
	if err := errors.Join(indexErr, manifestErr, configErr, nameErr, layersErr); err != nil {
		return err
	}
	out := tar.NewWriter(w)
	err = errors.Join(
		regular(0o644, rawIndex).write(out, "index.json"), // first, for readDigest
		regular(0o644, []byte(`{"imageLayoutVersion":"1.0.0"}`)).write(out, "oci-layout"),
		regular(0o644, manifest).write(out, blobPath(descriptor.Digest)),
		regular(0o644, config).write(out, blobPath(configDigest)),
	)
	for _, layer := range layers {
		err = errors.Join(err, writeLayer(out, layer))
	}
	return errors.Join(err, out.Close())
}

func writeLayer(out *tar.Writer, layer v1.Layer) error {
	descriptor, err := partial.Descriptor(layer)
	if err != nil {
		return err
	}
	if err := out.WriteHeader(&tar.Header{Name: blobPath(descriptor.Digest), Mode: 0o644, Size: descriptor.Size}); err != nil {
		return err
	}
	blob, err := layer.Compressed()
	if err != nil {
		return err
	}
	_, err = io.Copy(out, blob)
	return errors.Join(err, blob.Close())
}

func blobPath(digest v1.Hash) string {
	return strings.Join([]string{"blobs", digest.Algorithm, digest.Hex}, "/")
}

func readDigest(path string) (v1.Hash, error) {
	f, err := os.Open(path)
	if err != nil {
		return v1.Hash{}, err
	}
	defer func() { _ = f.Close() }()
	in := tar.NewReader(f)
	if _, err := in.Next(); err != nil {
		return v1.Hash{}, err
	}
	index, err := v1.ParseIndexManifest(in)
	if err != nil {
		return v1.Hash{}, err
	}
	if len(index.Manifests) == 0 {
		return v1.Hash{}, fmt.Errorf("%s holds no image", path)
	}
	return index.Manifests[0].Digest, nil
}

// prune removes all but the most recently used files of dir.
func prune(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var files []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range files[min(keptArchives, len(files)):] {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, old.Name())))
	}
	return err
}
