"""Reads local content a block at a time, so that memory does not grow with its size."""

import os
import tempfile
import threading
from collections.abc import Iterator

from ._threads import raise_if_stopped

BLOCK_BYTES = 1 << 20

LocalPath = str | os.PathLike[str]
Block = bytes | memoryview


def file_blocks(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        while block := file.read(BLOCK_BYTES):
            raise_if_stopped()
            yield block


def memory_blocks(content: memoryview) -> Iterator[memoryview]:
    for start in range(0, len(content), BLOCK_BYTES):
        raise_if_stopped()
        yield content[start : start + BLOCK_BYTES]


class Spool:
    """Holds archives, in memory while they are small, and then in a temporary file that not even a kill leaves behind.

    All writes come before the first read. Threads can read at once.
    """

    def __init__(self, folder: str | None = None) -> None:
        self.size = 0
        self._file = tempfile.SpooledTemporaryFile(BLOCK_BYTES, prefix=".toolcell-", dir=folder)  # noqa: SIM115
        self._folder, self._lock = folder, threading.Lock()

    def write(self, block: Block) -> None:
        try:
            self.size += self._file.write(block)
            self._file.flush()
        except OSError as error:
            if self._folder:
                raise
            raise OSError(f"{error}; set TMPDIR to a folder with room") from error

    def read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)

    def blocks(self, start: int, size: int) -> Iterator[bytes]:
        for offset in range(0, size, BLOCK_BYTES):
            raise_if_stopped()
            yield self.read(start + offset, min(BLOCK_BYTES, size - offset))

    def close(self) -> None:
        with self._lock:
            self._file.close()
