"""One line on a terminal for all the large transfers that are under way."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

# Anything smaller is over before it could be read.
_LARGE_BYTES = 8 << 20
_REDRAW_SECONDS = 0.1

Advance = Callable[[int], None]
"""Takes the bytes that have moved, or less than 0 when an upload starts again."""


@dataclass(eq=False)
class _Transfer:
    verb: str
    total: int
    done: int = 0


class _Line:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._transfers: list[_Transfer] = []
        self._width, self._due = 0, 0.0

    @contextmanager
    def showing(self, transfer: _Transfer) -> Iterator[Advance]:
        def advance(count: int) -> None:
            with self._lock:
                transfer.done += count
                if time.monotonic() >= self._due:
                    self._draw()

        try:
            with self._lock:
                self._transfers.append(transfer)
                self._draw()
            yield advance
        finally:
            with self._lock:
                self._transfers.remove(transfer)
                self._draw()

    def _draw(self) -> None:
        text = ""
        if self._transfers:
            verbs = " and ".join(sorted({transfer.verb for transfer in self._transfers}))
            done, total = sum(each.done for each in self._transfers), sum(each.total for each in self._transfers)
            text = f"{verbs} {done >> 20} of {total >> 20} MiB ({100 * done // total}%)"
        # A terminal that has gone is no reason to fail a transfer.
        with suppress(OSError, ValueError):
            print(f"\r{text:{self._width}}\r", end="", file=sys.stderr, flush=True)
        self._width, self._due = len(text), time.monotonic() + _REDRAW_SECONDS


_line = _Line()


@contextmanager
def progress(verb: str, total: int, *, wanted: bool) -> Iterator[Advance]:
    if wanted and total >= _LARGE_BYTES and _on_terminal():
        with _line.showing(_Transfer(verb, total)) as advance:
            yield advance
    else:
        yield lambda _: None


def _on_terminal() -> bool:
    try:
        return sys.stderr.isatty()
    except (AttributeError, ValueError):
        # It is None, closed, or a logger's stand-in.
        return False
