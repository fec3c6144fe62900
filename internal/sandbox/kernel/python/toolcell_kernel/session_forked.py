"""A session that keeps nothing: each cell runs in a copy of a process that no cell can touch.

The parent never reads a cell's order or script, so a later copy finds nothing of an earlier call in its memory.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import stat
import sys
from collections.abc import Callable

from .session import Session


def fork_for_each_cell(session: Session) -> None:
    """Return only in a child, which is connected to its cell."""
    set_dumpable = _find_set_dumpable()
    set_dumpable(False)
    every_signal = signal.valid_signals()
    usual_mask = signal.pthread_sigmask(signal.SIG_BLOCK, every_signal)
    open_files = _open_files()
    session.end_cell(0)
    while True:
        descriptors = session.await_cell()
        while signal.sigtimedwait(every_signal, 0):
            pass  # The next cell could see which are pending.
        if (child := os.fork()) == 0:
            break
        for descriptor in descriptors:
            os.close(descriptor)
        session.end_cell(os.waitpid(child, 0)[1])
    session.leave()
    session.connect(descriptors)
    os.setsid()
    set_dumpable(True)
    _reopen(open_files)
    signal.pthread_sigmask(signal.SIG_SETMASK, usual_mask)
    # Python reseeds its own random module after a fork.
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()


def _find_set_dumpable() -> Callable[[bool], None]:
    """A process that is not dumpable can be neither traced nor opened through /proc. This fails without ctypes."""
    import ctypes

    prctl, pr_set_dumpable = ctypes.CDLL(None).prctl, 4

    def set_dumpable(dumpable: bool) -> None:
        if prctl(pr_set_dumpable, *map(ctypes.c_ulong, (dumpable, 0, 0, 0))) != 0:
            raise OSError("prctl(PR_SET_DUMPABLE) failed")

    return set_dumpable


def _open_files() -> dict[int, os.stat_result]:
    """Find the files and folders that the preload has left open."""
    found = {}
    for descriptor in range(3, 1024):  # A process that is not dumpable cannot always list its own.
        with contextlib.suppress(OSError):
            status = os.fstat(descriptor)
            if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
                found[descriptor] = status
    return found


def _reopen(files: dict[int, os.stat_result]) -> None:
    """A fork shares each file's position with its parent, and so with every later cell.

    The reset has unlinked each file of the scratch folders. Those could be written too, so the cell gets a copy.
    """
    for descriptor, status in files.items():
        try:
            if not os.path.samestat(os.fstat(descriptor), status):
                continue
        except OSError:
            continue  # Its library has closed it after the fork.
        path, flags = f"/proc/self/fd/{descriptor}", fcntl.fcntl(descriptor, fcntl.F_GETFL)
        flags &= os.O_ACCMODE | os.O_APPEND | os.O_NONBLOCK
        is_scratch = stat.S_ISREG(status.st_mode) and os.readlink(path).endswith(" (deleted)")
        own = _open_copy(path, flags) if is_scratch else os.open(path, flags)
        os.lseek(own, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
        os.dup2(own, descriptor, inheritable=os.get_inheritable(descriptor))
        os.close(own)


def _open_copy(path: str, flags: int) -> int:
    name = f"/dev/shm/.toolcell-copy-{os.getpid()}"
    with open(path, "rb") as original, open(name, "xb") as copy:
        copy.write(original.read())
    try:
        return os.open(name, flags)
    finally:
        os.unlink(name)
