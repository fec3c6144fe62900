"""Ends the process without taking the preloaded modules apart, which would cost more than most cells do.

By then Python has waited for the cell's threads and run its exit handlers. What it would do next matters only to open
files, which are flushed here, and to other objects with a finalizer. If there is one, Python is left to end as usual.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import io
import sys
import types
from collections.abc import Callable
from typing import Any


def exit_code_of(argument: object) -> int:
    """Return what Python exits with for an argument of sys.exit."""
    return (argument or 0) & 0xFF if argument is None or isinstance(argument, int) else 1


class Ending:
    def __init__(self) -> None:
        self._exit_code: int | None = None
        self._preloaded_files: list[object] = []
        self._exit = _find_c_exit()
        # Registered first, so that it runs last. A handler from before the driver, as coverage has, would be skipped.
        self._runs_last = atexit._ncallbacks() == 0
        atexit.register(self._end)

    def set_aside_preloaded_objects(self) -> None:
        """Keep the garbage collector, and the search for finalizers, to the cell's own objects."""
        gc.collect()
        self._preloaded_files = [o for o in gc.get_objects() if type(o) in _BUFFERED]
        gc.freeze()

    def expect(self, code: object) -> None:
        """Take the argument of sys.exit. Without this call, Python ends as usual."""
        self._exit_code = exit_code_of(code)

    def _end(self) -> None:
        with contextlib.suppress(Exception):  # Whatever is odd here, Python's own end has a rule for.
            settled = self._settle_objects()
            for stream in (sys.stdout, sys.stderr):
                if stream is not None and not getattr(stream, "closed", False):
                    stream.flush()
            if settled and self._exit and self._exit_code is not None and self._runs_last:
                self._exit(self._exit_code)
        gc.unfreeze()

    def _settle_objects(self) -> bool:
        gc.collect()  # Python begins with this too, which finalizes what is garbage already.
        objects = gc.get_objects() + self._preloaded_files
        kinds = {kind for kind in set(map(type, objects)) if hasattr(kind, "__del__")}
        # Every file is flushed, even after an object that needs more: Python may close a file before its buffer.
        outcomes = [_settle(o) for o in objects if type(o) in kinds]
        return all(outcomes)


_BUFFERED = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom, io.BufferedReader)


def _settle(value: Any) -> bool:
    """Flush an ordinary file. Return False for an object whose finalizer has more to do."""
    try:
        if isinstance(value, types.GeneratorType):
            return value.gi_frame is None
        if not isinstance(value, io.IOBase):
            return False
        if value.closed or type(value) in (io.FileIO, io.BytesIO, io.StringIO):
            return True
        below: Any = value
        while type(below) in _BUFFERED:
            below = below.buffer if type(below) is io.TextIOWrapper else below.raw
        if type(below) is io.FileIO:
            value.flush()
        return type(below) is io.FileIO
    except (OSError, ValueError):
        return False


def _find_c_exit() -> Callable[[int], None] | None:
    """Unlike os._exit, C's exit flushes the files that C code has open, and runs the handlers of C libraries."""
    try:
        import ctypes

        return ctypes.PyDLL(None).exit
    except (ImportError, OSError, AttributeError):
        return None
