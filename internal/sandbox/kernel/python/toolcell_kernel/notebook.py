"""Shows what a cell leaves: its figures, its value, or its exception."""

from __future__ import annotations

import os
from collections.abc import Callable

from . import errors
from .channel import Channel
from .displays import Displays
from .figures import Figures


class Notebook:
    def __init__(self, channel: Channel, displays: Displays, figures: Figures) -> None:
        self.channel, self.displays, self.figures = channel, displays, figures
        self._process = os.getpid()

    def is_fork(self) -> bool:
        """A child that the cell forked comes to the end of the script too, and must show nothing."""
        return os.getpid() != self._process

    def run(self, cell: Callable[[], object]) -> None:
        self._process, value = os.getpid(), None
        try:
            value = cell()
        finally:
            if not self.is_fork():
                self.figures.show_open(except_for=value)
        if value is not None and not self.is_fork():
            self.displays.show(value, is_result=True)

    def report(self, error: BaseException) -> None:
        description = errors.report(error)
        if not self.is_fork():
            self.channel.send({"error": description})
