package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// kind runs the cluster in a Docker container.
type kind struct{ options }

const kindConfig = `apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
featureGates: {ImageVolume: %t}
`

// name differs between checkouts, so that one cannot remove another's cluster.
func (k kind) name() string { return fmt.Sprintf("toolcell-%.4x", sha256.Sum256([]byte(k.dir))) }

func (k kind) container() string { return k.name() + "-control-plane" }

func (k kind) Start(ctx context.Context) error {
	image := "kindest/node:v" + k.version
	state, _ := exec.CommandContext(ctx, "docker", "inspect", "--format={{.State.Running}} {{.Config.Image}}", k.container()).Output()
	if strings.TrimSpace(string(state)) == "true "+image {
		return k.run(ctx, "", "export", "kubeconfig")
	}
	if err := k.Stop(ctx); err != nil {
		return err
	}
	return k.run(ctx, fmt.Sprintf(kindConfig, hasImageVolumes(k.version)), "create", "cluster", "--config=-", "--image="+image, "--wait=3m")
}

func (k kind) Stop(ctx context.Context) error { return k.run(ctx, "", "delete", "cluster") }

func (k kind) Command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	enter := []string{"exec", "--interactive", "--env=CONTAINERD_NAMESPACE=k8s.io", k.container()}
	return exec.CommandContext(ctx, "docker", append(enter, args...)...), nil
}

func (k kind) run(ctx context.Context, stdin string, args ...string) error {
	cmd := exec.CommandContext(ctx, "kind", append(args, "--name="+k.name(), "--kubeconfig="+k.kubeconfig())...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("kind %s %s: %w", args[0], args[1], err)
	}
	return nil
}
