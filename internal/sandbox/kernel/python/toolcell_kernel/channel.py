"""The driver's connection to the runner: JSON lines on a Unix socket. The runner's end is in ../../channel.go."""

from __future__ import annotations

import _thread
import contextlib
import fcntl
import json
import os
from typing import Any

INHERITED_FD = 5
# Out of the way of a script that counts on the numbers that its own files get.
_MOVED_FD = 200


class Channel:
    def __init__(self, descriptor: int = INHERITED_FD) -> None:
        """Take a descriptor over, and close it under that number."""
        self._fd = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _MOVED_FD)
        os.close(descriptor)
        self._identity = os.fstat(self._fd)
        self._renew_lock()
        # A thread that held the lock during a fork does not exist in the child.
        os.register_at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = _thread.RLock()

    def receive(self) -> Any:
        """Wait for the runner's one order."""
        with open(self._fd, "rb", closefd=False) as lines:
            return json.loads(lines.readline())

    def send(self, message: dict[str, Any]) -> None:
        """Send a message, unless the cell has closed the channel."""
        # The first newline ends whatever the cell itself may have written there.
        unsent = memoryview(f"\n{json.dumps(message)}\n".encode())
        with self._lock, contextlib.suppress(OSError):
            if not os.path.samestat(os.fstat(self._fd), self._identity):
                return  # The number now belongs to a file of the cell's.
            fcntl.lockf(self._fd, fcntl.LOCK_EX)  # Processes that the cell forked can display too.
            try:
                while unsent:
                    unsent = unsent[os.write(self._fd, unsent) :]
            finally:
                fcntl.lockf(self._fd, fcntl.LOCK_UN)

    def copy(self) -> Channel:
        return Channel(os.dup(self._fd))

    def close(self) -> None:
        os.close(self._fd)

    def receive_descriptors(self, count: int) -> list[int]:
        """Wait for a byte that brings descriptors. There are none once the runner has closed its end."""
        import _socket  # The socket module would import a dozen others.

        size = 4  # of a C int
        connection = _socket.socket(fileno=self._fd)
        try:
            connection.setblocking(True)  # A cell may have set a default timeout.
            _, messages, _, _ = connection.recvmsg(1, _socket.CMSG_SPACE(count * size))
        finally:
            connection.detach()
        return [descriptor for _, _, data in messages for descriptor in memoryview(data).cast("i")]

    def switch_to(self, descriptor: int) -> None:
        """Talk on another socket from now on, and close that under its present number."""
        with self._lock:
            os.dup2(descriptor, self._fd, inheritable=False)
            os.close(descriptor)
            self._identity = os.fstat(self._fd)

    def keep_across_exec(self) -> None:
        os.dup2(self._fd, INHERITED_FD)
