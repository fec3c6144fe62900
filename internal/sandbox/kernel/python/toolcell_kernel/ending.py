"""Ends the process without taking the preloaded modules apart, which would cost more than most cells do.

By then Python has waited for the cell's threads and run its exit handlers. What it would do next matters only to an
object with a finalizer, such as a file that is still open for writing. If there is one, Python is left to end as usual.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import io
import os
import signal
import sys
import types
from collections.abc import Callable


class Ending:
    def __init__(self) -> None:
        self._exit_code: int | None = None
        self._interrupted = False
        self._preloaded_files: list[object] = []
        self._exit = _find_c_exit()
        # Registered first, so that it runs last. A handler from before the driver, as coverage has, would be skipped.
        self._runs_last = atexit._ncallbacks() == 0
        atexit.register(self._end)

    def set_aside_preloaded_objects(self) -> None:
        """Keep the garbage collector, and the search for finalizers, to the cell's own objects."""
        gc.collect()
        self._preloaded_files = [o for o in gc.get_objects() if issubclass(type(o), io.FileIO) and _needs_finalizer(o)]
        gc.freeze()

    def expect(self, code: object, *, interrupted: bool = False) -> None:
        """Take the argument of sys.exit. After a KeyboardInterrupt, Python ends by that signal instead."""
        if code is None or isinstance(code, int):
            self._exit_code = (code or 0) & 0xFF
        else:
            self._exit_code = 1
        self._interrupted = interrupted

    def _end(self) -> None:
        with contextlib.suppress(Exception):  # Whatever is odd here, Python's own end has a rule for.
            for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
                if stream is not None and not stream.closed:
                    stream.flush()
            if self._interrupted:
                signal.signal(signal.SIGINT, signal.SIG_DFL)
                os.kill(os.getpid(), signal.SIGINT)
            if self._exit and self._exit_code is not None and self._runs_last and not self._has_finalizers():
                self._exit(self._exit_code)
        gc.unfreeze()

    def _has_finalizers(self) -> bool:
        objects = gc.get_objects() + self._preloaded_files
        kinds = {kind for kind in set(map(type, objects)) if hasattr(kind, "__del__")}
        return any(type(o) in kinds and _needs_finalizer(o) for o in objects)


def _needs_finalizer(value: object) -> bool:
    if isinstance(value, (io.BytesIO, io.StringIO, io.BufferedReader)):
        return False
    if isinstance(value, (io.FileIO, io.TextIOWrapper)):
        return not value.closed and value.writable() and not _is_standard_stream(value)
    if isinstance(value, io.IOBase):
        return not value.closed
    if isinstance(value, types.GeneratorType):
        return value.gi_frame is not None
    return True


def _is_standard_stream(value: object) -> bool:
    return isinstance(value, io.FileIO) and value.name in ("<stdout>", "<stderr>")


def _find_c_exit() -> Callable[[int], None] | None:
    """Unlike os._exit, C's exit flushes the files that C code has open, and runs the handlers of C libraries."""
    try:
        import ctypes

        return ctypes.PyDLL(None).exit
    except (ImportError, OSError, AttributeError):
        return None
