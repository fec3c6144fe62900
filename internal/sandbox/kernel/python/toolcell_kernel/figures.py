"""Shows matplotlib's figures as a notebook does, whichever backend the cell chooses."""

from __future__ import annotations

import contextlib
import functools
import io
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from .displays import Displays, NoRoom, warn

# Drawing is most of the time that a cell with hundreds of figures takes, so it stops once so many have not fitted.
_MAX_DROPPED_IN_A_ROW = 5


class Figures:
    def __init__(self, displays: Displays) -> None:
        self._displays = displays
        self._pyplot: Any = None
        self._last_shown: Any = None
        # The hash of the PNG that each figure was last shown as.
        self._shown_as: WeakKeyDictionary[Any, int] = WeakKeyDictionary()

    def take_over(self, pyplot: ModuleType) -> None:
        self._pyplot = pyplot
        self._displays.renderers.append(self._render)
        save_current = pyplot.savefig

        @functools.wraps(pyplot.show)
        def show(*_: object, **__: object) -> None:
            current = pyplot.gcf() if pyplot.get_fignums() else self._last_shown
            for figure in self._open():
                self._show(figure)
            self._last_shown = current

        @functools.wraps(save_current)
        def savefig(*args: object, **kwargs: object) -> object:
            # show has closed the figure, and pyplot would save a new, empty one.
            if self._last_shown is not None and not pyplot.get_fignums():
                return self._last_shown.savefig(*args, **kwargs)
            return save_current(*args, **kwargs)

        vars(pyplot).update(show=show, savefig=savefig)
        pyplot.Figure.show = lambda figure, *_, **__: self._show(figure)

    def warm_up(self) -> None:
        """Draw once, since the first figure loads the fonts and the PNG writer."""
        if self._pyplot is None:
            return
        with contextlib.suppress(Exception):  # A cell that draws will meet the same error, and report it.
            figure = self._pyplot.figure()
            figure.add_subplot(title="0").plot([0, 1])
            _png(figure)
        self._pyplot.close("all")

    def show_open(self, except_for: object) -> None:
        """Show what the cell left open. A figure that cannot be drawn does not fail a cell that never asked for it."""
        for figure in self._open():
            try:
                if figure is not except_for and _has_content(figure) and not self._was_shown_as_it_is(figure):
                    self._displays.show(figure)
            except Exception as error:  # noqa: BLE001
                warn("a figure could not be drawn", error)

    def close_all(self) -> None:
        """End a cell of a session as a notebook does, so that the next one starts a new figure."""
        for figure in self._open():
            self._last_shown = figure
            self._pyplot.close(figure)

    def _was_shown_as_it_is(self, figure: Any) -> bool:
        return figure in self._shown_as and self._shown_as[figure] == hash(_png(figure))

    def _open(self) -> list[Any]:
        if self._pyplot is None:
            return []
        managers = self._pyplot._pylab_helpers.Gcf.get_all_fig_managers()
        return [manager.canvas.figure for manager in sorted(managers, key=lambda manager: manager.num)]

    def _show(self, figure: Any) -> None:
        self._last_shown = figure
        try:
            self._displays.show(figure)
        finally:
            self._pyplot.close(figure)

    def _render(self, value: object) -> dict[str, Any] | None:
        if not isinstance(value, self._pyplot.Figure):
            return None
        if self._displays.images_dropped_in_a_row >= _MAX_DROPPED_IN_A_ROW:
            raise NoRoom
        png = _png(value)
        self._shown_as[value] = hash(png)
        return {"image/png": png}


def _has_content(figure: Any) -> bool:
    return len(figure.get_children()) > 1  # The first is its background.


def _png(figure: Any) -> bytes:
    png = io.BytesIO()
    # The tight box takes in a legend or a label that lies outside the figure.
    figure.savefig(png, format="png", bbox_inches="tight")
    return png.getvalue()
