package images

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Product builds the images of Toolcell itself for a GOARCH. Like Programs, it runs in the module's root.
func Product(ctx context.Context, arch string) ([]Recipe, error) {
	var packages []string
	for _, dir := range []string{"./cmd/manager", "./cmd/runner", "./cmd/egress-proxy", "./cmd/store", "./cmd/gateway"} {
		if sources, _ := filepath.Glob(dir + "/*.go"); len(sources) > 0 {
			packages = append(packages, dir)
		}
	}
	return Programs(ctx, arch, packages...)
}

// Programs compiles Go packages, and gives each an image that holds only /<name> and runs it without root.
func Programs(ctx context.Context, arch string, packages ...string) ([]Recipe, error) {
	if len(packages) == 0 {
		return nil, nil
	}
	// The binaries stay, because Go skips linking one that is up to date.
	out := filepath.Join("bin", "linux-"+arch)
	args := []string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", out + "/"}
	build := exec.CommandContext(ctx, "go", append(args, packages...)...)
	// With less garbage collection, the compiler is faster.
	build.Env = append(os.Environ(), "GOGC=400", "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("building %v: %w", packages, err)
	}
	var recipes []Recipe
	for _, pkg := range packages {
		name := path.Base(pkg)
		binary, err := os.ReadFile(filepath.Join(out, name))
		if err != nil {
			return nil, err
		}
		recipes = append(recipes, Recipe{
			Name:   name,
			Arch:   arch,
			Config: v1.Config{Entrypoint: []string{"/" + name}, User: "65532:65532"},
			files:  tree{name: regular(0o755, binary)},
		})
	}
	return recipes, nil
}
