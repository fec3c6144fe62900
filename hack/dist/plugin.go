package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"
)

type object = map[string]any

// plugins writes an archive for each platform, and the krew manifest that lists them.
func (r *release) plugins(ctx context.Context) error {
	var platforms []object
	for _, platform := range r.platforms {
		goos, arch, ok := strings.Cut(platform, "/")
		if !ok {
			return fmt.Errorf("PLATFORMS holds OS/ARCH pairs, not %q", platform)
		}
		program := "kubectl-toolcell"
		if goos == "windows" {
			program += ".exe"
		}
		// The binary stays, because Go skips linking one that is up to date.
		binary := filepath.Join("bin", goos+"-"+arch, program)
		build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false",
			"-ldflags=-s -w -X main.version="+r.version, "-o", binary, "./cmd/kubectl-toolcell")
		build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+arch)
		if _, err := output(build); err != nil {
			return err
		}
		archive, err := pack(binary, "LICENSE")
		if err != nil {
			return err
		}
		name := fmt.Sprintf("kubectl-toolcell-%s-%s-%s.tar.gz", r.version, goos, arch)
		if err := os.WriteFile(r.add(name), archive, 0o644); err != nil {
			return err
		}
		platforms = append(platforms, object{
			"selector": object{"matchLabels": object{"os": goos, "arch": arch}},
			"uri":      strings.TrimSuffix(r.urlBase, "/") + "/" + name,
			"sha256":   fmt.Sprintf("%x", sha256.Sum256(archive)),
			"bin":      program,
		})
	}
	manifest, err := yaml.Marshal(object{
		"apiVersion": "krew.googlecontainertools.github.com/v1alpha2",
		"kind":       "Plugin",
		"metadata":   object{"name": "toolcell"},
		"spec": object{
			"version":          "v" + r.version,
			"shortDescription": "Run tools in Toolcell's sandboxes",
			"platforms":        platforms,
		},
	})
	if err != nil {
		return err
	}
	return os.WriteFile(r.add("krew.yaml"), manifest, 0o644)
}

// pack makes a .tar.gz of files, without their folders, owners or times.
func pack(paths ...string) ([]byte, error) {
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	out := tar.NewWriter(compressed)
	for _, path := range paths {
		info, statErr := os.Stat(path)
		data, readErr := os.ReadFile(path)
		if err := errors.Join(statErr, readErr); err != nil {
			return nil, err
		}
		if err := out.WriteHeader(&tar.Header{Name: info.Name(), Mode: 0o644 | int64(info.Mode()&0o111), Size: int64(len(data))}); err != nil {
			return nil, err
		}
		if _, err := out.Write(data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(out.Close(), compressed.Close())
	return archive.Bytes(), err
}
