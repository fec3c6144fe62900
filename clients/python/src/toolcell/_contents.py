"""Reads the files and the whole streams of an execution, from its status or from the store."""

import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from . import _advice
from ._blocks import Spool
from ._download import Stored, Write, download
from ._errors import FileGone, ToolcellError, append
from ._files import expires_at_once, files_missing, output_file
from ._progress import Advance
from ._status import HasStatus
from ._store import Store
from ._unlisted import Member, members
from ._view import exact


@dataclass(frozen=True)
class Content:
    """A file or a stream, wherever it is."""

    copy: Callable[[Write, Advance], object]
    """Passes it to a function. What was passed is right only if this returns."""
    download_bytes: int = 0
    executable: bool = False


class Contents(HasStatus):
    def __init__(self, raw: dict[str, Any], store: Store | None) -> None:
        self.raw, self._store = raw, store

    def read_file(self, name: str) -> bytes:
        with self.file(name) as content:
            return self._read(content)

    def read_stream(self, stream: str) -> bytes:
        return self._read(self.stream(stream))

    @contextmanager
    def file(self, name: str) -> Iterator[Content]:
        for entry in self.status.get("files", ()):
            if entry["name"] == name:
                yield self.listed(entry)
                return
        if stated := self.status.get("unlistedFiles"):
            with closing(Spool()) as archive:
                with self.progress(stated["size"]) as advance:
                    content = self.unlisted(archive, advance).get(name)
                if content:
                    yield content
                    return
        if missing := files_missing(self.status):
            raise ToolcellError(
                f"execution {self.name} lists no file {name!r}, and {missing} files are not listed; "
                + _advice.FOR_MISSING_FILES
            )
        raise ToolcellError(f"execution {self.name} has no file {name!r}")

    def listed(self, entry: dict[str, Any]) -> Content:
        file = output_file(entry)
        if file.content is not None:
            return _inline(file.content, bool(file.executable))
        if not file.stored:
            advice = _advice.for_file(self.status, file)
            raise ToolcellError(f"{file.name!r} has {file.size} bytes, and was not kept; {advice}")
        stored = Stored(entry["url"], file.size, file.sha256)
        return Content(partial(self._download, stored), file.size, bool(file.executable))

    def unlisted(self, archive: Spool, advance: Advance) -> dict[str, Content]:
        """Fetch and check the whole archive of the files that are not listed, since only the whole has a hash."""

        def copy(member: Member, write: Write, _: Advance) -> None:
            for block in archive.blocks(member.start, member.size):
                write(block)

        stated = self.status["unlistedFiles"]
        self._download(Stored(stated["url"], stated["size"], stated["sha256"]), archive.write, advance)
        found = members(archive, stated["count"], (entry["name"] for entry in self.status.get("files", ())))
        return {member.name: Content(partial(copy, member), executable=member.executable) for member in found}

    def stream(self, stream: str) -> Content:
        self.require_finished(stream)
        if not self.status.get(stream + "Truncated"):
            return _inline(exact(self.status, stream), executable=False)
        url, size = self.status.get(stream + "URL"), self.status.get(stream + "Bytes")
        if not url or size is None:
            raise ToolcellError(f"the {stream} of execution {self.name} was cut; {_advice.for_streams(self.status)}")
        return Content(partial(self._download, Stored(url, size)), size)

    def require_finished(self, what: str) -> None:
        if self.phase not in ("Succeeded", "Failed"):
            raise ToolcellError(f"execution {self.name} has not finished, so its {what} is not whole yet")

    def progress(self, total: int) -> AbstractContextManager[Advance]:
        return self._store.progress("downloading", total) if self._store else nullcontext(lambda _: None)

    def _read(self, content: Content) -> bytes:
        with io.BytesIO() as buffer, self.progress(content.download_bytes) as advance:
            content.copy(buffer.write, advance)
            return buffer.getvalue()

    def _download(self, stored: Stored, write: Write, advance: Advance) -> None:
        if self._store is None:
            raise ToolcellError(
                "this Result was built or unpickled, so it has no client to fetch from the store; "
                "get one with client.get(result.name)"
            )
        try:
            download(self._store, stored, write, advance)
        except FileGone as error:
            if expires_at_once(self.raw):
                append(error, "the call has ttl=0, so give it a ttl that leaves time to fetch its output")
            else:
                append(error, "a stored file lasts only as long as its execution and the store's volume")
            raise


def _inline(data: bytes, executable: bool) -> Content:
    return Content(lambda write, _: write(data), executable=executable)
