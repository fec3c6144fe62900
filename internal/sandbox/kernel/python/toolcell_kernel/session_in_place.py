"""A session that keeps everything: each cell runs in the driver's process, among the variables of those before."""

from __future__ import annotations

import contextlib
import importlib
import io
import os
import signal
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

from . import orders, script
from .cell import Cell, have_workers_forked
from .ending import exit_code_of
from .notebook import Notebook
from .session import Session
from .text import flush_streams

_INTERRUPT_SIGNAL = 63  # InterruptSignal in ../../channel.go


class InPlace:
    def __init__(self, session: Session, notebook: Notebook, modules_at_start: frozenset[str]) -> None:
        self._session, self._notebook, self._modules_at_start = session, notebook, modules_at_start
        self._interruptible = False
        self._loop: Any = None
        # A wrapper that is collected closes the buffer that it shares with its successor, so none is.
        self._outputs: dict[int, object] = {}

    def serve(self) -> NoReturn:
        try:
            self._serve()
        finally:
            os._exit(1)  # Python's own end would wait for the cells' threads, while the runner waits for a cell.

    def _serve(self) -> None:
        namespace = script.become(["cell"], self._modules_at_start)
        have_workers_forked()
        exit_code = 0
        while True:
            signal.signal(_INTERRUPT_SIGNAL, self._interrupt)
            self._session.connect(self._await_cell(exit_code))
            _renew_streams()
            self._outputs.update({id(stream): stream for stream in (sys.stdout, sys.stderr)})
            exit_code = self._run(self._notebook.channel.receive(), namespace)
            flush_streams()
            if self._notebook.is_fork():
                os._exit(exit_code)

    def _await_cell(self, last_exit_code: int) -> list[int]:
        """Report the last cell's end, which can be repeated, and wait for the next.

        A cell's signal handler may raise after the cell has ended, as for an alarm that was left set.
        """
        while True:
            try:
                self._session.end_cell(last_exit_code << 8)
                return self._session.await_cell()
            except BaseException as error:
                if isinstance(error, OSError) and error.errno is not None:
                    raise

    def _interrupt(self, *_: object) -> None:
        if self._interruptible:
            self._interruptible = False  # The runner repeats it, and must not break into the cell's clean-up.
            raise KeyboardInterrupt

    def _run(self, order: dict[str, Any], namespace: dict[str, Any]) -> int:
        try:
            with _variables_of(order), _folder_of(order):
                self._notebook.displays.begin_cell()
                self._interruptible = True
                try:
                    self._notebook.run(lambda: self._evaluate(orders.argv(order), namespace))
                finally:
                    self._interruptible = False
        except SystemExit as leaving:
            if not isinstance(leaving.code, (int, type(None))):
                with contextlib.suppress(Exception):  # The cell may have closed or replaced stderr.
                    print(leaving.code, file=sys.stderr)
            return exit_code_of(leaving.code)
        except BaseException as error:  # noqa: BLE001
            self._notebook.report(error)
            return 128 + signal.SIGINT if isinstance(error, KeyboardInterrupt) else 1
        finally:
            with contextlib.suppress(Exception):  # The cell may have broken pyplot, and the variables matter more.
                self._notebook.figures.close_all()
        return 0

    def _evaluate(self, argv: list[str], namespace: dict[str, Any]) -> object:
        importlib.invalidate_caches()  # A command may have written a module.
        script.switch_to(argv, self._modules_at_start)
        return Cell(argv[0], f"<cell {self._session.cell}>").run(namespace, self._run_in_the_loop)

    def _run_in_the_loop(self, coroutine: Any) -> None:
        """One loop serves every cell, since a client or a task belongs to the loop that it was made in."""
        import asyncio

        if self._loop is None or self._loop.is_closed():
            self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        task = self._loop.create_task(coroutine)
        try:
            self._loop.run_until_complete(task)
        finally:
            if task.cancel():  # It was interrupted, and would go on during the next cell that awaits.
                self._loop.run_until_complete(asyncio.wait([task]))


def _renew_streams() -> None:
    """Give the cell a stdin without an earlier cell's input, and outputs in place of any that one has closed."""
    sys.stdin = open(0, encoding=sys.getfilesystemencoding(), errors="surrogateescape", closefd=False)  # noqa: SIM115
    for number, name in (1, "stdout"), (2, "stderr"):
        if (stream := getattr(sys, name)) is None or getattr(stream, "closed", False):
            raw = io.FileIO(number, "w", closefd=False)
            setattr(sys, name, io.TextIOWrapper(raw, sys.getfilesystemencoding(), "backslashreplace", write_through=True))


@contextlib.contextmanager
def _variables_of(order: dict[str, Any]) -> Iterator[None]:
    """Set a call's variables for that call alone. One that the cell sets itself stays."""
    variables = orders.variables(order)
    earlier = {name: os.environb.get(name) for name in variables}
    os.environb.update(variables)
    try:
        yield
    finally:
        for name, value in earlier.items():
            if os.environb.get(name) != variables[name]:
                continue
            if value is None:
                del os.environb[name]
            else:
                os.environb[name] = value


@contextlib.contextmanager
def _folder_of(order: dict[str, Any]) -> Iterator[None]:
    """Enter the call's folder for that call alone. Without one, a cell starts where the last left off."""
    if "dir" not in order:
        yield
        return
    earlier = os.open(".", os.O_PATH)
    sys.path.insert(0, order["dir"])
    try:
        os.chdir(order["dir"])
        yield
    finally:
        with contextlib.suppress(OSError, ValueError):  # The cell may have undone either itself.
            os.fchdir(earlier)
            os.close(earlier)
            sys.path.remove(order["dir"])
