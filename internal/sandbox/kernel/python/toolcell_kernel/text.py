"""Bounds text on its way to the runner."""

import binascii


def shortened(text: str, most: int) -> str:
    """Keep the beginning and the end, so that a huge text is never copied whole."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[{len(text) - most // 2 * 2} characters left out]\n{text[len(text) - most // 2 :]}"


def utf8(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def base64(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()
