"""Makes the driver's process look as it would had Python been started on the cell's file."""

from __future__ import annotations

import importlib.machinery
import os
import sys
import time
from typing import Any


def become(argv: list[str], modules_at_start: frozenset[str]) -> dict[str, Any]:
    """Return the namespace of __main__, emptied of the driver's names."""
    namespace = vars(sys.modules["__main__"])
    for name in [name for name in namespace if not name.startswith("__")]:
        del namespace[name]
    namespace["__doc__"] = None
    switch_to(argv, modules_at_start)
    return namespace


def switch_to(argv: list[str], modules_at_start: frozenset[str]) -> None:
    """Take on a script's path and arguments, and keep the variables."""
    path = os.path.abspath(argv[0])
    if original := getattr(sys, "orig_argv", None):
        original[len(original) - len(sys.argv) :] = argv
    sys.argv[:] = argv
    time.tzset()  # The call may have set TZ.
    _let_files_shadow_modules(os.path.dirname(path), modules_at_start)

    loader = importlib.machinery.SourceFileLoader("__main__", path)
    vars(sys.modules["__main__"]).update(__file__=path, __loader__=loader)


def enter(folder: str) -> None:
    """Move to the folder of a script, which is also where its imports are looked for first."""
    if sys.path[:1] == [os.getcwd()]:
        sys.path[0] = folder
    os.chdir(folder)


def _let_files_shadow_modules(folder: str, modules_at_start: frozenset[str]) -> None:
    """Forget each module that a file of the call, such as token.py, would have taken the place of."""
    if sys.path[:1] != [folder]:
        return
    sys.path_importer_cache.pop(folder, None)  # It has listed the folder while that was empty.
    for entry in os.listdir(folder):
        name = entry.removesuffix(".py")
        if name not in sys.modules or name in modules_at_start or name in sys.builtin_module_names:
            continue
        if str(getattr(sys.modules[name], "__file__", "")).startswith(folder + os.sep):
            continue  # An earlier cell of the session has imported it from there.
        if name != entry or os.path.exists(os.path.join(folder, name, "__init__.py")):
            for module in [module for module in sys.modules if module.partition(".")[0] == name]:
                del sys.modules[module]
