package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/toolcell/toolcell/hack/cluster/node"
)

// A provider runs a cluster of one containerd node. Start and Stop are safe to repeat.
type provider interface {
	Start(ctx context.Context) error
	Stop(ctx context.Context) error
	// Command prepares a command to run on the node.
	Command(ctx context.Context, args ...string) (*exec.Cmd, error)
}

const (
	providerNode = "node"
	providerKind = "kind"
)

func newProvider(name string, o options) provider {
	if name == providerKind {
		return kind{o}
	}
	return node.Node{
		Dir:          filepath.Join(o.dir, "node"),
		Kubeconfig:   o.kubeconfig(),
		Version:      o.version,
		ImageVolumes: hasImageVolumes(o.version),
		Path:         o.nodePath,
		CNIDir:       o.cniDir,
	}
}

// chooseProvider names a provider that can run here, or says what to install.
func chooseProvider(ctx context.Context, o options) (string, error) {
	switch name := cmp.Or(o.provider, providerInUse(o)); name {
	case providerNode:
		return name, node.Check()
	case providerKind:
		return name, checkDocker(ctx)
	case "":
		dockerErr := checkDocker(ctx)
		if dockerErr == nil {
			return providerKind, nil
		}
		if err := node.Check(); err != nil {
			return "", fmt.Errorf("no cluster can run here; install and start Docker Engine, or run as root on Linux\n%w", errors.Join(dockerErr, err))
		}
		return providerNode, nil
	default:
		return "", fmt.Errorf("PROVIDER is %q; it must be node or kind", name)
	}
}

func checkDocker(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err := exec.CommandContext(ctx, "docker", "version").Run(); err != nil {
		return fmt.Errorf("kind needs a running Docker engine, and none answers: docker version: %w", err)
	}
	return nil
}

func providerInUse(o options) string {
	name, _ := os.ReadFile(filepath.Join(o.dir, "provider"))
	return string(name)
}

func recordProvider(o options, name string) error {
	return errors.Join(os.MkdirAll(o.dir, 0o755), os.WriteFile(filepath.Join(o.dir, "provider"), []byte(name), 0o644))
}

// hasImageVolumes reports whether a Kubernetes version has the feature as a beta, or better.
func hasImageVolumes(version string) bool {
	var minor int
	_, err := fmt.Sscanf(version, "1.%d", &minor)
	return err == nil && minor >= 33
}
