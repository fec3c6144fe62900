//go:build linux

package vm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/hack/cluster/node"
)

// Freeze stops the machine where it stands. Its connections stay open, and nothing answers on them.
func (v VM) Freeze() error { return v.signal(unix.SIGSTOP) }

// Thaw lets a frozen machine go on.
func (v VM) Thaw() error { return v.signal(unix.SIGCONT) }

// PowerOff ends the machine with no warning to the guest. One that is off stays so.
func (v VM) PowerOff(ctx context.Context) error {
	if _, err := os.Stat(v.Dir); err != nil {
		return fmt.Errorf("there is no VM in %s: run make vm-up", v.Dir)
	}
	if err := v.signal(unix.SIGKILL); err != nil && v.pid() != 0 {
		return err
	}
	// It takes the kernel a moment to free the memory, and until then a boot would take the machine for running.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return node.Poll(ctx, func() (bool, error) { return v.pid() == 0, nil })
}

func (v VM) signal(signal unix.Signal) error {
	pid := v.pid()
	if pid == 0 {
		return fmt.Errorf("no VM runs in %s: run make vm-up", v.Dir)
	}
	return unix.Kill(pid, signal)
}

// pid relies on the lock that QEMU holds on its PID file.
func (v VM) pid() int { return node.LockHolder(v.file(pidFile)) }

// boot starts QEMU, which outlives the caller.
func (v VM) boot(ctx context.Context, s Settings) error {
	if err := errors.Join(os.RemoveAll(v.file(reportsDir)), os.Mkdir(v.file(reportsDir), 0o755)); err != nil {
		return err
	}
	if err := v.plug(ctx); err != nil {
		return err
	}
	// Otherwise QEMU would hold what the caller inherited, such as a lock or a pipe, for as long as it runs.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("keeping open files from QEMU: %w", err)
	}
	// In QEMU's lists of options, a comma is written twice.
	listed := func(name string) string { return strings.ReplaceAll(v.file(name), ",", ",,") }
	_, err := v.onNode(ctx, "", "env", "TMPDIR="+v.Dir, // for the overlay
		"qemu-system-x86_64", "-nodefaults", "-display", "none", "-no-reboot", "-daemonize", "-pidfile", v.file(pidFile),
		// These features, and the guest's hardening, only slow the emulator. With erms, it would copy memory byte by byte.
		"-accel", s.Accel, "-cpu", "max,la57=off,erms=off,smap=off,pku=off,avx=off,avx2=off", "-smp", "2", "-m", "3G",
		"-kernel", v.file(kernelFile), "-initrd", v.file(initramfsFile),
		// Left to doubt the TSC, the guest would ask an emulated device for every reading of the clock. With random
		// addresses, the emulator would translate a library anew for each process.
		"-append", "console=ttyS0 quiet panic=-1 mitigations=off init_on_alloc=0 nowatchdog audit=0 tsc=reliable norandmaps preempt=none",
		"-serial", "file:"+v.file(consoleFile),
		"-drive", "if=virtio,format=raw,snapshot=on,cache=unsafe,file="+listed(diskFile),
		"-virtfs", "local,mount_tag=shared,security_model=none,path="+listed(sharedDir),
		"-netdev", "tap,id=link,script=no,downscript=no,ifname="+nodeName,
		"-device", "virtio-net-pci,netdev=link,romfile=",
		"-device", "virtio-rng-pci",
	)
	return err
}

// plug gives the first node a new link to the machine, and routes to it and its Pods.
func (v VM) plug(ctx context.Context) error {
	if err := v.unplug(ctx); err != nil {
		return err
	}
	_, err := v.onNode(ctx, strings.Join([]string{
		"tuntap add " + nodeName + " mode tap",
		"link set " + nodeName + " up",
		"route add " + node.SecondIP + " dev " + nodeName + " src " + node.IP,
		"route add " + node.SecondPodCIDR + " via " + node.SecondIP + " dev " + nodeName,
	}, "\n")+"\n", "ip", "-batch", "-")
	return err
}

func (v VM) unplug(ctx context.Context) error {
	taps, err := v.onNode(ctx, "", "ip", "-oneline", "link", "show", "type", "tun")
	if err == nil && strings.Contains(taps, " "+nodeName+":") {
		_, err = v.onNode(ctx, "", "ip", "link", "delete", nodeName)
	}
	return err
}
