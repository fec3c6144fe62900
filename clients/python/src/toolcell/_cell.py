"""What a kernel's cell showed, and the exception that ended it."""

import base64
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Display:
    """An argument of display, a figure, or the value of the cell's last expression."""

    text: str
    truncated: bool
    """Whether the middle of the text was left out."""
    result: bool
    """Whether this is the value of the last expression."""
    media_type: str
    """That of its richer form, such as image/png or text/html. It is empty if there is none."""
    size: int
    content: bytes | None = field(repr=False)
    """That form. None if there is none, or it did not fit in the result."""

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def image_not_kept(self) -> bool:
        return self.is_image and self.content is None

    @property
    def readable_text(self) -> str:
        """The text. If that only names a class, as with IPython's Markdown, it is the richer form if that is text."""
        is_text = self.media_type.startswith("text/") or self.media_type == "application/json"
        only_names_its_class = self.text.startswith("<") and self.text.endswith(">") and "\n" not in self.text
        if is_text and self.content is not None and only_names_its_class:
            return self.content.decode(errors="ignore")
        return self.text


@dataclass(frozen=True)
class CellError:
    """The exception that ended a cell."""

    name: str
    value: str
    traceback: str


def displays(status: dict[str, Any]) -> list[Display]:
    return [
        Display(
            text=entry.get("text", ""),
            truncated=entry.get("truncated", False),
            result=entry.get("result", False),
            media_type=entry.get("mediaType", ""),
            size=entry.get("size", 0),
            content=base64.b64decode(entry.get("base64", "")) or None,
        )
        for entry in status.get("displays", ())
    ]


def cell_error(status: dict[str, Any]) -> CellError | None:
    error = status.get("error")
    if error is None:
        return None
    return CellError(error.get("name", ""), error.get("value", ""), error.get("traceback", ""))
