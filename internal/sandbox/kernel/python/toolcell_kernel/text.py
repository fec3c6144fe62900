"""Text on its way to the runner."""

import binascii
import contextlib
import sys


def shortened(text: str, most: int) -> str:
    """Keep the beginning and the end, so that a huge text is never copied whole."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[{len(text) - most // 2 * 2} characters left out]\n{text[len(text) - most // 2 :]}"


def flush_streams() -> None:
    """Python buffers them if it runs with -I, which ignores PYTHONUNBUFFERED."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):  # The cell may have closed or replaced it.
            stream.flush()


def utf8(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def base64(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()
