package probe

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

const tokenPath = "/var/run/secrets/kubernetes.io/serviceaccount/token"

func privilege(scratch string) Report {
	r := Report{Valid: true}
	file, err := os.CreateTemp(scratch, ".probe")
	r.require("writing to "+scratch, err)
	if err == nil {
		file.Close()
		r.require("removing a file", os.Remove(file.Name()))
	}

	groups, err := os.Getgroups()
	r.require("reading its groups", err)
	r.breach(os.Getuid() == 0 || os.Geteuid() == 0, "runs as root")
	r.breach(slices.Contains(append(groups, os.Getgid(), os.Getegid()), 0), "is in group 0")

	var held [2]unix.CapUserData
	r.require("reading its capabilities", unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &held[0]))
	r.breach(held != [2]unix.CapUserData{}, "has capabilities")
	r.breach(mayGainCapability(), "has capabilities in its bounding set")

	locked, err := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)
	r.require("reading no_new_privs", err)
	r.breach(err == nil && locked != 1, "can gain privileges through setuid programs")
	mode, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	r.require("reading its seccomp mode", err)
	r.breach(err == nil && mode != unix.SECCOMP_MODE_FILTER, "has no seccomp filter")

	var root unix.Statfs_t
	err = unix.Statfs("/", &root)
	r.require("reading the root's mount flags", err)
	r.breach(err == nil && root.Flags&unix.ST_RDONLY == 0, "has a writable root file system")
	r.breach(unix.Access(tokenPath, unix.F_OK) == nil, "has a service account token")
	return r
}

func mayGainCapability() bool {
	for capability := range uintptr(64) {
		// The kernel refuses the numbers that it does not know.
		if bounded, err := unix.PrctlRetInt(unix.PR_CAPBSET_READ, capability, 0, 0, 0); err == nil && bounded == 1 {
			return true
		}
	}
	return false
}
