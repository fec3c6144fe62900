// Command probe is the tool of the runner's tests, for what a shell cannot do. It prints what the kernel answered.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func socket(family, kind, protocol int) func() error {
	return func() error {
		_, err := unix.Socket(family, kind, protocol)
		return err
	}
}

var probes = map[string]func() error{
	"unix":    socket(unix.AF_UNIX, unix.SOCK_STREAM, 0),
	"tcp":     socket(unix.AF_INET, unix.SOCK_STREAM, 0),
	"udp":     socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0),
	"netlink": socket(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_KOBJECT_UEVENT),
	"interfaces": func() error {
		_, err := syscall.NetlinkRIB(unix.RTM_GETLINK, unix.AF_UNSPEC)
		return err
	},
	// The socket is asked about an interface, as Java does, and then given an IP address.
	"plain-udp": func() error {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		request, _ := unix.NewIfreq("lo")
		if err := unix.IoctlIfreq(fd, unix.SIOCGIFFLAGS, request); err != nil {
			return fmt.Errorf("ioctl: %w", err)
		}
		return unix.Bind(fd, &unix.SockaddrInet4{})
	},
	"huge-file": func() error {
		fd, err := unix.MemfdCreate("huge", 0)
		if err != nil {
			return err
		}
		return unix.Ftruncate(fd, 2<<40)
	},

	"prlimit-self": func() error { return unix.Prlimit(0, unix.RLIMIT_CORE, &unix.Rlimit{}, nil) },
	"prlimit":      func() error { return unix.Prlimit(1, unix.RLIMIT_CORE, &unix.Rlimit{}, nil) },
	"renice":       func() error { return unix.Setpriority(unix.PRIO_PROCESS, 1, 19) },
	"renice-self":  func() error { return unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), 19) },
	"scheduler-self": func() error {
		var priority int32
		if _, _, errno := unix.Syscall(unix.SYS_SCHED_SETSCHEDULER, uintptr(unix.Gettid()), unix.SCHED_NORMAL, uintptr(unsafe.Pointer(&priority))); errno != 0 {
			return errno
		}
		return nil
	},
	"sigqueue": func() error {
		const siQueue = -1
		info := unix.Siginfo{Code: siQueue}
		if _, _, errno := unix.Syscall(unix.SYS_RT_SIGQUEUEINFO, 1, uintptr(unix.SIGURG), uintptr(unsafe.Pointer(&info))); errno != 0 {
			return errno
		}
		return nil
	},
	// The kernel checks permission before the address, which is unmapped.
	"memory": func() error {
		_, err := unix.ProcessVMReadv(1, []unix.Iovec{{Base: new(byte), Len: 1}}, []unix.RemoteIovec{{Base: 1, Len: 1}}, 0)
		if err == unix.EFAULT {
			return nil
		}
		return err
	},
	"memory-file":       open("/proc/1/mem", os.O_RDONLY),
	"orders":            open("/proc/1/fd/0", os.O_RDONLY),
	"frames":            open("/proc/1/fd/1", os.O_WRONLY),
	"trace":             func() error { return unix.PtraceSeize(1) },
	"stop":              func() error { return unix.Kill(1, unix.SIGSTOP) },
	"stop-thread":       func() error { return unix.Tgkill(1, 1, unix.SIGSTOP) },
	"signals":           storm(unix.SIGSTOP),
	"catchable-signals": storm(unix.SIGKILL, unix.SIGSTOP),
}

func open(path string, mode int) func() error {
	return func() error {
		_, err := unix.Open(path, mode, 0)
		return err
	}
}

func storm(except ...syscall.Signal) func() error {
	return func() error {
		for range 1000 {
			for signal := range syscall.Signal(65) {
				if slices.Contains(except, signal) {
					continue
				}
				if err := unix.Kill(1, signal); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func main() {
	runtime.LockOSThread() // Some probes name their own thread.
	// "probe parent NAME" stands in for a runner without guards.
	if os.Args[1] == "parent" {
		// Yama would guard it too. The call fails where there is no Yama.
		_ = unix.Prctl(unix.PR_SET_PTRACER, unix.PR_SET_PTRACER_ANY, 0, 0, 0)
		child := exec.Command(os.Args[0], os.Args[2])
		child.Stdout = os.Stdout
		if child.Run() != nil {
			os.Exit(1)
		}
		return
	}
	// "probe mount-proc COMMAND..." does for the command what a container runtime would.
	if os.Args[1] == "mount-proc" {
		if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
			panic(err)
		}
		if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
			panic(err)
		}
		panic(unix.Exec(os.Args[2], os.Args[2:], os.Environ()))
	}
	fmt.Print(probes[os.Args[1]]())
}
