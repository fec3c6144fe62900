package setup

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// hookPatience ends a hook whose setup hangs, since the kubelet would wait for it without end.
const hookPatience = time.Minute

// Main prepares the Pod. args may hold wire.CopyRunnerFlag and wire.StayFlag.
func Main(args []string) error {
	if err := Prepare("/"); err != nil {
		return err
	}
	if slices.Contains(args, wire.CopyRunnerFlag) {
		if err := CopyRunner(wire.RunnerDir); err != nil {
			return err
		}
	}
	if err := makeLauncher(); err != nil {
		return err
	}
	if slices.Contains(args, wire.StayFlag) {
		return stay(wire.SetupDir)
	}
	return nil
}

// Prepare fills the volumes that are mounted below root. It can be repeated, since the kubelet runs an init container
// again when it recreates the Pod's sandbox.
func Prepare(root string) error {
	dir := filepath.Join(root, wire.SetupDir)
	scratch, _ := filepath.Glob(filepath.Join(root, wire.ScratchVolumes, "*")) // It fails only for a bad pattern.
	for _, volume := range append(scratch, filepath.Join(root, wire.WorkDir)) {
		if err := makeOwnedFolder(volume); err != nil {
			return err
		}
	}
	write := func(name, text string) error { return os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644) }
	return errors.Join(
		write(wire.PasswdFile, fmt.Sprintf("toolcell:x:%d:%d:toolcell:%s:/bin/sh\n", os.Getuid(), os.Getgid(), wire.HomeDir)+
			"root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/nonexistent:/bin/false\n"),
		write(wire.GroupFile, fmt.Sprintf("toolcell:x:%d:\n", os.Getgid())+"root:x:0:\ntty:x:5:\nnogroup:x:65534:\nnobody:x:65534:\n"+volumeGroups()),
		write(wire.AddressOrderFile, addressOrder(os.Getenv("KUBERNETES_SERVICE_HOST"))),
		lockAway(filepath.Join(root, wire.TerminationLog)),
	)
}

func makeOwnedFolder(volume string) error {
	owned := filepath.Join(volume, wire.OwnedWork)
	return errors.Join(
		os.MkdirAll(owned, 0o755),
		os.Chmod(owned, 0o755), // It would inherit the setgid bit that fsGroup puts on a volume.
		os.Chown(owned, -1, os.Getgid()),
	)
}

// volumeGroups names the Pod's fsGroup where that is not its own group, as on OpenShift.
func volumeGroups() (lines string) {
	groups, _ := os.Getgroups() // Without a name, a group only shows as its number.
	for _, group := range groups {
		if group != os.Getgid() {
			lines += fmt.Sprintf("volumes%d:x:%d:toolcell\n", group, group)
		}
	}
	return lines
}

// addressOrder has glibc offer first the one IP family in which a tool has sockets, which is that of the cluster's
// Services. Left alone, glibc finds out with UDP sockets, and without them it offers IPv6 first.
func addressOrder(service string) string {
	if address, err := netip.ParseAddr(service); err == nil && address.Is6() {
		return ""
	}
	return "precedence ::ffff:0:0/96 100\n"
}

// lockAway makes a mount point in a folder that only root can search.
func lockAway(file string) error {
	dir := filepath.Dir(file)
	return errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700), os.WriteFile(file, nil, 0o600), os.Chmod(dir, 0))
}

// CopyRunner copies this program into dir.
func CopyRunner(dir string) error { return copySelf(filepath.Join(dir, "runner"), 0o755) }

// makeLauncher makes only a link under gVisor, which does not execute what it cannot read.
func makeLauncher() error {
	if OnLinux() {
		return copySelf(wire.Launcher, 0o111)
	}
	_ = os.Remove(wire.Launcher) // If an earlier one stays, the next line says so.
	return os.Symlink(wire.Runner, wire.Launcher)
}

// OnLinux looks for a file that every Linux has and gVisor lacks, so that a kernel in doubt gets the stricter filter.
func OnLinux() bool {
	_, err := os.Stat("/proc/self/personality")
	return err == nil
}

func copySelf(to string, mode os.FileMode) error {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	_ = os.Remove(to) // An earlier copy may not be writable. If it stays, the next line says so.
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, self)
	return errors.Join(err, copied.Close())
}

// Await is the hook. It returns once Main has done all that the tool's container needs.
func Await() error {
	for deadline := time.Now().Add(hookPatience); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(wire.SetupDir, threadsFile)); err == nil {
			return nil
		}
	}
	return fmt.Errorf("the setup did not finish within %v", hookPatience)
}
