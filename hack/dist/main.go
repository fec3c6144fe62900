// Command dist writes the files of a release: images, install.yaml, gateway.yaml, the Helm chart, the kubectl plugin
// with its krew manifest, and checksums. Given a registry, it also publishes the images, and the
// manifests name them by digest. It runs in the module's root, with kustomize and helm on PATH.
package main

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

type release struct {
	dir, version, registry, urlBase string
	arches, platforms               []string
	// files are the names of what this run wrote in dir.
	files []string
}

func main() {
	log.SetFlags(0)
	var r release
	flag.StringVar(&r.dir, "out", "dist", "folder to write to")
	flag.StringVar(&r.version, "version", "", "the release's version, such as 1.2.3")
	flag.StringVar(&r.registry, "registry", "", "where to publish the images (default nowhere)")
	flag.StringVar(&r.urlBase, "url-base", "", "the URL of the folder that krew downloads from")
	arches := flag.String("arches", "", "the images' architectures, separated by spaces")
	platforms := flag.String("platforms", "", "the plugin's OS/ARCH pairs, separated by spaces")
	flag.Parse()
	r.arches, r.platforms = strings.Fields(*arches), strings.Fields(*platforms)
	if err := r.build(context.Background()); err != nil {
		log.Fatal("dist: ", err)
	}
}

func (r *release) build(ctx context.Context) error {
	// Helm wants a semantic version, and an image's tag cannot hold a plus.
	if v, err := version.ParseSemantic(r.version); err != nil || v.String() != r.version || v.BuildMetadata() != "" {
		return fmt.Errorf("VERSION must look like 1.2.3 or 1.2.3-rc.1, not %q", r.version)
	}
	if len(r.arches) == 0 || len(r.platforms) == 0 {
		return fmt.Errorf("ARCHES (%q) and PLATFORMS (%q) each need an entry", r.arches, r.platforms)
	}
	if err := os.MkdirAll(r.dir, 0o755); err != nil {
		return err
	}
	refs, err := r.images(ctx)
	if err != nil {
		return err
	}
	if err := r.manifest(ctx, "install.yaml", "config/default", refs); err != nil {
		return err
	}
	if err := r.manifest(ctx, "gateway.yaml", "config/gateway", refs); err != nil {
		return err
	}
	if err := r.chart(ctx, refs); err != nil {
		return err
	}
	if err := r.plugins(ctx); err != nil {
		return err
	}
	return r.checksums()
}

// add counts a file as part of the release, and returns its path.
func (r *release) add(name string) string {
	r.files = append(r.files, name)
	path := filepath.Join(r.dir, name)
	log.Print(path)
	return path
}

func (r *release) checksums() error {
	var lines []byte
	for _, name := range slices.Sorted(slices.Values(r.files)) {
		data, err := os.ReadFile(filepath.Join(r.dir, name))
		if err != nil {
			return err
		}
		lines = fmt.Appendf(lines, "%x  %s\n", sha256.Sum256(data), name)
	}
	return os.WriteFile(r.add("checksums.txt"), lines, 0o644)
}

func output(cmd *exec.Cmd) (string, error) {
	cmd.Stderr = os.Stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", strings.Join(cmd.Args, " "), err)
	}
	return string(stdout), nil
}
