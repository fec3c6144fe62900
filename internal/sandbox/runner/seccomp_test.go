package runner

import (
	"encoding/binary"
	"runtime"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

func TestFilter(t *testing.T) {
	program, err := compile(rules(filterSpec{}, false, true))
	if err != nil {
		t.Fatal(err)
	}
	vm, err := bpf.NewVM(program)
	if err != nil {
		t.Fatal(err)
	}
	native := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	type args = [6]uint64
	for name, c := range map[string]struct {
		arch, call uint32
		args       args
		want       uint32
	}{
		"a call without a rule is allowed":      {native, unix.SYS_READ, args{}, allow},
		"i386 is refused":                       {unix.AUDIT_ARCH_I386, unix.SYS_READ, args{}, fail(unix.ENOSYS)},
		"32-bit ARM is refused":                 {unix.AUDIT_ARCH_ARM, unix.SYS_READ, args{}, fail(unix.ENOSYS)},
		"x32 is refused":                        {native, 0x40000000 | unix.SYS_SOCKET, args{unix.AF_UNIX}, fail(unix.ENOSYS)},
		"a Unix socket is allowed":              {native, unix.SYS_SOCKET, args{unix.AF_UNIX}, allow},
		"an IPv6 socket is denied":              {native, unix.SYS_SOCKET, args{unix.AF_INET6}, fail(unix.EACCES)},
		"netlink can list interfaces":           {native, unix.SYS_SOCKET, args{unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_ROUTE}, allow},
		"other netlink is denied":               {native, unix.SYS_SOCKET, args{unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_NETFILTER}, fail(unix.EACCES)},
		"plain UDP is referred to the runner":   {native, unix.SYS_SOCKET, args{unix.AF_INET, unix.SOCK_DGRAM}, refer},
		"UDP with a flag is denied":             {native, unix.SYS_SOCKET, args{unix.AF_INET, unix.SOCK_DGRAM | unix.SOCK_CLOEXEC}, fail(unix.EACCES)},
		"a further filter is allowed":           {native, unix.SYS_SECCOMP, args{unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC}, allow},
		"a further listener is refused":         {native, unix.SYS_SECCOMP, args{unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_LOG}, fail(unix.EPERM)},
		"a vsock is denied":                     {native, unix.SYS_SOCKET, args{unix.AF_VSOCK}, fail(unix.EACCES)},
		"an int's upper half is ignored":        {native, unix.SYS_SOCKET, args{unix.AF_UNIX<<32 | unix.AF_INET}, fail(unix.EACCES)},
		"a pair of other sockets is denied":     {native, unix.SYS_SOCKETPAIR, args{unix.AF_TIPC}, fail(unix.EACCES)},
		"io_uring is absent":                    {native, unix.SYS_IO_URING_SETUP, args{}, fail(unix.ENOSYS)},
		"another process's limits can be read":  {native, unix.SYS_PRLIMIT64, args{1, 0, 0, 8}, allow},
		"a pointer's upper half counts":         {native, unix.SYS_PRLIMIT64, args{1, 0, 1 << 32}, refer},
		"a process can lower its own priority":  {native, unix.SYS_SETPRIORITY, args{unix.PRIO_PROCESS, 0}, allow},
		"the priority of the UID cannot change": {native, unix.SYS_SETPRIORITY, args{unix.PRIO_USER, 0}, fail(unix.EPERM)},
		"the runner decides on a scheduler":     {native, unix.SYS_SCHED_SETSCHEDULER, args{2}, refer},
		"a pidfd takes a plain signal":          {native, unix.SYS_PIDFD_SEND_SIGNAL, args{3, 9}, allow},
		"a pidfd takes no siginfo":              {native, unix.SYS_PIDFD_SEND_SIGNAL, args{3, 9, 8}, fail(unix.EPERM)},
		"kill sends no SIGSTOP":                 {native, unix.SYS_KILL, args{1, 19}, fail(unix.EPERM)},
		"tkill sends no SIGSTOP":                {native, unix.SYS_TKILL, args{1, 19}, fail(unix.EPERM)},
		"tgkill sends no SIGSTOP":               {native, unix.SYS_TGKILL, args{1, 1, 19}, fail(unix.EPERM)},
		"a pidfd takes no SIGSTOP":              {native, unix.SYS_PIDFD_SEND_SIGNAL, args{3, 19}, fail(unix.EPERM)},
		"a child's exit sends no SIGSTOP":       {native, unix.SYS_CLONE, args{unix.CLONE_PARENT | 19}, fail(unix.EPERM)},
		"clone makes no user namespace":         {native, unix.SYS_CLONE, args{unix.CLONE_NEWUSER | 17}, fail(unix.EPERM)},
		"unshare makes no user namespace":       {native, unix.SYS_UNSHARE, args{unix.CLONE_NEWUSER | unix.CLONE_NEWNS}, fail(unix.EPERM)},
		"descriptors can be unshared":           {native, unix.SYS_UNSHARE, args{unix.CLONE_FILES}, allow},
		"clone3 is absent":                      {native, unix.SYS_CLONE3, args{}, fail(unix.ENOSYS)},
		"a fork is allowed":                     {native, unix.SYS_CLONE, args{17}, allow},
		"thread 19 can be signalled":            {native, unix.SYS_TGKILL, args{19, 19, 15}, allow},
		"a file can be allocated":               {native, unix.SYS_FALLOCATE, args{3, 0}, allow},
		"a hole can be punched":                 {native, unix.SYS_FALLOCATE, args{3, 3}, allow},
		"no space is reserved past the end":     {native, unix.SYS_FALLOCATE, args{3, unix.FALLOC_FL_KEEP_SIZE}, fail(unix.EOPNOTSUPP)},
		"no ioctl reserves space":               {native, unix.SYS_IOCTL, args{3, iocReserve64}, fail(unix.EOPNOTSUPP)},
		"the rest of ioctl is allowed":          {native, unix.SYS_IOCTL, args{3, unix.TCGETS}, allow},
		"F_SETSIG is refused":                   {native, unix.SYS_FCNTL, args{3, unix.F_SETSIG}, fail(unix.EPERM)},
		"the rest of fcntl is allowed":          {native, unix.SYS_FCNTL, args{3, unix.F_SETFL}, allow},
	} {
		t.Run(name, func(t *testing.T) {
			// The VM loads big-endian words, where the kernel loads native ones from a little-endian struct.
			words := []uint32{c.call, c.arch, 0, 0}
			for _, arg := range c.args {
				words = append(words, uint32(arg), uint32(arg>>32))
			}
			data, _ := binary.Append(nil, binary.BigEndian, words)
			if got, err := vm.Run(data); err != nil || uint32(got) != c.want {
				t.Errorf("got %#x, %v; want %#x", got, err, c.want)
			}
		})
	}
}

func TestANetworkAddsOnlyPlainTCPInOneFamily(t *testing.T) {
	native := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	for family, other := range map[uint32]uint32{unix.AF_INET: unix.AF_INET6, unix.AF_INET6: unix.AF_INET} {
		program, _ := compile(rules(filterSpec{TCPFamily: family}, true, false))
		vm, err := bpf.NewVM(program)
		if err != nil {
			t.Fatal(err)
		}
		for args, want := range map[[3]uint32]uint32{
			{family, unix.SOCK_STREAM, 0}: allow,
			{family, unix.SOCK_STREAM | unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK, unix.IPPROTO_TCP}: allow,
			{unix.AF_UNIX, unix.SOCK_DGRAM, 0}:             allow,
			{other, unix.SOCK_STREAM, 0}:                   fail(unix.EAFNOSUPPORT),
			{family, unix.SOCK_DGRAM, 0}:                   fail(unix.EACCES),
			{family, unix.SOCK_RAW, unix.IPPROTO_TCP}:      fail(unix.EACCES),
			{family, unix.SOCK_STREAM, unix.IPPROTO_SCTP}:  fail(unix.EACCES),
			{family, unix.SOCK_STREAM, unix.IPPROTO_MPTCP}: fail(unix.EACCES),
			{unix.AF_VSOCK, unix.SOCK_STREAM, 0}:           fail(unix.EACCES),
		} {
			data, _ := binary.Append(nil, binary.BigEndian, [16]uint32{unix.SYS_SOCKET, native, 4: args[0], 6: args[1], 8: args[2]})
			if got, err := vm.Run(data); err != nil || uint32(got) != want {
				t.Errorf("socket%v in family %d: got %#x, %v; want %#x", args, family, got, err, want)
			}
		}
	}
}
