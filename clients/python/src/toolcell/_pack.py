"""Packs a local folder as a tar.gz archive that the runner takes."""

import gzip
import os
import stat
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from ._blocks import BLOCK_BYTES, file_blocks
from ._errors import InvalidCall
from ._threads import raise_if_stopped

MAX_ARCHIVE_ENTRIES = 50_000
CHANGED = "it changed while it was being sent"

_SAMPLE_BYTES, _SAMPLES = 2048, 8


def is_executable(info: os.stat_result) -> bool:
    # Windows has no such bit, so its files get the API's default.
    return bool(info.st_mode & stat.S_IXUSR) or os.name == "nt"


def entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as found:
        listed = sorted(found, key=lambda entry: entry.name)
    for entry in listed:
        try:
            entry.name.encode()
        except UnicodeEncodeError:
            raise InvalidCall(f"the name of {entry.path!r} is not UTF-8 text; rename it") from None
    return listed


def regular_file(entry: os.DirEntry[str], root: str) -> str:
    """Return the file whose content stands for an entry. The runner takes no links, so one becomes a copy."""
    if entry.is_file(follow_symlinks=False):
        return entry.path
    if not entry.is_symlink():
        raise InvalidCall(f"{entry.path} is neither a regular file nor a folder; move it out of the folder")
    target = os.path.realpath(entry.path)
    if os.path.isfile(target) and Path(target).is_relative_to(root):
        return target
    raise InvalidCall(
        f"{entry.path} is a link, and not to a regular file inside {root}; remove it, or replace it with a copy"
    )


def pack(top: str, root: str) -> Iterator[bytes]:
    """Yield the archive of `top`, which is `root` or a folder below it. Neither path has a link in it."""
    pending = bytearray()
    for piece in _tar(top, root):
        pending += piece
        if len(pending) >= BLOCK_BYTES:
            yield _gzip_member(pending)
            pending.clear()
    if pending:
        yield _gzip_member(pending)


def _gzip_member(data: bytearray) -> bytes:
    """A gzip file is a series of members. One that would not shrink is only stored, since zlib is slowest on those."""
    starts = range(0, len(data), max(len(data) // _SAMPLES, _SAMPLE_BYTES))
    sample = b"".join(data[start : start + _SAMPLE_BYTES] for start in starts)
    shrinks = len(zlib.compress(sample, 1)) < 0.95 * len(sample)
    return gzip.compress(data, 1 if shrinks else 0, mtime=0)


def _tar(top: str, root: str) -> Iterator[bytes]:
    """Not TarFile, which keeps every header, and cannot be interrupted within a file."""
    folders, count = [(top, "")], 0
    while folders:
        folder, prefix = folders.pop()
        for entry in entries(folder):
            raise_if_stopped()
            if (count := count + 1) > MAX_ARCHIVE_ENTRIES:
                raise InvalidCall(
                    f"{top} holds more than {MAX_ARCHIVE_ENTRIES} files and folders; "
                    "send its parts under names of their own"
                )
            header = tarfile.TarInfo(prefix + entry.name)
            if entry.is_dir(follow_symlinks=False):
                header.type, header.mode = tarfile.DIRTYPE, 0o755
                folders.append((entry.path, header.name + "/"))
                yield header.tobuf(encoding="utf-8")
            else:
                yield from _tar_file(header, regular_file(entry, root))
    yield bytes(2 * tarfile.BLOCKSIZE)


def _tar_file(header: tarfile.TarInfo, path: str) -> Iterator[bytes]:
    info, size = os.stat(path), 0
    header.size, header.mtime, header.mode = info.st_size, int(info.st_mtime), 0o755 if is_executable(info) else 0o644
    yield header.tobuf(encoding="utf-8")
    for block in file_blocks(path):
        if (size := size + len(block)) > header.size:
            break
        yield block
    if size != header.size:
        raise InvalidCall(f"{path}: {CHANGED}")
    yield bytes(-size % tarfile.BLOCKSIZE)
