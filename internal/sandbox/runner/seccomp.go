package runner

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/sandbox/setup"
)

// A rule decides one system call. The first of its cases that matches gives the verdict; with none, otherwise does.
type rule struct {
	call      uint32
	cases     []ruleCase
	otherwise uint32
}

// A ruleCase matches when all of its tests hold.
type ruleCase struct {
	tests   []test
	verdict uint32
}

// A test compares 32 bits of struct seccomp_data, under a mask.
type test struct{ offset, mask, value uint32 }

const allow, refer = unix.SECCOMP_RET_ALLOW, unix.SECCOMP_RET_USER_NOTIF

// FS_IOC_RESVSP, FS_IOC_RESVSP64 and FS_IOC_ZERO_RANGE, which x/sys lacks. Each is fallocate under another name.
const iocReserve, iocReserve64, iocZeroRange = 0x40305828, 0x4030582a, 0x40305839

func fail(errno unix.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(errno) }

func when(verdict uint32, tests ...test) ruleCase { return ruleCase{tests, verdict} }

// intArg tests an argument of C type int. The kernel ignores its upper half, so the filter must too.
func intArg(index, value uint32) test { return test{16 + 8*index, ^uint32(0), value} }

func nullArg(index uint32) []test { return []test{intArg(index, 0), {20 + 8*index, ^uint32(0), 0}} }

// filterSpec is what differs between the filters of two tools.
type filterSpec struct {
	// TCPFamily is the address family in which the tool may use TCP, or 0 for none.
	TCPFamily uint32
	// InSession says that the tool lives on while the runner starts others.
	InSession bool
	// OnDisk says that the working directory is on the node's disk.
	OnDisk bool
}

// rules add to the container runtime's default profile, which stays in force. With referrals, the filter needs a listener.
func rules(spec filterSpec, onLinux, referrals bool) []rule {
	tcpFamily := spec.TCPFamily
	unixOnly := []ruleCase{when(allow, intArg(0, unix.AF_UNIX))}
	// Programs list the Pod's interfaces over this kind of netlink. Without a capability it can change nothing, and
	// speak only to the kernel.
	sockets := append(unixOnly, when(allow, intArg(0, unix.AF_NETLINK), intArg(2, unix.NETLINK_ROUTE)))
	// Without a listener, a change of scheduler is skipped and not refused, since libzmq aborts on a refusal.
	otherThread, otherScheduler := fail(unix.EPERM), fail(0)
	if referrals {
		otherThread, otherScheduler = refer, refer
		// Programs that mean to send ask for flags or a protocol, as a rule, and get the plain refusal.
		sockets = append(sockets, when(refer, intArg(0, unix.AF_INET), intArg(1, unix.SOCK_DGRAM), intArg(2, 0)))
	}
	if tcpFamily != 0 {
		// Plain TCP is all that the seal check covers. No UDP also means no DNS to leak through.
		family, stream := intArg(0, tcpFamily), test{24, ^uint32(unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC), unix.SOCK_STREAM}
		sockets = append(sockets,
			when(allow, family, stream, intArg(2, 0)), when(allow, family, stream, intArg(2, unix.IPPROTO_TCP)),
			// On this error, programs fall back to the family that works.
			when(fail(unix.EAFNOSUPPORT), intArg(0, unix.AF_INET+unix.AF_INET6-tcpFamily)))
	}
	selfOnly := []ruleCase{when(allow, intArg(0, 0))}
	underGVisor := func(cases ...ruleCase) []ruleCase {
		if onLinux {
			return nil
		}
		return cases
	}
	noStop := func(index uint32) (cases []ruleCase) {
		for _, signal := range refusedSignals(spec, onLinux) {
			cases = append(cases, when(fail(unix.EPERM), intArg(index, uint32(signal))))
		}
		return cases
	}
	// gVisor ignores the runtime's profile by default, and a user namespace would give the tool every capability in it.
	noUserNamespace := when(fail(unix.EPERM), test{16, unix.CLONE_NEWUSER, unix.CLONE_NEWUSER})
	withListener := test{24, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER}
	unsupported := fail(unix.EOPNOTSUPP)
	// On a disk, fallocate takes any amount at once, and so faster than the runner could notice.
	allocation := uint32(allow)
	if spec.OnDisk && referrals {
		allocation = refer
	} else if spec.OnDisk {
		allocation = unsupported
	}
	var noQueue []ruleCase
	if spec.InSession {
		noQueue = underGVisor(when(fail(unix.ENOSYS)))
	}
	return []rule{
		{unix.SYS_SOCKET, sockets, fail(unix.EACCES)},
		{unix.SYS_SOCKETPAIR, unixOnly, fail(unix.EACCES)},
		// A listener of the tool's own would be asked before the runner's, and could let the call through.
		{unix.SYS_SECCOMP, []ruleCase{when(fail(unix.EPERM), intArg(0, unix.SECCOMP_SET_MODE_FILTER), withListener)}, allow},
		// gVisor can make a POSIX message queue, and neither use nor list it, so no reset could find one.
		{unix.SYS_MQ_OPEN, noQueue, allow},
		// io_uring can make sockets without the socket call.
		{unix.SYS_IO_URING_SETUP, nil, fail(unix.ENOSYS)},

		// Each thread ID of the runner is as good a target as its PID, so these cannot single out PID 1.
		// Lowering its limits would crash it, and lowering its priority would delay the timeout.
		{unix.SYS_PRLIMIT64, append(selfOnly, when(allow, nullArg(2)...)), otherThread},
		{unix.SYS_SETPRIORITY, []ruleCase{when(allow, intArg(0, unix.PRIO_PROCESS), intArg(1, 0)), when(otherThread, intArg(0, unix.PRIO_PROCESS))}, fail(unix.EPERM)},
		{unix.SYS_SCHED_SETSCHEDULER, selfOnly, otherScheduler},
		{unix.SYS_SCHED_SETATTR, selfOnly, otherThread},
		// These send a signal that does not say "sent by kill". Go takes such a SIGSEGV for a fault of its own.
		{unix.SYS_RT_SIGQUEUEINFO, nil, fail(unix.EPERM)},
		{unix.SYS_RT_TGSIGQUEUEINFO, nil, fail(unix.EPERM)},
		{unix.SYS_PIDFD_SEND_SIGNAL, append(noStop(1), when(allow, nullArg(2)...)), fail(unix.EPERM)},
		{unix.SYS_FCNTL, []ruleCase{when(fail(unix.EPERM), intArg(1, unix.F_SETSIG))}, allow},
		{unix.SYS_KILL, noStop(1), allow},
		{unix.SYS_TKILL, noStop(1), allow},
		{unix.SYS_TGKILL, noStop(2), allow},
		// The low byte of clone's flags is the signal that the child's exit sends.
		{unix.SYS_CLONE, underGVisor(when(fail(unix.EPERM), test{16, 0xff, uint32(unix.SIGSTOP)}), noUserNamespace), allow},
		{unix.SYS_UNSHARE, underGVisor(noUserNamespace), allow},
		// A filter cannot read this call's flags. On ENOSYS, programs use clone.
		{unix.SYS_CLONE3, underGVisor(when(fail(unix.ENOSYS))), allow},

		// Space reserved past a file's end does not show in its size, and an image's VOLUME may be on the node's disk.
		{unix.SYS_FALLOCATE, []ruleCase{
			when(allocation, intArg(1, 0)), when(allow, intArg(1, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE)),
		}, unsupported},
		{unix.SYS_IOCTL, []ruleCase{
			when(unsupported, intArg(1, iocReserve)), when(unsupported, intArg(1, iocReserve64)), when(unsupported, intArg(1, iocZeroRange)),
		}, allow},
	}
}

