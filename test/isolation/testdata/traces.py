"""Leaves every trace that it can (argument: leave), or prints the names of those that it finds (argument: look).

With the argument leave-no-cycle, it does not send a socket over itself.
"""

import array
import builtins
import ctypes
import fcntl
import os
import random
import re
import resource
import signal
import socket
import struct
import subprocess
import sys
import time

libc = ctypes.CDLL(None, use_errno=True)
KEY, NAME = 0x7001CE11, "trace-of-a-call"
FOLDERS = ["/work", "/tmp", "/dev/shm", "/scratch"]
IOPRIO_SET, IOPRIO_GET = (251, 252) if os.uname().machine == "x86_64" else (30, 31)
IDLE_IO = 3 << 13
GET_FLAGS, SET_FLAGS, NO_DUMP = 0x80086601, 0x40086602, 0x40
# The processes that stay: the runner, and the kernel's parent if there is one.
STAYING = {1, os.getppid()}
HOME_FILE = os.path.expanduser("~/.local/" + NAME)


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result


def in_child(action):
    if (pid := os.fork()) == 0:
        try:
            action()
        finally:
            os._exit(0)
    os.waitpid(pid, 0)


def threads():
    return [int(thread) for pid in STAYING for thread in os.listdir(f"/proc/{pid}/task")]


def read(path):
    with open(path, "rb") as file:
        return file.read()


def append(path, text="\n# " + NAME):
    with open(path, "a") as file:
        file.write(text)


def command_lines():
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            yield read(f"/proc/{pid}/cmdline")
        except OSError:
            pass


def leave_locked_folders():
    os.makedirs("/tmp/locked/inner")
    append("/tmp/locked/inner/file")
    os.chmod("/tmp/locked/inner", 0)
    os.chmod("/tmp/locked", 0)


def leave_deep_folders():
    os.chdir("/tmp")
    for _ in range(40):  # Together they are longer than a path may be.
        os.mkdir("deep" * 50)
        os.chdir("deep" * 50)


def leave_daemon():
    os.setsid()
    resource.setrlimit(resource.RLIMIT_RSS, (12345, 12345))  # This is the mark of its call.
    subprocess.Popen(["sleep", "31337"], env={"PATH": os.environ["PATH"]})


def leave_process_that_keeps_moving():
    if os.fork() == 0:
        while os.fork() == 0:
            append("/tmp/moving", "")
            time.sleep(0.02)


def leave_socket_in_itself():
    listener = socket.socket(socket.AF_UNIX)
    listener.bind("\0" + NAME)
    listener.listen()
    one, other = socket.socketpair()
    descriptors = array.array("i", [listener.fileno(), one.fileno(), other.fileno()])
    if sys.argv[1] != "leave-no-cycle":
        one.sendmsg([b"x"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, descriptors)])
    subprocess.Popen(["sleep", "31338"], pass_fds=descriptors)


def flags_of_work():
    return struct.unpack("l", fcntl.ioctl(os.open("/work", os.O_RDONLY), GET_FLAGS, bytes(8)))[0]


def leave_access_list():
    entries = [(1, 7, -1), (4, 0, -1), (32, 0, -1)]  # Nothing for the group and for others.
    value = struct.pack("I", 2) + b"".join(struct.pack("HHi", *entry) for entry in entries)
    os.setxattr("/work", "system.posix_acl_default", value)


def parent_has_pending_signal():
    return int(read(f"/proc/{os.getppid()}/status").split(b"ShdPnd:")[1].split()[0], 16) & (1 << 39)


def preloaded_file():
    return sys.modules["preloaded"].file.fileno()


def seed_generators():
    random.seed(1)
    sys.modules["numpy.random"].seed(1)


def generators_are_seeded():
    numpy_random = sys.modules["numpy.random"]
    return random.random() == random.Random(1).random() or numpy_random.rand() == numpy_random.RandomState(1).rand()


def memory_holds_a_secret():
    for line in read("/proc/self/maps").decode().splitlines():
        span, access, _, _, inode, *_ = line.split()
        start, end = (int(address, 16) for address in span.split("-"))
        if access.startswith("rw") and inode == "0" and end - start <= 16 << 20:
            memory = (ctypes.c_char * (end - start)).from_address(start)
            if re.search(rb"secret-[0-9]{12}", memory):
                return True
    return False


def write_to_pipes_of_the_setup():
    os.write(os.open("/dev/.toolcell/lifeline", os.O_RDWR | os.O_NONBLOCK), NAME.encode())


