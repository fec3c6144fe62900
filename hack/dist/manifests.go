package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// manifest writes the objects of a folder of config/ to a file of the given name.
func (r *release) manifest(ctx context.Context, name, folder string, refs *strings.Replacer) error {
	manifests, err := output(exec.CommandContext(ctx, "kustomize", "build", folder))
	if err != nil {
		return err
	}
	return os.WriteFile(r.add(name), []byte(refs.Replace(manifests)), 0o644)
}

// chart packages a copy of config/chart whose default values name the release's images.
func (r *release) chart(ctx context.Context, refs *strings.Replacer) error {
	dir, err := os.MkdirTemp("", "chart-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := os.CopyFS(dir, os.DirFS("config/chart")); err != nil {
		return err
	}
	path := filepath.Join(dir, "values.yaml")
	values, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path, []byte(refs.Replace(string(values))), 0o644); err != nil {
		return err
	}
	destination := filepath.Dir(r.add("toolcell-" + r.version + ".tgz"))
	_, err = output(exec.CommandContext(ctx, "helm", "package", dir,
		"--version="+r.version, "--app-version="+r.version, "--destination="+destination))
	return err
}
