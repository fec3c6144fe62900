"""Adjusts a library once it has been imported, whether by the preload or by the cell."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Adjust = Callable[[ModuleType], None]


def after_import(name: str, adjust: Adjust) -> None:
    if name in sys.modules:
        adjust(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Finder(name, adjust))


class _Finder:
    """Finds one module as Python would, and has it adjusted when it has been executed."""

    def __init__(self, name: str, adjust: Adjust) -> None:
        self._name, self._adjust = name, adjust
        self._asking_the_others = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != self._name or self._asking_the_others:
            return None
        self._asking_the_others = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._asking_the_others = False
        if spec is not None:
            spec.loader = _Loader(spec.loader, self._adjust)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any, adjust: Adjust) -> None:
        self._loader, self._adjust = loader, adjust

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        self._adjust(module)
