"""Turns a value into a display: its text, and the best richer form that it has."""

from __future__ import annotations

import binascii
import contextlib
import json
import sys
from collections.abc import Callable
from typing import Any, Optional

from .channel import Channel
from .text import base64, shortened, utf8

# The runner has these limits too. Keeping to them here saves the work on what it would drop.
_MAX_DISPLAYS, _LEAST_TEXT_BYTES = 100, 1024

# The methods that Jupyter defined, with the most useful first.
_METHODS = {
    "image/png": "_repr_png_",
    "image/jpeg": "_repr_jpeg_",
    "image/gif": None,
    "image/svg+xml": "_repr_svg_",
    "text/html": "_repr_html_",
    "text/markdown": "_repr_markdown_",
    "text/latex": "_repr_latex_",
    "application/json": "_repr_json_",
    "application/pdf": "_repr_pdf_",
}
_BINARY = ("image/png", "image/jpeg", "image/gif", "application/pdf")

# Gives the forms of a value that has no such methods, by media type, or None for a value that it does not know.
Renderer = Callable[[object], Optional[dict[str, Any]]]  # noqa: UP045


class NoRoom(Exception):
    """A renderer raises this for a value that is not worth drawing."""


class Displays:
    def __init__(self, channel: Channel, output_bytes: int) -> None:
        self._channel, self._output_bytes = channel, output_bytes
        self.renderers: list[Renderer] = []
        self.begin_cell()

    def begin_cell(self) -> None:
        self._count = 0
        self._renew_room()

    def _renew_room(self) -> None:
        # Images have room of their own, so that tables before them cannot use it up.
        self._room = self._image_room = self._output_bytes
        self.images_dropped_in_a_row = 0

    def display(self, *values: object, raw: bool = False, **_: object) -> None:
        """Show each value. With raw, each is a dict of its forms by media type."""
        for value in values:
            self.show(value, is_bundle=raw)

    def show(self, value: object, *, is_result: bool = False, is_bundle: bool = False) -> None:
        if _call(value, "_ipython_display_", succeeded=True):
            return
        if is_result:
            self._renew_room()  # It is worth more than the displays before it.
        try:
            if self._count >= _MAX_DISPLAYS and not is_result:
                raise NoRoom
            bundle = value if is_bundle and isinstance(value, dict) else self._bundle(value)
        except NoRoom:
            self._channel.send({"omitted": True})
            return
        text, truncated = self._take_text(str(bundle["text/plain"]) if "text/plain" in bundle else repr(value))
        richer_form = self._take_richer_form(value, bundle, self._output_bytes - len(text))
        self._count += 1
        display = {"text": base64(text), "truncated": truncated, "result": is_result, **richer_form}
        self._channel.send({"display": display})

    def _take_text(self, whole: str) -> tuple[bytes, bool]:
        room = max(self._room, _LEAST_TEXT_BYTES)
        kept = shortened(whole, room)
        if len(utf8(kept)) > room + 100:
            kept = shortened(whole, room // 6)  # Its characters take several bytes each.
        text = utf8(kept)
        self._room -= len(text)
        return text, kept is not whole

    def _take_richer_form(self, value: object, bundle: dict[str, Any], most: int) -> dict[str, object]:
        for media_type, method in _METHODS.items():
            is_image = media_type.startswith("image/")
            form = bundle[media_type] if media_type in bundle else _call(value, method)
            size, data = _encode(media_type, form, min(most, self._image_room if is_image else self._room))
            if size == 0:
                continue
            if is_image:
                self._image_room -= len(data)
                self.images_dropped_in_a_row = 0 if data else self.images_dropped_in_a_row + 1
            else:
                self._room -= len(data)
            return {"mediaType": media_type, "size": size, "data": base64(data)}
        return {}

    def _bundle(self, value: object) -> dict[str, Any]:
        for render in self.renderers:
            if (bundle := render(value)) is not None:
                return bundle
        bundle = _without_metadata(_call(value, "_repr_mimebundle_", include=None, exclude=None))
        return bundle if isinstance(bundle, dict) else {}


def _call(value: object, method: str | None, *, succeeded: bool = False, **arguments: object) -> Any:
    """Return what a method gives, or with succeeded that it ran. One that is missing or fails gives None."""
    # Looked up on the class, since a mock answers to any name, and a class has its instances' methods.
    if method is None or not callable(getattr(type(value), method, None)):
        return None
    try:
        outcome = getattr(value, method)(**arguments)
    except NotImplementedError:
        return None
    except Exception as error:  # noqa: BLE001
        warn(f"{type(value).__name__}.{method} failed, so that form is not shown", error)
        return None
    return True if succeeded else outcome


def _without_metadata(form: Any) -> Any:
    return form[0] if isinstance(form, tuple) and len(form) == 2 else form


def _encode(media_type: str, form: Any, room: int) -> tuple[int, bytes]:
    """Return a form's size, and its bytes if they fit. A form that is absent or of the wrong type has size 0."""
    form = _without_metadata(form)
    try:
        if media_type == "application/json" and isinstance(form, (dict, list)):
            form = json.dumps(form, default=str)
        if isinstance(form, str) and media_type in _BINARY:
            form = binascii.a2b_base64(form)
    except (TypeError, ValueError):
        return 0, b""
    if isinstance(form, str) and len(form) <= room:
        form = utf8(form)
    if not isinstance(form, (str, bytes, bytearray)):
        return 0, b""
    return len(form), bytes(form) if len(form) <= room and not isinstance(form, str) else b""


def warn(what: str, error: Exception) -> None:
    with contextlib.suppress(Exception):  # The cell may have closed or replaced stderr.
        sys.stderr.write(f"{what}: {type(error).__name__}: {shortened(str(error), 500)}\n")
