"""The driver's life, from the preload to the end of its one cell or of its session."""

from __future__ import annotations

import builtins
import importlib
import os
import sys
from typing import Any

from . import errors, hooks, magics, orders, script
from .cell import Cell
from .channel import Channel
from .displays import Displays
from .ending import Ending
from .figures import Figures
from .notebook import Notebook
from .session import Session
from .session_forked import fork_for_each_cell
from .session_in_place import InPlace
from .text import flush_streams


def main(modules_at_start: frozenset[str], script_folder_on_path: bool) -> None:
    """Take the arguments OUTPUT_BYTES preload MODULE... or OUTPUT_BYTES run SCRIPT ARGUMENT..."""
    output_bytes, mode, *arguments = sys.argv[1:]
    channel, ending = Channel(), Ending()
    displays = Displays(channel, int(output_bytes))
    figures = Figures(displays)
    notebook = Notebook(channel, displays, figures)
    vars(builtins).update({"display": displays.display, magics.RUN_COMMAND: magics.run_command})
    errors.keep_driver_out_of_warnings()
    hooks.after_import("matplotlib.pyplot", figures.take_over)
    hooks.after_import("IPython.display", lambda module: setattr(module, "display", displays.display))

    if mode == "preload":
        _preload(arguments, channel)
        figures.warm_up()
    # Only now, since a kernel that a session starts again would preload its files in place of the modules.
    if script_folder_on_path:
        sys.path.insert(0, os.getcwd())
    if mode == "preload":
        ending.set_aside_preloaded_objects()
        flush_streams()
        channel.send({"ready": True})
        order = channel.receive()
        if session := order.get("session"):
            os.environb.update(orders.variables(order))
            if session == "inPlace":
                if folder := os.environ.get("TOOLCELL_KERNEL_DIR"):  # KernelDirVariable in internal/protocol/wire
                    script.enter(folder)
                InPlace(Session(channel), notebook, modules_at_start).serve()
            fork_for_each_cell(Session(channel))
            order = channel.receive()
        arguments = _obey(order, channel)
    _run_as_script(os.path.abspath(arguments[0]), script.become(arguments, modules_at_start), notebook, ending)


def _preload(modules: list[str], channel: Channel) -> None:
    for name in modules:
        try:
            importlib.import_module(name)
        except BaseException as error:  # noqa: BLE001
            channel.send({"error": errors.describe(error), "module": name})
            os._exit(1)


def _obey(order: dict[str, Any], channel: Channel) -> list[str]:
    """Set the call's variables and folder, and return its script and arguments. Another order replaces this process."""
    os.environb.update(orders.variables(order))
    if folder := order.get("dir"):
        script.enter(folder)
    argv = orders.argv(order)
    if order.get("keepChannel"):
        channel.keep_across_exec()
    if order.get("exec"):
        os.execvp(argv[0], argv)
    return argv


def _run_as_script(path: str, namespace: dict[str, Any], notebook: Notebook, ending: Ending) -> None:
    try:
        notebook.run(lambda: Cell(path).run(namespace, _run_in_a_new_loop))
    except SystemExit as leaving:
        ending.expect(leaving.code)
        raise
    except BaseException as error:
        notebook.report(error)
        if isinstance(error, KeyboardInterrupt):
            # Python ends by the signal after this one. The traceback has been printed.
            sys.excepthook = lambda *_: None
            raise
        ending.expect(1)
        sys.exit(1)
    ending.expect(0)


def _run_in_a_new_loop(coroutine: Any) -> None:
    import asyncio

    asyncio.run(coroutine)
