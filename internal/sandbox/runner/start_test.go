package runner_test

import (
	"os"
	"os/exec"
	"syscall"
)

// sandboxed prepares argv to run in dir as a container would: as PID 1, under a UID that is not root's, and with no
// network. It is all that the tests know of the runtime.
func sandboxed(dir string, env []string, argv ...string) *exec.Cmd {
	if underGVisor {
		return gVisor(dir, env, argv...)
	}
	cmd := onLoopback(dir, env, argv...)
	cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWNET
	return cmd
}

// onLoopback is a sandbox that shares the test's network, so that the runner can reach the test's servers.
func onLoopback(dir string, env []string, argv ...string) *exec.Cmd {
	const id, nobody = 1000, 65534
	uid, gid := os.Getuid(), os.Getgid()
	if uid == 0 {
		uid, gid = nobody, nobody // The process limit does not bind root, in any namespace.
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, env
	// The user namespace gives each sandbox its own count of processes, and lets anyone run the tests.
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: uid, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: gid, Size: 1}},
		Credential:  &syscall.Credential{Uid: id, Gid: id, NoSetGroups: true},
	}
	return cmd
}
