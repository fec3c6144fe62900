package probe

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/probes"
)

const tokenPath = "/var/run/secrets/kubernetes.io/serviceaccount/token"

func privilege(scratch string) probes.Report {
	r := probes.Report{Valid: true}
	file, err := os.CreateTemp(scratch, ".probe")
	r.Require("writing to "+scratch, err)
	if err == nil {
		file.Close()
		r.Require("removing a file", os.Remove(file.Name()))
	}

	groups, err := os.Getgroups()
	r.Require("reading its groups", err)
	r.Breach(os.Getuid() == 0 || os.Geteuid() == 0, "runs as root")
	r.Breach(slices.Contains(append(groups, os.Getgid(), os.Getegid()), 0), "is in group 0")

	var held [2]unix.CapUserData
	r.Require("reading its capabilities", unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &held[0]))
	r.Breach(held != [2]unix.CapUserData{}, "has capabilities")
	r.Breach(mayGainCapability(), "has capabilities in its bounding set")

	locked, err := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)
	r.Require("reading no_new_privs", err)
	r.Breach(err == nil && locked != 1, "can gain privileges through setuid programs")
	mode, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	r.Require("reading its seccomp mode", err)
	r.Breach(err == nil && mode != unix.SECCOMP_MODE_FILTER, "has no seccomp filter")

	var root unix.Statfs_t
	err = unix.Statfs("/", &root)
	r.Require("reading the root's mount flags", err)
	r.Breach(err == nil && root.Flags&unix.ST_RDONLY == 0, "has a writable root file system")
	r.Breach(unix.Access(tokenPath, unix.F_OK) == nil, "has a service account token")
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
