"""Writes local files under names that a sandbox chose."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ._errors import ToolcellError


def is_below(name: str) -> bool:
    """Say that a name is a plain path below a folder."""
    return "\0" not in name and all(part not in ("", ".", "..") for part in name.split("/"))


def path_below(folder: str, name: str) -> str:
    """Return the path for a name in a folder, whose own path has no link in it. No name or link leads out of it."""
    # On Windows these would name another folder, a drive or a file's hidden stream.
    if not is_below(name) or (os.name == "nt" and ("\\" in name or ":" in name)):
        raise ToolcellError("its name is not a path below the folder")
    parent, base = os.path.split(os.path.join(folder, name))
    parent = os.path.realpath(parent)
    if not Path(parent).is_relative_to(folder):
        raise ToolcellError("a link on its path leads out of the folder; remove that, or choose another folder")
    return os.path.join(parent, base)


@contextmanager
def replacing(path: str, executable: bool) -> Iterator[BinaryIO]:
    """Open a temporary file, which takes the place of `path` if the block succeeds.

    Writing to a file that exists would go through a hard link, and keep that file's mode.
    """
    parent = os.path.dirname(path) or os.curdir
    os.makedirs(parent, exist_ok=True)
    with suppress(FileNotFoundError):
        if not stat.S_ISREG(os.lstat(path).st_mode):
            raise ToolcellError("something other than a plain file has its name; remove that, or choose another folder")
    temporary = os.path.join(parent, f".toolcell-{secrets.token_hex(12)}.part")
    try:
        with open(
            temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o777 if executable else 0o666)
        ) as file:
            yield file
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.remove(temporary)
        raise
