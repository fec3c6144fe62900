// Cluster runs the development cluster and installs Toolcell in it. The Makefile fetches the parts
// and calls it from the module's root.
//
//	cluster [flags] up         start or refresh the cluster
//	cluster down               remove it
//	cluster exec COMMAND...    run a command on its node
//	cluster [flags] provider   print the provider that up would use
//	cluster [flags] vm up      add a second node in a virtual machine, or refresh it
//	cluster vm down            remove that node
//
// Tests call these from any folder, with -dir:
//
//	cluster vm freeze | thaw | power-off | power-on
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/hack/images"
)

type options struct {
	dir        string
	provider   string
	version    string
	nodePath   string
	cniDir     string
	prefixes   images.Prefixes
	imageCache string
	install    bool
	vmKernel   string
	gvisor     string
	accel      string
}

func (o options) kubeconfig() string { return filepath.Join(o.dir, "kubeconfig") }

func main() {
	reenterNode()
	log.SetFlags(0)
	log.SetPrefix("cluster: ")

	var o options
	flag.StringVar(&o.dir, "dir", ".cluster", "the folder for the cluster's state")
	flag.StringVar(&o.provider, "provider", "", "node or kind (default: the one in use; else kind, if a Docker engine answers)")
	flag.StringVar(&o.version, "kubernetes-version", "", "as in 1.34.3")
	flag.StringVar(&o.nodePath, "node-path", "", "the folders that hold the node's parts, as in PATH")
	flag.StringVar(&o.cniDir, "cni-dir", "", "the folder that holds the CNI plugins")
	flag.StringVar(&o.prefixes.Python, "python-image", "", "the conda prefix for the Python image (default, on kind: take Python and busybox from Docker)")
	flag.StringVar(&o.prefixes.Postgres, "postgres-image", "", "the conda prefix for the PostgreSQL image (default: leave the image out)")
	flag.StringVar(&o.prefixes.Toolbox, "toolbox-image", "", "the conda prefix for the toolbox image (default: leave the image out)")
	flag.StringVar(&o.prefixes.SeaweedFS, "seaweedfs-image", "", "the conda prefix for the SeaweedFS image (default: leave the image out)")
	flag.StringVar(&o.imageCache, "image-cache", "", "the folder that keeps built images")
	flag.BoolVar(&o.install, "install", true, "install Toolcell")
	flag.StringVar(&o.vmKernel, "vm-kernel", "", "the folder that holds the VM's kernel package, unpacked")
	flag.StringVar(&o.gvisor, "gvisor", "", "the folder that holds gVisor's programs, for the VM")
	flag.StringVar(&o.accel, "accel", "tcg", "how QEMU runs the VM: tcg, which emulates, or kvm")
	flag.Parse()

	if err := run(context.Background(), o, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, o options, args []string) (err error) {
	if o.dir, err = filepath.Abs(o.dir); err != nil {
		return err
	}
	switch {
	case len(args) == 1 && args[0] == "up":
		return alone(func() error { return up(ctx, o) })
	case len(args) == 1 && args[0] == "down":
		return alone(func() error { return down(ctx, o) })
	case len(args) == 1 && args[0] == "provider":
		name, err := chooseProvider(ctx, o)
		fmt.Println(name)
		return err
	case len(args) > 1 && args[0] == "exec":
		return execOnNode(ctx, o, args[1:])
	case len(args) == 2 && args[0] == "vm":
		return runVM(ctx, o, args[1])
	default:
		return errors.New("usage: cluster [flags] up | down | provider | exec COMMAND [ARG] | vm up|down|freeze|thaw|power-off|power-on")
	}
}

func up(ctx context.Context, o options) error {
	if o.version == "" || o.imageCache == "" {
		return errors.New("up needs the flags that the Makefile passes: run make up")
	}
	name, err := chooseProvider(ctx, o)
	if err != nil {
		return err
	}
	if name == providerNode && o.prefixes.Python == "" {
		return errors.New("the node needs -python-image, which the Makefile passes: run make up")
	}
	p := newProvider(name, o)
	arch, err := p.Arch(ctx)
	if err != nil {
		return err
	}
	if o.prefixes.Python != "" && arch != "amd64" {
		return fmt.Errorf("the images of conda packages are for amd64, and the cluster runs on %s: run make up IMAGES=docker", arch)
	}
	if name != providerInUse(o) {
		if err := down(ctx, o); err != nil {
			return err
		}
		if err := recordProvider(o, name); err != nil {
			return err
		}
	}

	// No shared cancellation: a compile error should not leave a cluster half started.
	var group errgroup.Group
	var built builtImages
	group.Go(func() error { return p.Start(ctx) })
	group.Go(func() error { return built.build(ctx, o, arch) })
	if err := group.Wait(); err != nil {
		return err
	}
	if err := built.load(ctx, p); err != nil {
		return err
	}
	if o.install {
		if err := install(ctx, o, name, built.product); err != nil {
			return err
		}
	}
	log.Printf("ready; use it with: export KUBECONFIG=%s", o.kubeconfig())
	return nil
}

func down(ctx context.Context, o options) error {
	name := providerInUse(o)
	if name == "" {
		return nil
	}
	if err := newProvider(name, o).Stop(ctx); err != nil {
		return err
	}
	return os.RemoveAll(o.dir)
}

func execOnNode(ctx context.Context, o options, args []string) error {
	cmd, err := newProvider(providerInUse(o), o).Command(ctx, args...)
	if err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	}
	return err
}

// alone makes the commands of one checkout take turns. It locks the checkout's folder, which,
// unlike the cluster's, is always there.
func alone(command func() error) error {
	checkout, err := os.Open(".")
	if err != nil {
		return err
	}
	defer func() { _ = checkout.Close() }()
	if unix.Flock(int(checkout.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		log.Print("waiting for another make up or make down")
		if err := unix.Flock(int(checkout.Fd()), unix.LOCK_EX); err != nil {
			return err
		}
	}
	return command()
}
