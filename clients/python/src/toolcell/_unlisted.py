"""Reads the archive of the files that a status does not list. A sandbox wrote it, so nothing in it is trusted."""

import io
import stat
import tarfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ._blocks import Spool
from ._destination import is_below
from ._errors import ToolcellError
from ._threads import raise_if_stopped

# Far more than the longest path needs.
_MAX_HEADER_BYTES = 64 << 10


@dataclass(frozen=True, slots=True)
class Member:
    """A file whose content is so many bytes of the archive."""

    name: str
    start: int
    size: int
    executable: bool


def members(archive: Spool, count: int, listed: Iterable[str]) -> list[Member]:
    """Return the files of an archive, if it holds `count` regular files with names of their own, and nothing else."""
    found: list[Member] = []
    taken = set(listed)
    for header in _headers(archive):
        name = header.name
        # A sparse file can be larger than its archive.
        if header.type not in (tarfile.REGTYPE, tarfile.AREGTYPE) or header.issparse():
            raise ToolcellError(f"the archive holds {name[:255]!r}, which is no regular file")
        if not is_below(name):
            raise ToolcellError(f"the archive holds {name[:255]!r}, which is no path below the working directory")
        if name in taken:
            raise ToolcellError(f"the archive holds {name[:255]!r}, which another file is named too")
        free = archive.size - header.offset_data
        overlaps = bool(found) and header.offset < found[-1].start + found[-1].size
        if len(found) >= count or not 0 <= header.size <= free or overlaps:
            raise ToolcellError("the archive holds more than the execution states")
        taken.add(name)
        found.append(Member(name, header.offset_data, header.size, bool(header.mode & stat.S_IXUSR)))
    if len(found) < count:
        raise ToolcellError("the archive holds fewer files than the execution states")
    return found


def _headers(archive: Spool) -> Iterator[tarfile.TarInfo]:
    reader = _HeaderReader(archive)
    try:
        with tarfile.TarFile(fileobj=reader, encoding="utf-8") as tar:
            while header := tar.next():
                # These would apply to every later entry, and could grow without a bound.
                if tar.pax_headers:
                    raise ToolcellError("the archive has a global header")
                raise_if_stopped()
                yield header
                reader.allowance = _MAX_HEADER_BYTES
    except (tarfile.TarError, ValueError, IndexError, OverflowError, RecursionError) as error:
        raise ToolcellError(f"the archive is damaged: {error}") from None


class _HeaderReader(io.RawIOBase):
    """tarfile would read a header of any stated size into memory."""

    def __init__(self, archive: Spool) -> None:
        self._archive, self._position = archive, 0
        self.allowance = _MAX_HEADER_BYTES

    def read(self, size: int = -1, /) -> bytes:
        if not 0 <= size <= self.allowance:
            raise ValueError("a header is too long")
        data = self._archive.read(self._position, size)
        self.allowance -= size
        self._position += len(data)
        return data

    def seek(self, position: int, _whence: int = io.SEEK_SET, /) -> int:
        self._position = position
        return position

    def tell(self) -> int:
        return self._position
