"""A script, compiled as a notebook cell."""

from __future__ import annotations

import ast
import importlib.util
import io
import linecache
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any

from . import hooks, magics

_VALUE = "__toolcell_value__"
_IS_COROUTINE = 0x80  # inspect.CO_COROUTINE, without the memory that inspect takes.


class Cell:
    def __init__(self, path: str, label: str | None = None) -> None:
        """A cell with a label has that for its name in tracebacks, which then show its lines after the file is gone."""
        with open(path, "rb") as file:
            source = importlib.util.decode_source(file.read())
        if label:
            path = label
            linecache.cache[label] = (len(source), None, io.StringIO(source).readlines(), label)
        try:
            tree = _parse(source, path)
        except SyntaxError:
            translated = magics.translate(source, path)
            if translated == source:
                raise
        else:
            translated = source
        if translated != source:
            tree = _parse(translated, path)
        _keep_last_value(tree, translated)
        self._code: CodeType = compile(tree, path, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        self._awaits = bool(self._code.co_flags & _IS_COROUTINE)
        if not label and (translated != source or self._awaits or "display" in self._code.co_names):
            have_workers_forked()

    def run(self, namespace: dict[str, Any], run_coroutine: Callable[[Any], object]) -> object:
        """Return the value of the last expression, or None."""
        outcome = eval(self._code, namespace)
        if self._awaits:
            # A loop runs only for a cell that awaits, so that any other can call asyncio.run itself.
            run_coroutine(outcome)
        return namespace.pop(_VALUE, None)


def _parse(source: str, path: str) -> ast.Module:
    flags = ast.PyCF_ONLY_AST | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    tree: ast.Module = compile(source, path, "exec", flags, dont_inherit=True)
    return tree


def _keep_last_value(tree: ast.Module, source: str) -> None:
    """Turn a last statement that is an expression into an assignment, unless a semicolon follows it."""
    if not tree.body or not isinstance(last := tree.body[-1], ast.Expr):
        return
    line = source.split("\n")[(last.end_lineno or last.lineno) - 1].encode()
    if not line[last.end_col_offset :].lstrip().startswith(b";"):
        target = ast.copy_location(ast.Name(_VALUE, ast.Store()), last)
        tree.body[-1] = ast.copy_location(ast.Assign([target], last.value), last)


def have_workers_forked() -> None:
    """From Python 3.14 on, a worker starts by running the script's file, which only works if that is all the code."""

    def fork_by_default(contexts: ModuleType) -> None:
        contexts._default_context._default_context = contexts.ForkContext()

    hooks.after_import("multiprocessing.context", fork_by_default)
