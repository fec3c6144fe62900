"""The driver's life, from the preload to the end of its one cell."""

from __future__ import annotations

import builtins
import importlib
import os
import sys
from typing import Any

from . import errors, hooks, magics, script
from .cell import Cell
from .channel import Channel
from .displays import Displays
from .ending import Ending
from .figures import Figures
from .text import flush_streams


def main(modules_at_start: frozenset[str]) -> None:
    """Take the arguments OUTPUT_BYTES preload MODULE... or OUTPUT_BYTES run SCRIPT ARGUMENT..."""
    output_bytes, mode, *arguments = sys.argv[1:]
    channel, ending = Channel(), Ending()
    displays = Displays(channel, int(output_bytes))
    figures = Figures(displays)
    vars(builtins).update({"display": displays.display, magics.RUN_COMMAND: magics.run_command})
    errors.keep_driver_out_of_warnings()
    hooks.after_import("matplotlib.pyplot", figures.take_over)
    hooks.after_import("IPython.display", lambda module: setattr(module, "display", displays.display))

    if mode == "preload":
        _preload(arguments, channel)
        figures.warm_up()
        ending.set_aside_preloaded_objects()
        flush_streams()
        channel.send({"ready": True})
        arguments = _obey(channel.receive(), channel)
    _run(arguments, script.become(arguments, modules_at_start), displays, figures, channel, ending)


def _preload(modules: list[str], channel: Channel) -> None:
    for name in modules:
        try:
            importlib.import_module(name)
        except BaseException as error:  # noqa: BLE001
            channel.send({"error": errors.describe(error), "module": name})
            os._exit(1)


def _obey(order: dict[str, Any], channel: Channel) -> list[str]:
    """Set the call's variables, and return its script and arguments. Another order replaces this process."""
    for variable in order.get("env", ()):
        name, _, value = variable.encode().partition(b"=")
        os.environb[name] = value
    argv = [os.fsdecode(argument.encode()) for argument in order["argv"]]
    if order.get("keepChannel"):
        channel.keep_across_exec()
    if order.get("exec"):
        os.execvp(argv[0], argv)
    return argv


def _run(
    argv: list[str], namespace: dict[str, Any], displays: Displays, figures: Figures, channel: Channel, ending: Ending
) -> None:
    process = os.getpid()
    value = None
    try:
        try:
            value = Cell(os.path.abspath(argv[0])).run(namespace)
        finally:
            # A child that the cell forked comes to the end of the script too.
            if os.getpid() == process:
                figures.show_open(except_for=value)
        if value is not None and os.getpid() == process:
            displays.show(value, is_result=True)
    except SystemExit as leaving:
        ending.expect(leaving.code)
        raise
    except BaseException as error:
        description = errors.report(error)
        if os.getpid() == process:
            channel.send({"error": description})
        if isinstance(error, KeyboardInterrupt):
            # Python ends by the signal after this one. The traceback has been printed.
            sys.excepthook = lambda *_: None
            raise
        ending.expect(1)
        sys.exit(1)
    ending.expect(0)
