"""Turns the states of an execution into its output, piece by piece."""

import base64
import codecs
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from inspect import isawaitable
from typing import Any, Literal

from ._result import Result
from ._view import exact


@dataclass(frozen=True)
class Output:
    """A piece of what a tool wrote. The pieces of one stream come in order, and no byte comes twice."""

    stream: Literal["stdout", "stderr"]
    text: str
    data: bytes
    """The exact bytes."""
    missed: int
    """How many bytes the tool wrote between the piece before and this one."""


OnOutput = Callable[[Output], object]


def reporter(on_output: OnOutput) -> Callable[[dict[str, Any]], Awaitable[None]]:
    """Return a function that takes each state of an execution, and passes on what is new."""
    streams = _Stream("stdout"), _Stream("stderr")

    async def report(execution: dict[str, Any]) -> None:
        for stream in streams:
            for output in stream.advance(Result(execution)):
                if isawaitable(returned := on_output(output)):
                    await returned

    return report


class _Stream:
    def __init__(self, name: Literal["stdout", "stderr"]) -> None:
        self._name, self._position = name, 0
        # A piece can end within a character.
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def advance(self, result: Result) -> Iterator[Output]:
        for offset, data in self._known(result.status):
            if offset + len(data) <= self._position:
                continue
            missed, new = max(offset - self._position, 0), data[max(self._position - offset, 0) :]
            self._position = offset + len(data)
            if missed:
                self._decoder.reset()
            yield Output(self._name, self._decoder.decode(new), new, missed)
        if result.finished and (unfinished := self._decoder.decode(b"", final=True)):
            yield Output(self._name, unfinished, b"", 0)

    def _known(self, status: dict[str, Any]) -> list[tuple[int, bytes]]:
        """Return the parts of the stream that a status holds, each with its offset."""
        kept, total = exact(status, self._name), status.get(self._name + "Bytes")
        if status.get(self._name + "Truncated") and total is not None:
            cut = status.get(self._name + "HeadBytes", 0)
            return [(0, kept[:cut]), (total - len(kept[cut:]), kept[cut:])]
        if tail := status.get(self._name + "Tail"):
            return [(0, kept), (tail["offset"], base64.b64decode(tail.get("base64", "")) or tail["text"].encode())]
        return [(0, kept)]
