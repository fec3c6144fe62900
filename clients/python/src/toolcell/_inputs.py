"""Puts a call's files in its spec. The largest become uploads, until the others fit inline."""

import base64
import hashlib
import os
import stat
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ._blocks import Block, Spool, file_blocks, memory_blocks
from ._call import MAX_CALL_BYTES, Call, inline_room, utf8
from ._errors import InvalidCall
from ._pack import CHANGED, entries, is_executable, pack, regular_file

MAX_FILES = 1000
# The name of a folder whose entries go to the top of the working directory.
TOP_FOLDER = "."


@dataclass(frozen=True)
class Input:
    """One entry of a call's files."""

    name: str
    size: int
    blocks: Callable[[], Iterator[Block]]
    """Reads the content from its start."""
    executable: bool = True
    archive: bool = False


class Inputs:
    """The files of one call. Close it once its uploads are over."""

    def __init__(self, call: Call, spec: dict[str, Any]) -> None:
        files = call.get("files", {})
        if not isinstance(files, Mapping):
            raise InvalidCall("the call's files must be a dict, such as {'data.csv': Path('data.csv')}")
        _check_count(len(files))
        self._spec, self._spool = spec, Spool()
        self._in_memory: list[Input] = []
        self._paths: dict[str, str] = {}
        for name, content in files.items():
            utf8("file names", name)
            if isinstance(content, os.PathLike) and not isinstance(content, str | bytes):
                self._paths[name] = os.fsdecode(content)
            else:
                self._in_memory.append(_memory_input(name, content))
        self.blocking = bool(self._paths) or sum(file.size for file in self._in_memory) > max(inline_room(spec), 0)
        """Whether `attach` and `close` use the disk, or hash much."""

    def attach(self) -> list[Input]:
        """Complete the spec, and return what has to be uploaded."""
        try:
            return self._attach()
        except OSError as error:
            raise InvalidCall(f"the call's files cannot be read: {error}") from error

    def close(self) -> None:
        self._spool.close()

    def _attach(self) -> list[Input]:
        files = self._in_memory + [file for name, path in self._paths.items() for file in self._local(name, path)]
        _check_count(len(files))
        for name, count in Counter(file.name for file in files).items():
            if count > 1:
                raise InvalidCall(f"two of the call's files are named {name!r}")
        room, listed, uploads = inline_room(self._spec), [], []
        for file in sorted(files, key=lambda file: (file.size, file.name)):
            entry: dict[str, Any] = {"name": file.name}
            room -= file.size
            if room >= 0 or file.size == 0:
                entry["base64"] = base64.b64encode(_read_small(file)).decode()
            else:
                entry["size"], entry["sha256"] = _measure(file)
                uploads.append(replace(file, size=entry["size"]))
            if not file.executable:
                entry["executable"] = False
            if file.archive:
                entry["archive"] = "tar.gz"
            listed.append(entry)
        if listed:
            self._spec["files"] = sorted(listed, key=lambda entry: entry["name"])
        return uploads

    def _local(self, name: str, path: str) -> list[Input]:
        if "\0" in path:
            raise InvalidCall(f"{path!r} is no path")
        mode = os.stat(path).st_mode
        # The program may change its directory before the upload.
        root = os.path.realpath(path)
        if stat.S_ISDIR(mode):
            return self._top_entries(root) if name == TOP_FOLDER else [self._archive(name, root, root)]
        if not stat.S_ISREG(mode):
            raise InvalidCall(f"{path} is neither a regular file nor a folder; write its content to a file")
        if name == TOP_FOLDER:
            raise InvalidCall(f"only a folder can be sent as {TOP_FOLDER!r}, so give {path} a name")
        return [_file_input(name, root)]

    def _top_entries(self, root: str) -> list[Input]:
        """The API has no name for the working directory, so each entry is an input."""
        found = entries(root)
        _check_count(len(found))
        return [
            self._archive(entry.name, entry.path, root)
            if entry.is_dir(follow_symlinks=False)
            else _file_input(entry.name, regular_file(entry, root))
            for entry in found
        ]

    def _archive(self, name: str, top: str, root: str) -> Input:
        start = self._spool.size
        for block in pack(top, root):
            self._spool.write(block)
        size = self._spool.size - start
        return Input(name, size, partial(self._spool.blocks, start, size), archive=True)


def _check_count(count: int) -> None:
    if count > MAX_FILES:
        raise InvalidCall(
            f"the call has {count} files and folders, and may have {MAX_FILES}; "
            "send them in a folder with a name, which counts as one"
        )


def _memory_input(name: str, content: Any) -> Input:
    try:
        data = memoryview(utf8("text files", content) if isinstance(content, str) else content).cast("B")
    except InvalidCall:
        raise
    except (TypeError, ValueError):
        raise InvalidCall(
            f"the file {name!r} must be text, bytes or a pathlib.Path, not {type(content).__name__}"
        ) from None
    return Input(name, len(data), partial(memory_blocks, data))


def _file_input(name: str, path: str) -> Input:
    info = os.stat(path)
    # The files of /proc and /sys state a small size that they do not have.
    size = info.st_size if info.st_size > MAX_CALL_BYTES else sum(map(len, file_blocks(path)))
    return Input(name, size, partial(file_blocks, path), is_executable(info))


def _read_small(file: Input) -> bytearray:
    content = bytearray()
    for block in file.blocks():
        content += block
        if len(content) > MAX_CALL_BYTES:
            raise InvalidCall(f"reading {file.name!r}: {CHANGED}")
    return content


def _measure(file: Input) -> tuple[int, str]:
    size, digest = 0, hashlib.sha256()
    for block in file.blocks():
        size += len(block)
        digest.update(block)
    return size, digest.hexdigest()