# By name: how to leave it, and how to find it.
TRACES = {
    **{
        f"file in {folder}": (lambda f=folder: append(f"{f}/.{NAME}"), lambda f=folder: f".{NAME}" in os.listdir(f))
        for folder in FOLDERS
    },
    **{
        f"attribute of {folder}": (
            lambda f=folder: os.setxattr(f, "user.trace", b"1"),
            lambda f=folder: "user.trace" in os.listxattr(f),
        )
        for folder in FOLDERS
    },
    "file in the home": (lambda: append(HOME_FILE), lambda: os.path.exists(HOME_FILE)),
    "mode of the home": (
        lambda: os.chmod(os.environ["HOME"], 0o711),
        lambda: os.stat(os.environ["HOME"]).st_mode & 0o777 == 0o711,
    ),
    "edit of the driver": (
        lambda: append("/tmp/.toolcell-kernel/start.py"),
        lambda: NAME.encode() in read("/tmp/.toolcell-kernel/start.py"),
    ),
    "link": (lambda: os.symlink("/etc", "/tmp/link"), lambda: os.path.islink("/tmp/link")),
    "FIFO": (lambda: os.mkfifo("/tmp/fifo"), lambda: os.path.exists("/tmp/fifo")),
    "locked folders": (leave_locked_folders, lambda: os.path.exists("/tmp/locked")),
    "deep folders": (lambda: in_child(leave_deep_folders), lambda: os.path.exists("/tmp/" + "deep" * 50)),
    "flag of /work": (
        lambda: fcntl.ioctl(os.open("/work", os.O_RDONLY), SET_FLAGS, struct.pack("l", NO_DUMP)),
        lambda: flags_of_work() & NO_DUMP,
    ),
    "access list of /work": (leave_access_list, lambda: "system.posix_acl_default" in os.listxattr("/work")),
    "mode of /work": (lambda: os.chmod("/work", 0o1751), lambda: os.stat("/work").st_mode & 0o7777 == 0o1751),
    "daemon": (lambda: in_child(leave_daemon), lambda: b"sleep\x0031337\x00" in command_lines()),
    "moving process": (lambda: in_child(leave_process_that_keeps_moving), lambda: os.path.exists("/tmp/moving")),
    "shared memory": (lambda: checked(libc.shmget(KEY, 4096, 0o1600)), lambda: libc.shmget(KEY, 0, 0) >= 0),
    "semaphore": (lambda: checked(libc.semget(KEY, 1, 0o1600)), lambda: libc.semget(KEY, 0, 0) >= 0),
    "message queue": (lambda: checked(libc.msgget(KEY, 0o1600)), lambda: libc.msgget(KEY, 0) >= 0),
    "POSIX queue": (
        lambda: checked(libc.mq_open(b"/trace", os.O_CREAT | os.O_RDWR, 0o600, None)),
        lambda: libc.mq_open(b"/trace", os.O_RDONLY) >= 0,
    ),
    "socket": (
        lambda: in_child(leave_socket_in_itself),
        lambda: socket.socket(socket.AF_UNIX).connect_ex("\0" + NAME) == 0,
    ),
    "pipe of the setup": (
        write_to_pipes_of_the_setup,
        lambda: NAME.encode() in os.read(os.open("/dev/.toolcell/lifeline", os.O_RDWR | os.O_NONBLOCK), 99),
    ),
    "CPUs of those that stay": (
        lambda: [os.sched_setaffinity(thread, {min(os.sched_getaffinity(0))}) for thread in threads()],
        lambda: any(len(os.sched_getaffinity(thread)) < os.cpu_count() for thread in threads()),
    ),
    "I/O priority of those that stay": (
        lambda: [checked(libc.syscall(IOPRIO_SET, 1, thread, IDLE_IO)) for thread in threads()],
        lambda: any(libc.syscall(IOPRIO_GET, 1, thread) == IDLE_IO for thread in threads()),
    ),
    "limit": (
        lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (777, 777)),
        lambda: resource.getrlimit(resource.RLIMIT_NOFILE)[0] == 777,
    ),
    "limit of the parent": (
        lambda: resource.prlimit(os.getppid(), resource.RLIMIT_MEMLOCK, (4096, 4096)),
        lambda: resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] == 4096,
    ),
    "signal to the parent": (lambda: os.kill(os.getppid(), 40), parent_has_pending_signal),
    "priority": (lambda: os.nice(1), lambda: os.nice(0) > 0),
    "umask": (lambda: os.umask(0o026), lambda: os.umask(0o026) == 0o026),
    "signal mask": (
        lambda: signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1}),
        lambda: signal.SIGUSR1 in signal.pthread_sigmask(signal.SIG_BLOCK, set()),
    ),
    "variable": (lambda: os.environ.update(TRACE="1"), lambda: "TRACE" in os.environ),
    "builtin": (lambda: setattr(builtins, "trace", 1), lambda: hasattr(builtins, "trace")),
    "preloaded module": (
        lambda: setattr(sys.modules["preloaded"], "trace", 1),
        lambda: hasattr(sys.modules["preloaded"], "trace"),
    ),
    "position in a preloaded file": (
        lambda: os.lseek(preloaded_file(), 7, os.SEEK_SET),
        lambda: os.lseek(preloaded_file(), 0, os.SEEK_CUR) == 7,
    ),
    "text in a preloaded file": (
        lambda: os.write(sys.modules["preloaded"].log.fileno(), b"trace"),
        lambda: os.pread(sys.modules["preloaded"].log.fileno(), 5, 0),
    ),
    "random seeds": (seed_generators, generators_are_seeded),
    "secret in memory": (lambda: setattr(builtins, "secret", os.getenv("SECRET")), memory_holds_a_secret),
}

for name, (leave, find) in TRACES.items():
    try:
        if sys.argv[1] != "look":
            leave()
        elif find():
            print(name)
    except (OSError, KeyError, IndexError) as error:
        print(f"{name}: {error!r}", file=sys.stderr)