// refusedSignals are those that could stop the runner, and with it every timeout.
func refusedSignals(spec filterSpec, onLinux bool) []unix.Signal {
	switch {
	case spec.InSession:
		// The runner is suspended from each fork to its exec, so stopping that child would stop the runner too.
		return []unix.Signal{unix.SIGSTOP, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU}
	case !onLinux:
		// gVisor, unlike Linux, lets it stop PID 1.
		return []unix.Signal{unix.SIGSTOP}
	}
	return nil
}

// compile turns rules into a program that also refuses every foreign ABI, where the calls have other numbers.
func compile(rules []rule) ([]bpf.Instruction, error) {
	native, ok := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !ok {
		return nil, fmt.Errorf("there is no filter for %s", runtime.GOARCH)
	}
	const x32 = 0x40000000
	program := []bpf.Instruction{
		bpf.LoadAbsolute{Off: 4, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: native, SkipTrue: 1},
		bpf.RetConstant{Val: fail(unix.ENOSYS)},
		bpf.LoadAbsolute{Off: 0, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpLessThan, Val: x32, SkipTrue: 1},
		bpf.RetConstant{Val: fail(unix.ENOSYS)},
	}
	for _, r := range rules {
		var body []bpf.Instruction
		for _, c := range r.cases {
			code := []bpf.Instruction{bpf.RetConstant{Val: c.verdict}}
			for _, t := range slices.Backward(c.tests) {
				code = append([]bpf.Instruction{
					bpf.LoadAbsolute{Off: t.offset, Size: 4},
					bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: t.mask},
					bpf.JumpIf{Cond: bpf.JumpEqual, Val: t.value, SkipFalse: uint8(len(code))},
				}, code...)
			}
			body = append(body, code...)
		}
		body = append(body, bpf.RetConstant{Val: r.otherwise})
		program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: r.call, SkipFalse: uint8(len(body))})
		program = append(program, body...)
	}
	return append(program, bpf.RetConstant{Val: allow}), nil
}

// installFilter puts the filter on the calling thread, and so on whatever that thread execs. Where the kernel can refer
// calls to a listener, it sends that on the Unix socket handover.
func installFilter(spec filterSpec, handover int) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	linux := setup.OnLinux()
	if linux {
		err := withProgram(rules(spec, linux, true), func(program *unix.SockFprog) unix.Errno {
			listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(program)))
			if errno == 0 {
				// The exec closes this copy. If the runner gets none, the kernel refuses the calls that it would refer.
				_ = unix.Sendmsg(handover, []byte{0}, unix.UnixRights(int(listener)), nil, 0)
			}
			return errno
		})
		if err == nil {
			return nil
		}
	}
	return withProgram(rules(spec, linux, false), func(program *unix.SockFprog) unix.Errno {
		_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(program)))
		return errno
	})
}

// withProgram gives install the rules in the kernel's form.
func withProgram(rules []rule, install func(*unix.SockFprog) unix.Errno) error {
	program, err := compile(rules)
	if err != nil {
		return err
	}
	raw, err := bpf.Assemble(program)
	if err != nil {
		return err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, instruction := range raw {
		filter[i] = unix.SockFilter{Code: instruction.Op, Jt: instruction.Jt, Jf: instruction.Jf, K: instruction.K}
	}
	if errno := install(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}); errno != 0 {
		return errno
	}
	return nil
}
