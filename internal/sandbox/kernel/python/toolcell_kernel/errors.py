"""Describes an exception as Python would for a script, with no frame of the driver."""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
import warnings
from types import TracebackType

from .text import shortened

_DRIVER = os.path.dirname(os.path.dirname(__file__)) + os.sep
# In characters. The runner has limits of its own.
_MAX_NAME, _MAX_VALUE, _MAX_TRACEBACK = 200, 2000, 8000


def keep_driver_out_of_warnings() -> None:
    """A library blames a warning on its caller, which is the driver when a figure is drawn."""
    usual = warnings.formatwarning

    def formatwarning(
        message: Warning | str, category: type[Warning], filename: str, lineno: int, line: str | None = None
    ) -> str:
        if str(filename).startswith(_DRIVER):
            return f"{category.__name__}: {message}\n"
        return usual(message, category, filename, lineno, line)

    warnings.formatwarning = formatwarning


def describe(error: BaseException) -> dict[str, str]:
    return _description(error, _format(error))


def report(error: BaseException) -> dict[str, str]:
    """Describe the exception that ended the cell, and print it as Python does."""
    error.__traceback__ = _from_the_cell_on(error.__traceback__)
    text = _format(error)
    with contextlib.suppress(Exception):  # The cell may have closed or replaced stderr.
        if sys.excepthook is sys.__excepthook__:
            sys.stderr.write(text)
        else:
            sys.excepthook(type(error), error, error.__traceback__)
    return _description(error, text)


def _description(error: BaseException, text: str) -> dict[str, str]:
    try:
        value = str(error)
    except Exception:  # noqa: BLE001
        value = "<exception str() failed>"
    return {
        "name": type(error).__name__[:_MAX_NAME],
        "value": shortened(value, _MAX_VALUE),
        "traceback": shortened(text, _MAX_TRACEBACK),
    }


def _from_the_cell_on(first: TracebackType | None) -> TracebackType | None:
    """Skip what called the cell, which is the driver and, for a cell that awaits, asyncio."""
    main, entry = vars(sys.modules["__main__"]), first
    while entry is not None and entry.tb_frame.f_globals is not main:
        entry = entry.tb_next
    return entry or first


def _format(error: BaseException) -> str:
    whole = traceback.TracebackException(type(error), error, error.__traceback__, lookup_lines=False)
    pending = [whole]
    while pending:
        part = pending.pop()
        part.stack[:] = [frame for frame in part.stack if not frame.filename.startswith(_DRIVER)]
        pending += filter(None, [part.__cause__, part.__context__, *(getattr(part, "exceptions", None) or ())])
    return "".join(whole.format())
