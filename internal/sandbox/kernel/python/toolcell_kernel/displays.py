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
_MAX_DISPLAYS = 100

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


class Displays:
    def __init__(self, channel: Channel, output_bytes: int) -> None:
        self._channel, self._output_bytes = channel, output_bytes
        self._count = 0
        self.room = output_bytes
        self.renderers: list[Renderer] = []

    def display(self, *values: object, raw: bool = False, **_: object) -> None:
        """Show each value. With raw, each is a dict of its forms by media type."""
        for value in values:
            self.show(value, is_bundle=raw)

    def show(self, value: object, *, is_result: bool = False, is_bundle: bool = False) -> None:
        if _call(value, "_ipython_display_", succeeded=True):
            return
        if is_result:
            self.room = self._output_bytes  # It is worth more than the displays before it.
        elif self._count >= _MAX_DISPLAYS or self.room <= 0:
            self._channel.send({"omitted": True})
            return
        bundle = value if is_bundle and isinstance(value, dict) else self._bundle(value)
        whole = str(bundle["text/plain"]) if "text/plain" in bundle else repr(value)
        text = utf8(shortened(whole, self.room))
        if len(text) > self.room + 100:
            text = utf8(shortened(whole, self.room // 6))  # Its characters take several bytes each.
        message = {"text": base64(text), "truncated": len(text) < len(whole) or text != utf8(whole), "result": is_result}
        self._count, self.room = self._count + 1, self.room - len(text)

        for media_type, method in _METHODS.items():
            form = bundle[media_type] if media_type in bundle else _call(value, method)
            if size_and_data := _encode(media_type, form, self.room):
                size, data = size_and_data
                message.update(mediaType=media_type, size=size, data=base64(data))
                self.room -= len(data)
                break
        self._channel.send({"display": message})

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


def _encode(media_type: str, form: Any, room: int) -> tuple[int, bytes] | None:
    """Return a form's size, and its bytes if they fit. A form that is absent or of the wrong type gives None."""
    form = _without_metadata(form)
    try:
        if media_type == "application/json" and isinstance(form, (dict, list)):
            form = json.dumps(form, default=str)
        if isinstance(form, str) and media_type in _BINARY:
            form = binascii.a2b_base64(form)
    except (TypeError, ValueError):
        return None
    if isinstance(form, str) and len(form) <= room:
        form = utf8(form)
    if not isinstance(form, (str, bytes, bytearray)) or not form:
        return None
    return len(form), bytes(form) if len(form) <= room and not isinstance(form, str) else b""


def warn(what: str, error: Exception) -> None:
    with contextlib.suppress(Exception):  # The cell may have closed or replaced stderr.
        sys.stderr.write(f"{what}: {type(error).__name__}: {shortened(str(error), 500)}\n")
