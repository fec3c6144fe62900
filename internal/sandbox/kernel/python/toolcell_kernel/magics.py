"""The lines of a cell that are not Python: !command, %pip and %matplotlib."""

from __future__ import annotations

import contextlib
import importlib
import io
import os
import sys
import tokenize

from .text import flush_streams

# The name among the builtins under which a translated line finds run_command.
RUN_COMMAND = "__toolcell_run_command__"


def run_command(command: str) -> None:
    """Run a line of shell. As in a notebook, the cell goes on whatever its exit code."""
    flush_streams()
    os.system(command)
    importlib.invalidate_caches()  # It may have installed a module.


def translate(source: str, path: str) -> str:
    """Replace each such line by Python. Every line keeps its number."""
    return _Translator(source, path).translate()


class _Translator:
    """Feeds Python's tokenizer, which knows whether a line begins a statement or lies within a string or brackets."""

    def __init__(self, source: str, path: str) -> None:
        self._lines, self._path = io.StringIO(source).readlines(), path
        self._next = 0
        self._statement_begins_at = 0
        self._unknown_magic: SyntaxError | None = None

    def translate(self) -> str:
        open_brackets = 0
        # The compiler has better words for whatever the tokenizer cannot read.
        with contextlib.suppress(tokenize.TokenError, SyntaxError):
            for token in tokenize.generate_tokens(self._read_line):
                if token.type == tokenize.OP:
                    open_brackets += (token.string in ("(", "[", "{")) - (token.string in (")", "]", "}"))
                elif token.type in (tokenize.NEWLINE, tokenize.NL) and open_brackets == 0:
                    self._statement_begins_at = token.start[0]
        if self._unknown_magic:
            raise self._unknown_magic from None
        return "".join(self._lines)

    def _read_line(self) -> str:
        index, self._next = self._next, self._next + 1
        if index >= len(self._lines):
            return ""
        line = self._lines[index]
        if index == self._statement_begins_at and line.lstrip().startswith(("!", "%")):
            indentation = line[: len(line) - len(line.lstrip())]
            self._lines[index] = indentation + self._python_for(self._take_continued(index).strip(), index) + "\n"
        return self._lines[index]

    def _take_continued(self, index: int) -> str:
        """Return a line with those that backslashes join to it, and leave blank lines in their place."""
        taken = [self._lines[index]]
        while taken[-1].endswith("\\\n") and (index := index + 1) < len(self._lines):
            taken.append(self._lines[index])
            self._lines[index] = "\n"
        return "".join(taken)

    def _python_for(self, line: str, index: int) -> str:
        magic = line.split(maxsplit=1)[0]
        if line.startswith("!"):
            return f"{RUN_COMMAND}({line[1:]!r})"
        if magic == "%pip":
            quoted_python = "'" + sys.executable.replace("'", "'\\''") + "'"
            return f"{RUN_COMMAND}({quoted_python + ' -m ' + line[1:]!r})"
        if magic != "%matplotlib":  # Figures are always shown inline.
            message = f"the magic {magic} is not supported; a cell can use !command, %pip and %matplotlib inline"
            self._unknown_magic = self._unknown_magic or SyntaxError(message, (self._path, index + 1, 1, line))
        return "pass"
